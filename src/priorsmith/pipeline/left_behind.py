"""Says how many stored simulations an edit leaves behind, and keeps them if the user says so."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.watch import Watch
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.plan import Plan
from priorsmith.pipeline.simulators import keep
from priorsmith.pipeline.store_key import old_key
from priorsmith.pipeline.traces import read_traces
from priorsmith.storage.manifest import listed
from priorsmith.storage.shelf import Shelf
from priorsmith.storage.simulations import count_simulations


def notes(job: Job, files: Sequence[str]) -> list[str]:
    """One for each simulator that `job` has opened, and that has lost simulations."""
    found = []
    for label, simulator in job.simulators.items():
        shelf = simulator.shelf
        names = _last_used(job, label, shelf)
        if count := _count_beyond(shelf, names):
            study = f"{job.study}:{label}" if label else job.study
            command = shlex.join(["priorsmith", "keep", *files, study, *names])
            found.append(
                f"study '{study}': {count:,} stored simulations are left behind, because "
                f"{_cause(shelf, names)}. If they are still right, stop and keep them: {command}"
            )
    return found


def _last_used(job: Job, label: str, shelf: Shelf) -> list[str]:
    """Of the folders that the study used last, or else the nearest ones, those not used now."""
    usable = {folder.name for folder in shelf.folders()}
    used = [trace.store[label] for trace in read_traces(job.study).values() if label in trace.store]
    if used:
        return [name for folder in used[-1] if (name := Path(folder).name) not in usable]
    old, _ = old_key(job.model_of(label))
    if (shelf.store / old).is_dir() and old not in usable:
        return [old]
    others = {
        name: origin
        for name, origin in shelf.every.items()
        if name not in usable and shelf.has_paths_of(origin)
    }
    if not others:
        return []
    newest = others[max(others, key=lambda name: (shelf.store / name).stat().st_mtime_ns)].inputs
    return [
        name
        for name, origin in others.items()
        if all(newest.get(path, found) == found for path, found in origin.inputs.items())
    ]


def _count_beyond(shelf: Shelf, names: list[str]) -> int:
    files = {file.name: file for name in names for file in (shelf.store / name).glob("*.npy")}
    return count_simulations(files.values())


def _cause(shelf: Shelf, names: list[str]) -> str:
    origins = [shelf.every[name] for name in names if name in shelf.every]
    if not any(map(shelf.origin_of, names)):
        return "release 0.2.0 made them, and kept no record of all that shapes them"
    if not origins or not all(map(shelf.has_paths_of, origins)):
        return "the model's settings changed"
    changed = [path for origin in origins for path in origin.changes() or shelf.unaccounted(origin)]
    return f"{listed(changed)} changed" if changed else "they count errors under other limits"


def keep_folders(plan: Plan, study: str, folders: Sequence[str]) -> str:
    """`study` is a study's name, or `NAME:CANDIDATE`."""
    name, _, label = study.partition(":")
    if name not in plan.studies:
        raise InputError(unknown_name("study", name, plan.studies))
    names = [Path(folder).name for folder in folders]
    for folder in names:
        if not folder or not Path(plan.settings.store, folder).is_dir():
            raise InputError(f"the store '{plan.settings.store}' has no folder '{folder}'")
    with under(f"study '{name}'"), Watch():
        simulator = Job(plan.describe_all(name)).simulator(label)
        keep(simulator, names)
    return f"study '{study}' keeps {_count_beyond(simulator.shelf, names):,} simulations."
