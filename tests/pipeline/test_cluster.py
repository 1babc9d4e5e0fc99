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


EVERYTHING = """\
studies:
  quick:
    model: &model
      predict: decay.py:predict
      args: {times: [0.5, 2]}
      parameters: {a: [0, 1], k: [0.1, 3]}
      noise: {kind: gaussian, sigma: 0.1}
    <<: &sections
      observation: [0.5, 0.2]
      fit: {restarts: 2, profiles: true}
      prior: {rivals: [jeffreys]}
      select: {candidates: {full: {prior: given}, best: {prior: optimal}}, search: {}, jobs: 2}
      sweep: {over: noise.sigma, values: [0.1, 0.2]}
      design:
        prior: posterior
        optimize: {arg: times, bounds: [0, 5]}
        alternatives: {late: {args: {times: [2, 3]}}, early: {args: {times: [0, 1]}}}
  costly:
    model: {<<: *model, calls: 100, jobs: 2}
    <<: *sections
  simulated:
    model: {simulate: counted.py:simulate, args: {seconds: 0}, parameters: {mean: [-5, 5]}}
    observation: [1, 1.2]
    infer: {predict: {}}
    prior: {}
    select: {}
"""


def test_the_profiles_groups_hold_for_every_section_at_once(tmp_path):
    """Snakemake refuses a group that a job outside it both needs and feeds."""
    (write_project(tmp_path) / "study.yaml").write_text(EVERYTHING)
    grouped = grouped_rules(run(tmp_path, *ON_SLURM, "--dry-run"))
    assert {"fit_posterior", "prior_refine", "select_scores", "infer_predictions"} <= grouped


def test_profile_names_only_rules_that_exist():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    text = "".join(path.read_text() for path in (ROOT / "workflow/rules").glob("*.smk"))
    rules = set(re.findall(r"(?:rule|checkpoint|as) (\w+)(?: with)?:", text))
    for stage in re.findall(r'f"{section}_(\w+)"', text):
        rules |= {f"fit_{stage}", f"infer_{stage}"}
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
