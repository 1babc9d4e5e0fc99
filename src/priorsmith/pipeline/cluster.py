"""What a run on a cluster needs beyond Snakemake's own handling of it."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.pipeline.plan import Plan

# The resources that say where a job runs. Rules can share a job only if they agree on these.
PLACEMENT = (
    "slurm_partition",
    "slurm_account",
    "slurm_extra",
    "clusters",
    "constraint",
    "qos",
    "gres",
    "gpu",
    "gpu_model",
    "cpus_per_gpu",
)
_POLLS_IN_JOB_AGE = 3  # the plugin polls with squeue only if finished jobs stay listed this long


def separate_groups(workflow: Any, plan: Plan) -> None:
    """A rule with a partition or a GPU of its own leaves its group, and takes no other along."""
    assigned, groups = dict(workflow.group_settings.overwrite_groups), defaultdict(list)
    for rule in workflow.rules:
        if rule.name in assigned:
            groups[assigned[rule.name]].append(rule)
    for rules in groups.values():
        places = [_placement(rule, plan) for rule in rules]
        counts = Counter(places)
        usual = max(counts, key=lambda place: (counts[place], -len(place)))
        for rule, place in zip(rules, places, strict=True):
            if place != usual:
                del assigned[rule.name]
    workflow.group_settings.overwrite_groups = assigned


def _placement(rule: Any, plan: Plan) -> tuple[tuple[str, str], ...]:
    given = {key: rule.resources[key] for key in PLACEMENT if key in rule.resources}
    if "gpu" in given and given["gpu"].raw is None and not _devices(plan):
        del given["gpu"]  # the rule's own, which no study makes use of
    return tuple((key, str(resource.raw)) for key, resource in given.items())


def _devices(plan: Plan) -> dict[str, str]:
    trained = {name: study.infer for name, study in plan.studies.items() if study.infer}
    return {name: infer.device for name, infer in trained.items() if "cuda" in infer.device}


def without_gpus(plan: Plan) -> Plan:
    """For the checks on a login node, which need not have the GPUs that its jobs will get."""
    settings = plan.settings.model_dump(mode="json", exclude_unset=True)
    for name, device in _devices(plan).items():
        if device not in ("cuda", "cuda:0"):
            raise InputError(
                f"study '{name}': infer.device: on a cluster the scheduler chooses the GPU, "
                f"and the job sees it alone: write `cuda`, not `{device}`"
            )
        settings["studies"][name]["infer"]["device"] = "auto"
    return Plan(plan.settings.read(settings))


def prepare_slurm(workflow: Any) -> None:
    """Snakemake's plugin waits for ever if a command is missing, or `sacct` has no database."""
    for command in ("sbatch", "squeue"):
        if not shutil.which(command):
            raise InputError(f"there is no `{command}` here: submit from a login node of a Slurm")
    settings = workflow.executor_settings
    accounting = _output("sacct", "--noheader", "--allocations", "--format=JobID") is not None
    if settings.no_account or not accounting:
        # The plugin ignores `no_account`, and would call sacct to guess one.
        workflow.scheduler._executor._fallback_account_arg = ""
    named = any("slurm_account" in rule.resources for rule in workflow.rules)
    if named and not shutil.which("sacctmgr"):
        raise InputError(
            "Snakemake checks `slurm_account` with `sacctmgr`, which is not here. "
            "Take it out of the profile, and set SBATCH_ACCOUNT instead"
        )
    if accounting:
        return
    settings.status_command = "squeue"
    age = re.search(r"MinJobAge\s*=\s*(\d+)", _output("scontrol", "show", "config") or "")
    interval = settings.init_seconds_before_status_checks
    if age and int(age[1]) < _POLLS_IN_JOB_AGE * interval:
        raise InputError(
            f"`sacct` does not work here, and `squeue` forgets a job after {age[1]} s (MinJobAge), "
            "so its end would be missed. Give --slurm-init-seconds-before-status-checks "
            f"at most {int(age[1]) // _POLLS_IN_JOB_AGE}, or ask for a longer MinJobAge"
        )


def _output(*command: str) -> str | None:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
