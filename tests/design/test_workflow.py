"""A search and a ranking from the posterior of a fit, run as a user runs them."""

import csv
import json

import numpy as np
import pytest
from pipeline.project import run

STUDY = """\
studies:
  line:
    model:
      predict: line.py:predict
      args: {x: [0, 1]}
      parameters: {a: {distribution: norm}, b: {distribution: norm}}
      noise: {kind: gaussian, sigma: 0.1}
    observation: [0.2, 0.5]
    fit: {}
    design:
      prior: posterior
      optimize: {arg: x, count: 1, bounds: [0, 3]}
      counts: []
      alternatives: {near: {args: {x: [0.5]}}, far: {args: {x: [2]}}}
"""


def gain(x):
    rows = np.array([[1, 0], [1, 1], [1, x]]) / 0.1
    after, before = (np.linalg.det(np.eye(2) + r.T @ r) for r in (rows, rows[:2]))
    return np.log(after / before) / 2


def test_the_best_next_measurement_and_a_ranking(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "line.py").write_text("def predict(t, x):\n    return t[:, :1] + t[:, 1:] * x\n")
    assert "The best design has x = 3." in run(tmp_path, "--configfile", "study.yaml", "-c1")
    folder = tmp_path / "results/line/design"
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["values"] == [3]
    assert summary["mutual_information"] == pytest.approx(gain(3), abs=0.04)
    assert 0 < summary["standard_error"] < 0.02
    rows = list(csv.DictReader((folder / "ranking.csv").read_text().splitlines()))
    found = {row["design"]: float(row["mutual_information"]) for row in rows}
    assert found == pytest.approx({"far": gain(2), "near": gain(0.5)}, abs=0.04)
    assert (folder / "optimum.png").stat().st_size > 5000
