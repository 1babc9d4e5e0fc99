"""What is settled before the first job is submitted. Slurm's commands are stand-ins."""

import os
import re

import pytest
import yaml
from pipeline.project import edit, run, write_project

from priorsmith.pipeline.plan import ROOT

ON_SLURM = ["--configfile", "study.yaml", "--profile", "slurm"]


def grouped_rules(printed):
    return set(re.findall(r"^ +rule (\w+):", printed, re.M))


def test_own_profile_is_used_and_training_alone_goes_to_its_partition(tmp_path):
    folder = write_project(tmp_path)
    (folder / "slurm").mkdir()  # for logs, say
    printed = run(folder, *ON_SLURM, "--dry-run")
    assert {"infer_train", "infer_sample"} <= grouped_rules(printed)

    run(folder, "profile")
    edit(
        folder / "slurm/config.yaml", "# slurm_partition: my_gpu_partition", "slurm_partition: gpu"
    )
    printed = run(folder, *ON_SLURM, "--dry-run")
    placed = [job for job in re.split(r"rule (?=\w+:)", printed) if "slurm_partition=gpu" in job]
    assert [job.partition(":")[0] for job in placed] == ["infer_train"] * 2
    assert "exists already" in run(folder, "profile", succeeds=False)


def test_profile_names_only_rules_that_exist():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    text = "".join(path.read_text() for path in (ROOT / "workflow/rules").glob("*.smk"))
    rules = set(re.findall(r"(?:rule|checkpoint|as) (\w+)(?: with)?:", text))
    assert {*profile["set-threads"], *profile["set-resources"], *profile["groups"]} <= rules


@pytest.mark.parametrize(
    ("device", "cause"),
    [("cuda:1", "write `cuda`, not `cuda:1`"), ("cuda", "forgets a job after 10 s")],
)
def test_what_would_fail_or_hang_is_refused_before_sbatch(tmp_path, device, cause):
    folder = write_project(tmp_path)
    edit(folder / "study.yaml", "infer: {", f"infer: {{device: '{device}', ")
    (folder / "bin").mkdir()
    scripts = {
        "sbatch": "touch submitted",
        "sacct": "exit 1",
        "scontrol": "echo MinJobAge = 10 sec",
    }
    for name in ("sbatch", "sacct", "scontrol", "squeue", "sinfo"):
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{scripts.get(name, '')}\n")
        (folder / "bin" / name).chmod(0o755)
    env = os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
    assert cause in run(folder, *ON_SLURM, succeeds=False, env=env, timeout=300)
    assert not (folder / "submitted").exists()
