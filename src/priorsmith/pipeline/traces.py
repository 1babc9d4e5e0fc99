"""What each job's run of the user's code really read, so that an edit to it reruns the job."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from priorsmith.core.contents import digest, fingerprint, within
from priorsmith.storage.manifest import Manifest, listed, standing

FOLDER = Path(".snakemake", "priorsmith", "traces")


@dataclass(frozen=True)
class Trace(Manifest):
    edits: str = ""  # the job's parameter of that name
    model: str = ""  # a digest of its settings
    store: dict[str, list[str]] = field(default_factory=dict)  # folders, by candidate
    warnings: list[str] = field(default_factory=list)


def read_traces(study: str | None) -> dict[Path, Trace]:
    """The oldest first."""
    files = sorted(
        (FOLDER / digest(study)).glob("*.json"), key=lambda file: file.stat().st_mtime_ns
    )
    return {file: Trace.read(file) for file in files}


class Edits:
    """A job's parameter `edits` changes when a file in its trace does, and at no other time.

    The files themselves cannot be parameters: they are known only after the job has run.
    """

    def __init__(self) -> None:
        self._began = time.time_ns()
        self._studies: dict[str | None, dict[Path, str]] = {}

    def parameters(self, study: str | None, job: Any) -> dict[str, str]:
        if study not in self._studies:  # once, since the jobs of this run write new traces
            traces = read_traces(study)
            unchanged = standing(traces.values())
            self._studies[study] = {
                file: trace.edits
                if trace in unchanged
                else digest([trace.edits, [*map(fingerprint, trace.files())]])
                for file, trace in traces.items()
            }
        file = FOLDER / digest(study) / f"{digest(job)}.json"
        return {"trace": str(file), "edits": self._studies[study].get(file, "")}

    def during_run(self, studies: Iterable[str]) -> list[str]:
        """A line for each study whose files were edited after a job of this run had read them."""
        lines = []
        for study in studies:
            traces = read_traces(study)
            unchanged = standing(traces.values())
            outputs = {path for trace in unchanged for path in trace.written()}
            changed = [
                path
                for file, trace in traces.items()
                if trace not in unchanged and file.stat().st_mtime_ns > self._began
                for path in trace.changes()
                if not any(within(path, output) for output in outputs)
            ]
            if changed:
                lines.append(
                    f"study '{study}': {listed(changed)} changed during the run, so its results "
                    "may mix two versions. Run again. If a program that your function runs "
                    "writes there, list it under `model.writes`"
                )
        return lines
