"""A PEtab problem through the workflow, as a user runs it."""

import json

import pandas as pd
import pytest
from pipeline.project import RUN, edit, pending_rules, run
from sbml.networks import write_conversion, write_problem
from sbml.test_petab import converted
from scipy import stats

STUDY = """\
studies:
  s:
    model: {petab: problem.yaml, estimate: [k2], args: {k1: 0.8}}
    fit: {starts: 8, effective_samples: 300, predict: {args: {outputs: b, times: [inf]}}}
"""


def test_a_problem_is_fitted_and_followed_to_its_model_file(tmp_path):
    times = [0.5, 1, 2, 4]
    rows = [
        f"{name} | only | {time} | {value}"
        for time in times
        for name, value in zip("ab", converted(2, 0, 0.8, 0.4, time), strict=True)
    ]
    write_conversion(tmp_path)
    write_problem(
        tmp_path,
        1,
        condition="conditionId\nonly",
        observable="observableId | observableFormula | noiseFormula\na | A | 0.01\nb | B | 0.01",
        measurement="\n".join(["observableId | simulationConditionId | time | measurement", *rows]),
        parameter="""parameterId | parameterScale | lowerBound | upperBound | nominalValue | estimate
            k1 | log10 | 0.01 | 100 | 1 | 1
            k2 | log10 | 0.01 | 100 | 1 | 0""",  # noqa: E501
    )
    (tmp_path / "study.yaml").write_text(STUDY)
    run(tmp_path, *RUN)
    summary = json.loads((tmp_path / "results/s/fit/summary.json").read_text())
    assert summary["best_fit"] == pytest.approx({"k2": 0.4}, rel=1e-4)
    assert summary["max_log_likelihood"] == pytest.approx(8 * stats.norm(0, 0.01).logpdf(0))
    assert summary["failed_calls"] == 0
    predicted = pd.read_csv(tmp_path / "results/s/fit/predictions.csv")
    assert predicted["median"].tolist() == pytest.approx([4 / 3], abs=0.002)
    assert not pending_rules(tmp_path)
    edit(tmp_path / "model.xml", 'id="a0" value="1"', 'id="a0" value="1.1"')
    assert pending_rules(tmp_path)
