"""`select` with unknown noise, joint priors, limits, gaps, groups and bare log-likelihoods."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pipeline.project import RUN, run
from scipy import special, stats

import priorsmith as ps
from priorsmith.figures.maps import maps_figure
from priorsmith.selection.assess import assess, without_gaps
from priorsmith.selection.maps import preference_maps
from priorsmith.settings.study import StudyFile

TIMES = np.linspace(0, 3, 10)
DESIGN = np.column_stack([np.ones(10), TIMES, TIMES**2])
DATA = 1 + 0.5 * TIMES + 0.3 * np.random.default_rng(1).standard_normal(10)
GAPPED = np.where(np.isin(np.arange(10), [2, 7]), np.nan, DATA)
NORMALS = dict.fromkeys("abc", stats.norm(0, 2))
GIVEN = {"full": ps.Candidate("given"), "line": ps.Candidate("given", {"c": 0})}


def parabola(theta):
    return theta[:, :3] @ DESIGN.T


def log_marginal(data, prior, sigmas):
    """Of linear parameters with the covariance `prior`, and σ equally likely among `sigmas`."""
    kept = np.isfinite(data)
    design = DESIGN[kept, : len(prior)]
    covariances = [design @ prior @ design.T + s**2 * np.eye(kept.sum()) for s in sigmas]
    logs = [stats.multivariate_normal(cov=c).logpdf(data[kept]) for c in covariances]
    return special.logsumexp(logs) - np.log(len(sigmas))


def evidences(selection):
    return [row.scores["log_evidence"].value for row in selection.rows]


@pytest.mark.parametrize("data", [DATA, GAPPED], ids=["whole", "gaps"])
def test_an_unknown_width_and_a_correlation(data):
    correlation = np.eye(4)
    correlation[:3, :3] = [[1, -0.8, 0.3], [-0.8, 1, -0.5], [0.3, -0.5, 1]]
    parameters = NORMALS | {"sigma": stats.loguniform(0.02, 5)}
    model = ps.Model(parabola, parameters, ps.Gaussian("sigma"), correlation=correlation)
    selection = ps.select(model, GIVEN, data, information=False)
    sigmas = 0.02 * 250 ** np.arange(0.005, 1, 0.01)
    exact = [log_marginal(data, 4 * correlation[:k, :k], sigmas) for k in (3, 2)]
    assert evidences(selection) == pytest.approx(exact, abs=0.05)
    kept, scores = np.isfinite(data), selection["line"].scores
    m, squares = kept.sum(), np.linalg.lstsq(DESIGN[kept, :2], data[kept])[1][0]
    deviance = m * (np.log(2 * np.pi * squares / m) + 1)
    assert [scores[column].value - deviance for column in ("bic", "aic", "aicc")] == pytest.approx(
        [3 * np.log(m), 6, 6 + 24 / (m - 4)], abs=1e-4
    )
    assert selection.summary()["missing_data"] == 10 - m
    selection.plot("fits").savefig(io.BytesIO(), dpi=20)


def test_a_constraint_and_a_detection_limit():
    def decay(theta):
        return theta[:, :1] * np.exp(-theta[:, 1:2] * TIMES)

    parameters = {"height": (0, 2), "rate": (0, 2), "sigma": (0.03, 0.3)}
    noise = ps.Gaussian("sigma", detection_limit=0.3)
    model = ps.Model(decay, parameters, noise, constraint=lambda p: p[:, 0] > p[:, 1])
    data = np.exp(-TIMES) + 0.1 * np.random.default_rng(0).standard_normal(10)
    middles = (np.arange(50) + 0.5) / 50
    axes = 2 * middles, 2 * (middles + 0.005), 0.03 + 0.27 * middles[2::5]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    law = stats.norm(decay(grid), grid[:, 2:])
    likelihoods = np.where(data > 0.3, law.pdf(data), law.cdf(0.3)).prod(axis=1)
    # The edge cuts through cells, whose share on the allowed side is known.
    share = stats.triang(0.5, -0.04, 0.08).cdf(grid[:, 0] - grid[:, 1])
    found = evidences(ps.select(model, {"full": ps.Candidate("given")}, data, information=False))
    assert found == pytest.approx([np.log(2 * np.mean(share * likelihoods))], abs=0.05)


def test_every_score_and_map_is_of_the_data_that_are_present():
    model = ps.Model(lambda theta: theta * [1, 5, 1], {"a": (0, 1)}, ps.Gaussian([0.2, 0.1, 0.2]))
    candidates, data = {"full": ps.Candidate()}, [0.4, np.nan, 0.6]
    scores = ps.select(model, candidates, data)["full"].scores
    length = np.sqrt(2) / 0.2
    exact = np.log(1 + length / np.sqrt(2 * np.pi))
    assert scores["log_nml_normalizer"].value == pytest.approx(exact, abs=0.003)
    assessment = assess(*without_gaps(model, candidates, data))
    assert preference_maps(assessment, model, candidates, data).observation.tolist() == [0.4, 0.6]


def test_faces_leave_an_unknown_width_free_and_their_maps_draw():
    model = ps.Model(lambda p: p[:, :1] * TIMES, {"a": (0, 2), "s": (0.1, 3)}, ps.Gaussian("s"))
    selection = ps.select(model, None, DATA, information=False)
    assert [row.dimension for row in selection.rows] == [2, 1, 1, 1, 1]
    assessment = assess(model, {"full": ps.Candidate("given")}, information=False)
    maps = preference_maps(assessment, model, None, DATA)
    pixel = tuple(
        abs(axis - x).argmin() for axis, x in zip(maps.axes, maps.observation, strict=True)
    )
    assert maps.layers[0].scores["bic"][pixel] == pytest.approx(
        selection["full"].scores["bic"].value, abs=0.3
    )
    maps_figure(maps).savefig(io.BytesIO(), dpi=20)


def test_a_fit_is_used_and_not_repeated():
    model = ps.Model(parabola, NORMALS, ps.Gaussian(0.3))
    fit = ps.fit(model, DATA)
    marked = replace(fit, evidence=replace(fit.evidence, value=-1234.0))
    assert evidences(ps.select(model, GIVEN, DATA, fit=marked, information=False))[0] == -1234
    with pytest.raises(ps.InputError, match="another model or observation"):
        ps.select(model, GIVEN, DATA + 1, fit=fit, information=False)


def test_no_model_fits_worse_than_a_part_of_it():
    def spike(theta):
        return theta[:, 1:] + 5 * (theta[:, :1] == 0.123)

    model = ps.Model(spike, {"a": (0, 1), "b": (0, 1)}, ps.Gaussian(1))
    candidates = {"all": ps.Candidate("given"), "part": ps.Candidate("given", {"a": 0.123})}
    rows = ps.select(model, candidates, [5.5], information=False).rows
    heights = [row.fit.log_likelihood for row in rows]
    assert heights == pytest.approx([stats.norm.logpdf(0)] * 2, abs=1e-6)


@pytest.mark.parametrize(
    ("count", "candidates", "message"),
    [(201, GIVEN, "201 free parameters"), (101, None, "203 automatic candidates")],
)
def test_sizes_past_the_limits_are_refused_at_once(count, candidates, message):
    parameters = dict.fromkeys(["c", *map("p{}".format, range(1, count))], (0, 1))
    model = ps.Model(lambda theta: theta, parameters, ps.Gaussian(1))
    with pytest.raises(ps.InputError, match=message):
        ps.select(model, candidates, np.zeros(count))
    assert model.calls < 100


STUDY = """\
studies:
  bare:
    model:
      log_likelihood: bare.py:log_likelihood
      args: {data: {file: data.csv}}
      parameters: {a: &normal {distribution: norm, scale: 2}, b: *normal, c: *normal}
    fit:
    select:
      bic_m: 10
      candidates: {full: {}, line: {fix: {c: 0}}}
"""
CODE = """\
import numpy as np
def log_likelihood(theta, data):
    residuals = (data - theta @ np.linspace(0, 3, 10) ** np.arange(3)[:, None]) / 0.3
    return -(residuals**2 + np.log(2 * np.pi * 0.09)).sum(axis=1) / 2
"""


def test_a_log_likelihood_goes_through_the_workflow(tmp_path):
    np.savetxt(tmp_path / "data.csv", DATA)
    (tmp_path / "bare.py").write_text(CODE)
    (tmp_path / "study.yaml").write_text(STUDY)
    run(tmp_path, *RUN)
    folder = tmp_path / "results/bare"
    table = pd.read_csv(folder / "select/scores.csv", index_col="candidate").loc[["full", "line"]]
    exact = [log_marginal(DATA, 4 * np.eye(k), [0.3]) for k in (3, 2)]
    assert table["log_evidence"].tolist() == pytest.approx(exact, abs=0.05)
    squares = np.linalg.lstsq(DESIGN[:, :2], DATA)[1][0] / 0.09
    bic = squares + 10 * np.log(2 * np.pi * 0.09) + 2 * np.log(10)
    assert table["bic"]["line"] == pytest.approx(bic, abs=1e-3)
    fit, select = (json.loads((folder / s / "summary.json").read_text()) for s in ("fit", "select"))
    assert fit["log_evidence"] == pytest.approx(table["log_evidence"]["full"], abs=1e-8)
    assert fit["warnings"] == select["warnings"] == []
    assert {path.stem for path in folder.glob("*/*.png")} == {"corner", "scores"}


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ({"prior": {}}, "`prior` needs the data that a model could give"),
        ({"infer": {}}, "`infer` needs the data that a model could give"),
        ({"fit": {}, "observation": [1]}, "takes no `observation`"),
    ],
)
def test_what_a_log_likelihood_cannot_do_is_refused(rest, message):
    model = {"log_likelihood": "bare.py:f", "parameters": {"a": [0, 1]}}
    with pytest.raises(ps.InputError, match=message):
        StudyFile.read({"studies": {"bare": {"model": model, **rest}}})
