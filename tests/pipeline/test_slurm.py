import subprocess

import pytest
from pipeline.project import numbers, run, write_project

pytestmark = pytest.mark.slurm
# A Slurm without its accounting database.
PLAIN = [
    "--slurm-status-command",
    "squeue",
    "--slurm-no-account",
    "--slurm-init-seconds-before-status-checks",
    "2",
]


def test_slurm_gives_the_numbers_of_one_core(finished, tmp_path):
    folder = write_project(tmp_path / "on slurm")
    run(folder, "--configfile", "study.yaml", "--profile", "slurm", *PLAIN, timeout=1500)
    states = subprocess.check_output(
        ["squeue", "--states=all", "--noheader", "--format=%T"], text=True
    )
    assert set(states.split()) == {"COMPLETED"}
    assert numbers(folder) == numbers(finished)
