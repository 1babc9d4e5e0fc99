"""Models given only as study files, run as a user runs them and audited by plain sums."""

import json

import numpy as np
import pandas as pd
import pytest
from pipeline.project import RUN, run
from priors import plain
from priors.zoo import Case, audit, gaussian

MODELS = """\
import numpy as np
def kinetics(theta, substrate):
    return theta[:, :1] * substrate / (theta[:, 1:] + substrate)
def counter(point):
    return [point[0] + point[1], point[1] + point[0] * np.exp(-2)]
"""
STUDY = """\
studies:
  enzyme:
    model:
      predict: models.py:kinetics
      args: {substrate: [0.5, 4]}
      parameters: {"v $max": [0, 1], K: {distribution: loguniform, a: 0.05, b: 20}}
      noise: {kind: gaussian, sigma: [1/20, 0.08]}
    observation: [0.2, 0.5]
    prior: {rivals: [jeffreys]}
  counter:
    model:
      predict: models.py:counter
      vectorized: false
      parameters: {source: [0, 20], background: [0, 4]}
      noise: {kind: poisson}
    prior: {}
  table:
    model: {channel: channel.csv}
    prior:
  coins:
    model: {builtin: bernoulli}
    prior: {rivals: [uniform], steps: 1}
    sweep: {over: args.trials, values: [1, 20]}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priors")
    (folder / "models.py").write_text(MODELS)
    (folder / "study.yaml").write_text(STUDY)
    (folder / "channel.csv").write_text("off,on\n0.5,0.5\n0.6,0.4\n1,0\n")
    run(folder, *RUN)
    return folder / "results"


def read(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else pd.read_csv(path)


@pytest.mark.long
def test_results(results):
    """One test, so that parallel workers do not each run the workflow."""
    functions = {}
    exec(MODELS, functions)
    substrate, variances = np.array([0.5, 4]), np.diag([0.05**2, 0.08**2])
    cases = {
        "enzyme": gaussian(
            lambda t: functions["kinetics"](t, substrate), variances, (0, 1), (0.05, 20)
        ),
        "counter": Case(
            lambda t: np.transpose(functions["counter"](t.T)),
            None,
            plain.poisson_table(80),
            ((0, 20), (0, 4)),
        ),
    }
    for name, case in cases.items():
        summary, atoms = (
            read(results / name / "prior" / file) for file in ("summary.json", "atoms.csv")
        )
        information, highest = audit(
            case, atoms.to_numpy()[:, :2], atoms["weight"].to_numpy(), points=1600
        )
        assert summary["converged"]
        assert summary["mutual_information"] == pytest.approx(information, abs=1e-8)
        assert highest - 1e-8 <= summary["upper_bound"] <= information + 1e-6

    assert read(results / "enzyme/prior/posterior.csv")["weight"].sum() == pytest.approx(1)
    rivals = read(results / "enzyme/prior/rivals.csv").set_index("prior")["mutual_information"]
    assert 0 < rivals["jeffreys"] < rivals["optimal"]

    inputs = read(results / "table/prior/atoms.csv")
    assert inputs.to_dict("list") == {"input": [0, 2], "weight": pytest.approx([0.4, 0.6])}

    assert read(results / "coins/sweep/sweep.csv")["upper_bound"][1] > 1.484168
    assert (
        "at args.trials = 20: the tolerance"
        in read(results / "coins/sweep/summary.json")["warnings"][-1]
    )
    assert len(read(results / "coins/sweep/rivals.csv")) == 4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("{channel: channel.csv}", "transpose"),
        ("{builtin: gaussian, parameters: {theta: {distribution: norm}}}", "'theta' is unbounded"),
    ],
)
def test_refusals_come_before_any_job(tmp_path, model, message):
    (tmp_path / "channel.csv").write_text("0.9,0.3\n0.1,0.7\n")
    (tmp_path / "study.yaml").write_text(f"studies: {{bad: {{model: {model}, prior: {{}}}}}}")
    printed = run(tmp_path, "check", "study.yaml", succeeds=False)
    assert "study 'bad'" in printed
    assert message in printed
    assert "Traceback" not in printed
