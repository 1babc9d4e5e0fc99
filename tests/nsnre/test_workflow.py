import json

import numpy as np
import pandas as pd
from pipeline.project import run

from priorsmith.models.builtin.linear_gaussian import build
from priorsmith.nsnre.loop import infer

STUDY = """\
seed: 4
studies:
  toy:
    model: {builtin: linear_gaussian}
    observation: [0.4, 8.3, 3.6]
    infer: {simulations: 250, rounds: 3, samples: 500, jobs: 2}
"""


def test_the_workflow_and_the_one_call_give_the_same_numbers(tmp_path):
    """The budget lasts for two rounds, so the third passes through."""
    (tmp_path / "study.yaml").write_text(STUDY)
    run(tmp_path, "results/toy/infer/posterior.csv", "--configfile", "study.yaml", "--cores", "1")
    result = infer(build(), [0.4, 8.3, 3.6], seed=4, simulations=250, rounds=3, samples=500)
    table = pd.read_csv(tmp_path / "results/toy/infer/posterior.csv", float_precision="round_trip")
    np.testing.assert_array_equal(table, result.to_frame())
    summary = json.loads((tmp_path / "results/toy/infer/summary.json").read_text())
    assert (summary["simulations"], summary["rounds"], summary["stop_reason"]) == (250, 2, "budget")
