"""A simulator, a table and a design, run as a user runs them."""

import csv
import json

import numpy as np
import pytest
from pipeline.project import run, simulated

STUDY = """\
studies:
  counted:
    model: {simulate: counted.py:simulate, parameters: {"a$b": [0, 1]}}
    observation: [0.9]
    prior: {simulations: 1000}
    select:
      simulations: 1200
      candidates: {optimal: {prior: optimal}, middle: {fix: {"a$b": 0.5}}}
  cells:
    model: {samples: {file: cells.csv, input: dose, outputs: [response]}}
    prior: {}
  planned:
    model: {builtin: gaussian}
    design: {alternatives: {coarse: {args: {sigma: 0.5}}, fine: {args: {sigma: 0.1}}}}
"""
SIMULATOR = """\
def simulate(theta, rng):
    with open("calls.log", "a") as log:
        log.write(f"{len(theta)}\\n")
    return rng.normal(theta, 0.2)
"""


@pytest.mark.long
def test_every_kind_of_study_writes_its_results_within_the_budget(tmp_path):
    rng = np.random.default_rng(0)
    cells = [f"{dose} ng,{rng.normal(dose)}" for dose in [0, 9] * 100]
    (tmp_path / "cells.csv").write_text("\n".join(["dose,response", "0 ng,", *cells]))
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "counted.py").write_text(SIMULATOR)
    run(tmp_path, "--configfile", "study.yaml", "--cores", "1")

    def table(path):
        return list(csv.DictReader((tmp_path / "results" / path).read_text().splitlines()))

    def summary(folder):
        return json.loads((tmp_path / "results" / folder / "summary.json").read_text())

    assert sum(simulated(tmp_path)) == 2200
    assert summary("counted/prior")["mutual_information"] == pytest.approx(0.775, abs=0.12)
    assert sum(float(row["weight"]) for row in table("counted/prior/atoms.csv")) == pytest.approx(1)
    best = table("counted/select/scores.csv")[0]
    assert (best["candidate"], best["log_nml"], best["bic"]) == ("optimal", "", "")
    assert [row["input"] for row in table("cells/prior/atoms.csv")] == ["0 ng", "9 ng"]
    assert (summary("cells/prior")["rows_used"], summary("cells/prior")["rows_given"]) == (200, 201)
    assert [row["design"] for row in table("planned/design/ranking.csv")] == ["fine", "coarse"]
    for figure in ("counted/select/calibration", "cells/prior/atoms", "planned/design/ranking"):
        assert (tmp_path / "results" / f"{figure}.png").stat().st_size > 5000
