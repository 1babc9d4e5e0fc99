"""`select.search` against every model that it could have chosen."""

import io
import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pipeline.project import RUN, edit, pending_rules, run
from scipy import special, stats

import priorsmith as ps

TIMES = np.linspace(0, 4, 25)


def regression(terms, seed):
    rng = np.random.default_rng(seed)
    design = rng.standard_normal((20, terms)) + 1.5 * rng.standard_normal((20, 1))
    return design, design[:, :3] @ [1, -1, 0.4] + rng.standard_normal(20)


def linear(design, prior=(-9, 9)):
    parameters = {f"b{i}": prior for i in range(design.shape[1])}
    return ps.Model(lambda theta: theta @ design.T, parameters, ps.Gaussian(1))


def deviance(design, data):
    residuals = data - design @ np.linalg.lstsq(design, data)[0]
    return -2 * stats.norm.logpdf(residuals).sum()


def subsets(terms):
    return np.array(list(product([False, True], repeat=terms)))


@pytest.mark.parametrize(
    ("criterion", "penalty"),
    [("bic", lambda d: d * np.log(20)), ("aicc", lambda d: 2 * d * 20 / (19 - d))],
)
def test_the_best_of_all_subsets_and_the_chances(criterion, penalty):
    (design, data), used = regression(8, 1), subsets(8)
    scores = np.array([deviance(design[:, u], data) + penalty(u.sum()) for u in used])
    search = {"criterion": criterion, "fix": {"b*": [0]}, "restarts": 2}
    selection = ps.select(linear(design), None, data, search=search)
    summary = selection.summary()
    assert summary["simplest"]["fix"] == {
        f"b{i}": 0 for i in np.flatnonzero(~used[scores.argmin()])
    }
    found = [row.scores[criterion].value for row in selection.rows]
    assert found == pytest.approx(np.sort(scores)[: len(found)], abs=0.01)
    chances = special.softmax(-scores / 2) @ used
    assert list(summary["chance_needed"].values()) == pytest.approx(chances, abs=0.05)
    assert not selection.warnings


@pytest.mark.parametrize("bare", [False, True], ids=["predictions", "log-likelihood"])
def test_the_evidence_keeps_terms_that_a_narrow_prior_makes_cheap(bare):
    (design, data), used = regression(4, 2), subsets(4)
    laws = [stats.multivariate_normal(cov=0.25 * design * u @ design.T + np.eye(20)) for u in used]
    logs, model = np.array([law.logpdf(data) for law in laws]), linear(design, stats.norm(0, 0.5))
    given = ps.Likelihood(lambda p: model.log_likelihood(data, p), model.space) if bare else model
    search = {"criterion": "evidence", "fix": {"b*": 0}, "restarts": 1}
    selection = ps.select(given, None, None if bare else data, search=search, starts=8)
    assert selection.search.simplest.free == [f"b{i}" for i in np.flatnonzero(used[logs.argmax()])]
    assert selection["simplest"].scores["log_evidence"].value == pytest.approx(logs.max(), abs=0.05)
    chances = special.softmax(logs) @ used
    assert list(selection.search.chances.values()) == pytest.approx(chances, abs=0.03)


def test_nml_on_a_box():
    model = ps.Model(lambda p: p, {"a": (0, 1), "b": (0, 1)}, ps.Gaussian(0.1))
    selection = ps.select(model, None, [0.5, 0.85], search={"criterion": "nml"})
    exact = stats.norm.logpdf([0, 0.15], 0, 0.1).sum() - np.log(1 + 10 / np.sqrt(2 * np.pi))
    assert selection.search.simplest.fix == {"b": 1}
    assert selection["simplest"].scores["log_nml"].value == pytest.approx(exact, abs=0.01)


def test_ties_find_which_groups_are_alike():
    design = np.eye(5).repeat(4, axis=0)
    data = design @ [3, -2, 3, 0, -2] + 0.3 * np.random.default_rng(0).standard_normal(20)
    search = {"fix": {"b3": [0]}, "tie": [["b*"]], "restarts": 2}
    selection = ps.select(linear(design), None, data, search=search)
    best = selection.search.simplest
    assert (best.fix, sorted(best.tie)) == ({"b3": 0}, [["b0", "b2"], ["b1", "b4"]])
    merged = design[:, [0, 1]] + design[:, [2, 4]]
    exact = deviance(merged, data) + 2 * np.log(20)
    assert selection["simplest"].scores["bic"].value == pytest.approx(exact, abs=0.01)
    selection.plot("search").savefig(io.BytesIO(), dpi=20)


def test_a_term_that_is_switched_off_takes_its_parameters_along():
    def predict(theta):
        height, rate, bump, place, floor = theta.T[:5, :, None]
        return height * np.exp(-rate * TIMES) + bump * np.exp(-4 * (TIMES - place) ** 2) + floor

    parameters = {
        "height": (0, 9),
        "rate": (0, 1e6),
        "bump": (0, 9),
        "place": (0, 4),
        "floor": (0, 9),
    }
    model = ps.Model(predict, parameters, ps.Gaussian(0.05))
    noise = 0.03 * np.random.default_rng(0).standard_normal(25)
    for truth, free in [
        ([2, 1, 0, 0, 0], ["height", "rate"]),
        ([0, 0, 1, 3, 0], ["bump", "place"]),
    ]:
        data = predict(np.array([truth]))[0] + noise
        data[3] = np.nan
        selection = ps.select(model, None, data, search={"restarts": 2})
        assert selection.search.simplest.free == free
        assert selection["simplest"].dimension == 2
        assert set(selection.search.simplest.fix) == set(parameters) - set(free)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"fix": {"c": [0]}}, "search: fix: unknown parameter 'c'"),
        ({"fix": {"b0": [10]}}, "outside its range"),
        ({"fix": {"b0": ["top"]}}, "expected a number"),
        ({"fix": {}}, "nothing to search over"),
        ({"tie": [["b0"]]}, "only one parameter"),
    ],
)
def test_refusals_name_the_cause(search, message):
    design, data = regression(3, 0)
    with pytest.raises(ps.InputError, match=message):
        ps.select(linear(design), None, data, search=search)


STUDY = """\
studies:
  line:
    model:
      predict: line.py:predict
      parameters: {a: [-5, 5], b: [-5, 5], c: [-5, 5]}
      noise: {kind: gaussian, sigma: 0.1}
    observation: [1.1, 2, null, 4.05, 4.9]
    select:
      search: {fix: {a: [0], b: [0, upper], c: [0]}, restarts: 2}
"""


def test_restarts_are_jobs_of_the_workflow(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    code = "import numpy as np\ndef predict(p):\n    return p @ np.arange(1, 6) ** np.c_[:3]\n"
    (tmp_path / "line.py").write_text(code)
    assert "leaves only b free" in run(tmp_path, *RUN)
    folder = tmp_path / "results/line/select"
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["simplest"]["fix"] == {"a": 0, "c": 0} and summary["warnings"] == []
    assert pd.read_csv(folder / "scores.csv")["candidate"][0] == "simplest"
    assert pd.read_csv(folder / "search.csv")["free_in_simplest"].tolist() == [False, True, False]
    assert {path.stem for path in folder.glob("*.png")} == {"scores", "fits", "search"}
    edit(tmp_path / "study.yaml", "restarts: 2", "restarts: 3")
    assert "select_whole_fit" not in (pending := pending_rules(tmp_path))
    assert "select_restart" in pending
