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
    infer: {simulations: 250, rounds: 3, samples: 500, jobs: 1, derived: {total: "mine.py:total"}}
"""


def test_the_workflow_and_the_one_call_give_the_same_numbers(tmp_path):
    """The budget lasts for two rounds, so the third passes through."""
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "mine.py").write_text("def total(theta):\n    return theta.sum(axis=1)\n")
    wanted = [f"results/toy/infer/{name}.csv" for name in ("posterior", "predictions", "derived")]
    run(tmp_path, *wanted, "--configfile", "study.yaml", "--cores", "1")
    result = infer(build(), [0.4, 8.3, 3.6], seed=4, simulations=250, rounds=3, samples=500)
    posterior, predictions, derived = (
        pd.read_csv(tmp_path / name, float_precision="round_trip") for name in wanted
    )
    np.testing.assert_array_equal(posterior, result.to_frame())
    np.testing.assert_allclose(predictions["median"], result.predictions.median)
    np.testing.assert_allclose(derived["mean"], result.posterior.mean().sum())
    summary = json.loads((tmp_path / "results/toy/infer/summary.json").read_text())
    assert (summary["simulations"], summary["rounds"], summary["stop_reason"]) == (250, 2, "budget")
