"""Keeps `results/` true to the study file: what it no longer asks for is moved out.

Only files that a run made are ever moved. `results/.made.json` lists them for each study, with
the study files that asked for them, since several study files may share a folder.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from priorsmith.storage.atomic import atomic_write

RESULTS = Path("results")
OUTDATED = Path("outdated_results")
RECORD = RESULTS / ".made.json"


def distrust_unrecorded(workflow: Any, targets: Iterable[str]) -> None:
    """Without `.snakemake/`, nothing says what made the results, yet Snakemake would trust them."""
    workflow.dag.forcefiles.update(
        path for path in _files_of(_by_study(targets)) if not _has_provenance(workflow, path)
    )


def record_is_behind(workflow: Any, targets: Iterable[str]) -> bool:
    """Whether there is something to move out or to record, even if no result has to be made."""
    wanted, sources = _by_study(targets), _study_files(workflow)
    return any(
        entry["study_files"] != sources or not set(entry["targets"]) <= wanted.get(name, set())
        for name, entry in _read_record().items()
        if name in wanted or entry["study_files"] == sources
    )


def set_aside_outdated(workflow: Any, targets: Iterable[str]) -> None:
    """Records what this run makes. If it runs the whole study file, moves out all else of ours."""
    record, sources, wanted = _read_record(), _study_files(workflow), _by_study(targets)
    planned = _by_study(path for job in workflow.dag.jobs for path in job.output)
    asked = workflow.dag_settings
    whole = set(asked.targets) <= {"all"} and not (asked.until or asked.omit_from or asked.batch)
    outdated = set()
    if whole:
        for name in [*record]:
            if name in planned or record[name]["study_files"] == sources:
                outdated |= set(record.pop(name)["files"])
        outdated |= {path for path in _files_of(planned) if _has_provenance(workflow, path)}
    for name, files in planned.items():
        outdated -= files
        earlier = record.get(name, {"files": [], "targets": []})
        record[name] = {
            "study_files": sources,
            "targets": sorted({*earlier["targets"], *wanted.get(name, ())}),
            "files": sorted({*earlier["files"], *files}),
        }
    _move_out(sorted(Path(path) for files in _by_study(outdated).values() for path in files))
    with atomic_write(RECORD) as file:
        file.write(json.dumps(record, indent=1).encode())


def _move_out(paths: list[Path]) -> None:
    present = [path for path in paths if path.is_file()]
    for path in present:
        place = OUTDATED / path.relative_to(RESULTS)
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, place)
        with suppress(OSError):  # up to the first folder that holds something else
            for folder in path.parents[:-2]:
                folder.rmdir()
    if present:
        folders = ", ".join(sorted({Path(*path.parts[1:-1][:2]).as_posix() for path in present}))
        print(
            f"Moved {len(present)} files that the study file no longer asks for "
            f"to {OUTDATED}/: {folders}",
            file=sys.stderr,
        )


def _has_provenance(workflow: Any, path: str) -> bool:
    return bool(workflow.persistence.metadata(IOFile(path)))


def _read_record() -> dict[str, Any]:
    try:
        return json.loads(RECORD.read_bytes())
    except (FileNotFoundError, ValueError):  # it is written anew by the next run
        return {}


def _study_files(workflow: Any) -> list[str]:
    return [os.path.relpath(file) for file in workflow.overwrite_configfiles]


def _by_study(paths: Iterable[str]) -> dict[str, set[str]]:
    studies: dict[str, set[str]] = {}
    for path in map(str, paths):
        parts = Path(path).parts
        if len(parts) > 2 and parts[0] == RESULTS.name and ".." not in parts:
            studies.setdefault(parts[1], set()).add(path)
    return studies


def _files_of(studies: Iterable[str]) -> Iterator[str]:
    for name in studies:
        for folder, _, files in os.walk(RESULTS / name):
            yield from (str(Path(folder, file)) for file in files)
