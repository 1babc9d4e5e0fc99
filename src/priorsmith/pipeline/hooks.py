"""What happens around the jobs of a run: the plan, the check before, the warnings after."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

from priorsmith.core.errors import InputError
from priorsmith.pipeline.plan import Plan, read_settings
from priorsmith.pipeline.process import exit_quickly
from priorsmith.settings.yaml_file import unquoted

LOCK = Path(".snakemake", "priorsmith.lock")
_held_locks: list[IO[str]] = []


def load_plan(workflow: Any) -> Plan:
    """Reads the study files anew: Snakemake's own reading hides keys that stand twice."""
    exit_quickly()
    try:
        overrides = unquoted(dict(workflow.config_settings.config))
        plan = Plan(read_settings(workflow.overwrite_configfiles, overrides))
    except InputError as error:
        sys.exit(f"Error: {error}")
    _outdate_unrecorded_results(plan)
    return plan


def _outdate_unrecorded_results(plan: Plan) -> None:
    """Without `.snakemake/`, nothing says what made the results, yet Snakemake would trust them."""
    if not LOCK.exists():
        for name in [*plan.settings.studies, "paper"]:
            for path in Path("results", name).rglob("*"):
                os.utime(path, (1, 1))


def before_jobs(workflow: Any, plan: Plan) -> None:
    """Refuse a second run, or a faulty study, while earlier results are still untouched."""
    _lock_folder()
    waiting = {job.wildcards.get("study") for job in workflow.dag.needrun_jobs()}
    names = [name for name in plan.studies if name in waiting]
    request = json.dumps(
        {"settings": plan.settings.model_dump(mode="json", exclude_unset=True), "names": names}
    )
    # In a process of its own, so that the user's code cannot disturb Snakemake's.
    command = [sys.executable, "-P", "-m", "priorsmith.pipeline.check"]
    if names and subprocess.run(command, input=request, text=True, check=False).returncode:
        sys.exit(1)


def after_jobs(plan: Plan) -> None:
    """Repeat every saved warning, so that none is lost among Snakemake's lines."""
    for name, study in plan.settings.studies.items():
        for section in study.sections:
            if (path := Path("results", name, section, "summary.json")).exists():
                for warning in json.loads(path.read_bytes())["warnings"]:
                    print(f"Warning: study '{name}': {section}: {warning}", file=sys.stderr)


def _lock_folder() -> None:
    """Snakemake's own lock lets a second run through if it makes other files."""
    lock = LOCK.open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(
            "Error: another run is working in this folder. Wait for it, or use another folder."
        )
    except OSError:  # some cluster file systems have no locks; Snakemake's still holds
        return
    _held_locks.append(lock)
