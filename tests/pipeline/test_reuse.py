import json
import shutil

import numpy as np
import pytest
from pipeline.project import RUN, edit, run, simulated


@pytest.mark.long
def test_stored_and_brought_simulations_are_pooled_without_bias(project):
    """The store holds a round drawn around the old observation, two widths from the new one."""
    rng = np.random.default_rng(0)
    theta = rng.uniform(-5, 5, (300, 1))
    table = np.hstack([theta + 0.3 * rng.normal(size=(300, 2)), theta])
    np.savetxt(project / "old.csv", table, delimiter=",", header="x1,x2,mean", comments="")
    edit(project / "study.yaml", "[1, 1.2]", "[1.5, 1.7]")
    edit(project / "study.yaml", "1200, rounds: 2", "100, rounds: 1, reuse: all, existing: old.csv")
    run(project, *RUN, "--", "results/counted/infer/summary.json")
    summary = json.loads((project / "results/counted/infer/summary.json").read_text())
    # With one seed, the 100 new points are also among the 1,200 stored, and must count once.
    # Six of them were stored twice, since the second round repeats them to test for noise.
    assert (summary["simulations"], summary["extra_simulations"]) == (100, 1094 + 300)
    assert summary["provenance"]["settings"]["infer"]["reuse"] == "all"
    found = summary["parameters"]["mean"]
    assert found["mean"] == pytest.approx(1.6, abs=0.04)
    assert found["standard_deviation"] == pytest.approx(0.3 / np.sqrt(2), rel=0.1)


def test_simulations_outlive_the_results(project, finished):
    shutil.rmtree(project / "results/counted")
    shares = [f"results/counted/infer/round_1/simulations_{part}.npy" for part in (1, 2)]
    run(project, *RUN, "--", *shares)
    assert simulated(project) == simulated(finished)
    for share in shares:
        assert (project / share).read_bytes() == (finished / share).read_bytes()
