"""On a real Slurm with two partitions and no accounting database."""

import os
import subprocess
from pathlib import Path

import pytest
from pipeline.project import edit, numbers, run, write_project

pytestmark = pytest.mark.slurm
ON_SLURM = ["--configfile", "study.yaml", "--profile", "slurm"]
ON_SLURM += ["--slurm-init-seconds-before-status-checks", "2"]


def jobs_from(folder):
    """The state, partition, GPUs and rule of each job."""
    listed = subprocess.check_output(
        [
            "squeue",
            "--states=all",
            "--noheader",
            "--Format=WorkDir:999|,State:|,Partition:|,tres-per-job:|,Comment:",
        ],
        text=True,
    )
    rows = [[cell.strip() for cell in line.split("|")] for line in listed.splitlines()]
    return [row[1:] for row in rows if row[0] == str(folder)]


@pytest.fixture
def folder(tmp_path):
    """A project whose own copy of the profile sends training to the second partition."""
    folder = write_project(tmp_path / "on slurm")
    run(folder, "profile")
    edit(
        folder / "slurm/config.yaml", "# slurm_partition: my_gpu_partition", "slurm_partition: gpu"
    )
    return folder


def test_slurm_gives_the_numbers_of_one_core_and_trains_in_its_own_partition(finished, folder):
    run(folder, *ON_SLURM, timeout=1500)
    jobs = jobs_from(folder)
    assert {state for state, *_ in jobs} == {"COMPLETED"}
    assert [part for _, part, _, rule in jobs if "infer_train" in rule] == ["gpu", "gpu"]
    assert {part for _, part, _, rule in jobs if "infer_train" not in rule} == {"main"}
    assert numbers(folder) == numbers(finished)


def test_gpu_job_is_submitted_from_a_node_without_a_gpu_or_sacct(folder, tmp_path):
    commands = tmp_path / "bin"
    commands.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("sacct"):
            (commands / program.name).symlink_to(program)
    edit(folder / "study.yaml", "infer: {", "infer: {device: cuda, ")
    network = "results/counted/infer/round_1/network.npz"
    options = {"env": os.environ | {"PATH": str(commands), "CUDA_VISIBLE_DEVICES": ""}}
    run(folder, network, *ON_SLURM, "--retries", "0", succeeds=False, timeout=600, **options)
    (training,) = [job for job in jobs_from(folder) if "infer_train" in job[-1]]
    assert training[1] == "gpu"
    assert training[2].endswith("gpu:1")
    # This Slurm's GPU is not a real one, so the job gets as far as asking torch for it.
    assert "no such GPU" in (folder / "logs/counted/infer/round_1/train.log").read_text()
