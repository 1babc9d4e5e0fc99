"""What happens around the jobs of a run: the plan, the check before, the warnings after."""

import fcntl
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from priorsmith.core.errors import InputError
from priorsmith.pipeline import cluster, results
from priorsmith.pipeline.answers import print_answers
from priorsmith.pipeline.forkserver import ForkServer
from priorsmith.pipeline.plan import Plan, read_settings
from priorsmith.pipeline.process import exit_quickly
from priorsmith.settings.yaml_file import switch_words, unquoted

LOCK = Path(".snakemake", "priorsmith.lock")
TIDIED = ".snakemake/priorsmith.tidied"
_held_locks: list[IO[str]] = []


def load_plan(workflow: Any) -> Plan:
    """Reads the study files anew: Snakemake's own reading hides keys that stand twice."""
    exit_quickly()
    try:
        overrides = unquoted(dict(workflow.config_settings.config))
        plan = Plan(read_settings(workflow.overwrite_configfiles, overrides))
    except InputError as error:
        sys.exit(f"Error: {error}")
    # With targets of the user's choice, `wanted` is not called to distrust single files.
    if workflow.is_main_process and workflow.dag_settings and not LOCK.exists():
        workflow.dag_settings.forceall |= bool(workflow.dag_settings.targets)
    return plan


def wanted(workflow: Any, targets: list[str]) -> list[str]:
    """The inputs of the rule `all`. Snakemake asks for them before it judges any job."""
    results.distrust_unrecorded(workflow, targets)
    return [*targets, *[TIDIED] * results.record_is_behind(workflow, targets)]


def before_jobs(workflow: Any, plan: Plan, targets: list[str]) -> None:
    """Refuse a second run, or a faulty study, while earlier results are still untouched."""
    _lock_folder()
    try:
        if not workflow.local_exec:
            plan = cluster.without_gpus(plan)
        if workflow.executor_plugin.name == "slurm":
            cluster.prepare_slurm(workflow)
    except InputError as error:
        sys.exit(f"Error: {error}")
    warn_of_words(workflow.overwrite_configfiles)
    waiting = {job.wildcards.get("study") for job in workflow.dag.needrun_jobs()}
    names = [name for name in plan.studies if name in waiting]
    settings = plan.settings.model_dump(mode="json", exclude_unset=True)
    files = [os.path.relpath(file) for file in workflow.overwrite_configfiles]
    request = json.dumps({"settings": settings, "names": names, "files": files})
    # In a process of its own, so that the user's code cannot disturb Snakemake's.
    server = ForkServer()
    sections = {section for name in names for section in plan.studies[name].sections}
    server.preload(f"priorsmith.pipeline.checks.{section}" for section in sorted(sections))
    if names and server.run(Path(__file__).with_name("check.py"), request):
        sys.exit(1)
    server.take_over_scripts()
    results.set_aside_outdated(workflow, targets)


def warn_of_words(files: Iterable[str | Path]) -> None:
    for file in files:
        for line, word in switch_words(file):
            print(
                f"Warning: {file}, line {line}: `{word}` reaches your function as text, which "
                f'Python takes for true. Write false for a switch, or "{word}" for the word.',
                file=sys.stderr,
            )


def after_jobs(plan: Plan) -> None:
    print_answers(plan)
    if edited := plan.edits.during_run(plan.studies):
        sys.exit("\n".join(f"Error: {line}" for line in edited))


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
