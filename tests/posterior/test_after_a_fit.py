"""Predictions, derived quantities and the next prior, on a line with a normal posterior."""

import json

import arviz
import numpy as np
import pandas as pd
import pytest
from pipeline.project import RUN, edit, pending_rules, run
from scipy import stats

import priorsmith as ps
from priorsmith.posterior.next_prior import as_prior
from priorsmith.settings.model import ModelSettings
from priorsmith.settings.study import StudyFile
from priorsmith.study.build import build_space

TIME = np.array([0.0, 1, 2, 3, 4, 5])
DATA = np.array([1.1, 1.4, 2.3, 2.4, 3.2, 3.4])
PRIORS = {"a": stats.norm(0, 3), "b": stats.norm(0, 3)}


def line(theta, time):
    return theta[:, :1] + theta[:, 1:2] * time


def model_of(rows=slice(None), priors=PRIORS):
    return ps.Model(line, priors, ps.Gaussian(0.2), args={"time": TIME[rows]})


def exact_at(times):
    design, new = (np.column_stack([np.ones(len(t)), t]) for t in (TIME, times))
    covariance = np.linalg.inv(design.T @ design / 0.04 + np.eye(2) / 9)
    mean = new @ covariance @ design.T @ DATA / 0.04
    return stats.norm(mean, np.sqrt(np.diag(new @ covariance @ new.T)))


@pytest.fixture(scope="module")
def result():
    wanted = {"predict": {"args": {"time": [10]}}, "derived": {"sum": lambda t: t.sum(axis=1)}}
    return ps.fit(model_of(), DATA, **wanted)


def test_predictions_and_derived_quantities_are_the_closed_form(result):
    for found, times in ((result.predictions, [10]), (result.predict(time=[-3, 7]), [-3, 7])):
        law = exact_at(times)
        for values, level in ((found.lower, 0.025), (found.median, 0.5), (found.upper, 0.975)):
            assert values == pytest.approx(law.ppf(level), abs=0.15 * law.std().min())
        assert found.to_frame()["time"].tolist() == times
    total, law = result.derived.parameters()["sum"], exact_at([1])
    assert total["mean"] == pytest.approx(law.mean()[0], abs=0.01)
    assert total["standard_deviation"] == pytest.approx(law.std()[0], rel=0.05)


def test_bands_are_smooth_between_the_data_and_wider_with_noise(result):
    bands = result.bands()
    assert bands.axis.x_label == "time" and len(bands.curve.x) > 30
    assert bands.curve.quantiles[-1] == pytest.approx(exact_at(bands.curve.x).ppf(0.975), abs=0.04)
    width = 2 * 1.96 * np.hypot(exact_at(TIME).std(), 0.2)
    assert bands.replicates[-1] - bands.replicates[0] == pytest.approx(width, rel=0.12)
    assert len(result.plot().axes) == 3 and len(result.plot("bands").axes) == 1


def test_a_function_of_its_whole_grid_is_drawn_at_the_data_alone():
    def running_total(theta, time):
        return np.cumsum(theta[:, :1] + 0 * time, axis=1)

    model = ps.Model(running_total, {"a": (0, 2)}, ps.Gaussian(0.5), args={"time": TIME})
    assert ps.fit(model, DATA).bands().curve.x.tolist() == TIME.tolist()


def test_arviz_and_anesthetic_see_the_same_posterior(result):
    table, mean = arviz.summary(result.to_arviz(), round_to=5), result.posterior.mean()
    assert table["mean"].tolist() == pytest.approx(mean, abs=0.01)
    assert table["r_hat"].max() < 1.01
    assert result.to_anesthetic().mean().tolist() == pytest.approx(mean)


def test_two_fits_in_turn_are_one_fit_of_all_the_data(result):
    first = ps.fit(model_of(slice(None, None, 2)), DATA[::2], effective_samples=10_000)
    second = ps.fit(model_of(slice(1, None, 2), first.as_prior()), DATA[1::2])
    assert first.log_evidence + second.log_evidence == pytest.approx(result.log_evidence, abs=0.05)
    assert second.posterior.mean() == pytest.approx(result.posterior.mean(), abs=0.015)
    assert second.posterior.covariance() == pytest.approx(result.posterior.covariance(), rel=0.12)


def test_a_bent_posterior_with_two_modes_keeps_its_shape_and_bounds():
    rng = np.random.default_rng(0)
    x = rng.normal(np.where(rng.random(6000) < 0.3, -2, 2), 0.5)
    y = rng.beta(1, 3, 6000) * stats.norm.cdf(x / 2)
    samples = ps.WeightedPoints(("x", "y"), np.column_stack([x, y]), np.full(6000, 1 / 6000))
    space = ps.Space(as_prior(samples, {"y": (0, 1)}))
    top = stats.norm.cdf(x / 2)
    mixture = 0.3 * stats.norm.pdf(x, -2, 0.5) + 0.7 * stats.norm.pdf(x, 2, 0.5)
    exact = np.log(mixture * stats.beta.pdf(y / top, 1, 3) / top)
    assert abs((exact - space.log_prior(samples.points)).mean()) < 0.02
    draws = space.sample(6000, rng)
    assert (draws[:, 0] < 0).mean() == pytest.approx(0.3, abs=0.03) and draws[:, 1].min() >= 0


STUDY = """\
studies:
  line:
    observation: {file: long.csv, column: y}
    model:
      predict: line.py:predict
      args: {time: {file: long.csv, column: t}, arm: {file: long.csv, column: arm}}
      parameters: {a: [-5, 5], b: [-5, 5], s: [0.01, 2]}
      groups: {a: {by: site}}
      noise: {kind: gaussian, sigma: s}
    fit:
      profiles: [b]
      predict: {args: {time: [10], arm: ["=up"]}}
      derived: {gap: line.py:gap}
"""
CODE = """\
import numpy as np
def predict(theta, time, arm):
    return theta[:, :1] + theta[:, 1:2] * time * np.where(arm == "=up", 1, -1)
def gap(theta):
    return theta[:, 1] - theta[:, 0]
"""


def test_a_long_table_with_a_gap_goes_through_the_workflow(tmp_path, monkeypatch):
    sign, site = np.tile([1, -1], 10), np.repeat([1, 2], 10)
    time = np.tile(np.arange(5.0).repeat(2), 2)
    y = site + 0.5 * time * sign + 0.1 * np.random.default_rng(2).standard_normal(20)
    y[3] = np.nan
    table = {"site": site, "arm": np.where(sign > 0, "=up", "$down"), "t": time, "y": y}
    pd.DataFrame(table).to_csv(tmp_path / "long.csv", index=False)
    (tmp_path / "line.py").write_text(CODE)
    (tmp_path / "study.yaml").write_text(STUDY)
    run(tmp_path, *RUN)
    folder, kept = tmp_path / "results/line/fit", np.isfinite(y)
    least = np.linalg.lstsq(np.column_stack([site == 1, site == 2, time * sign])[kept], y[kept])[0]
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["missing_data"] == 1 and summary["warnings"] == []
    assert list(summary["best_fit"].values())[:3] == pytest.approx(least, abs=1e-4)
    predicted = pd.read_csv(folder / "predictions.csv")
    assert predicted["median"].tolist() == pytest.approx(least[:2] + 10 * least[2], abs=0.02)
    assert predicted["arm"].tolist() == ["'=up"] * 2
    gap = pd.read_csv(folder / "derived.csv")["median"][0]
    assert gap == pytest.approx(least[1] - least[0], abs=0.01)
    assert {path.stem for path in folder.glob("*.png")} == {"corner", "bands", "profiles"}
    edit(tmp_path / "study.yaml", "time: [10]", "time: [11]")
    assert pending_rules(tmp_path) == {"fit_predictions"}

    monkeypatch.chdir(tmp_path)
    earlier = {"slope": {"posterior": "results/line/fit/posterior.csv", "column": "b"}}
    model = {"simulate": "line.py:predict", "parameters": earlier}
    draws = build_space(ModelSettings(**model)).sample(5000, np.random.default_rng(0))
    assert draws.std() == pytest.approx(summary["parameters"]["b"]["standard_deviation"], rel=0.06)
    with pytest.raises(ps.InputError, match="run them in turn"):
        StudyFile.read({"studies": {"line": {"model": model, "prior": {}}}})
