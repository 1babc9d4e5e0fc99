"""The folders of the store that belong to one simulator, and which of them may be used."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from priorsmith.core.contents import ABSENT, absolute, within
from priorsmith.core.reads import Note, Role
from priorsmith.core.watch import Watch
from priorsmith.storage.atomic import atomic_write
from priorsmith.storage.manifest import Manifest, portable, standing

MANIFEST = "inputs.json"


@dataclass(frozen=True)
class Origin(Manifest):
    """What made the simulations of one folder."""

    paths: list[str] = field(default_factory=list)  # the settings that may be paths, in full
    limits: dict[str, Any] | None = None  # under which errors were counted as failures, if any were
    kept: list[str] = field(default_factory=list)  # other folders that count as this one
    examined: list[str] = field(default_factory=list)  # folders of 0.2.0 that do not


class Shelf:
    """A folder is named `KEY-STATE`: by the settings, and by the files read up to then.

    So nothing is ever rewritten, and jobs and projects share a store without locks.
    """

    def __init__(
        self,
        store: str | Path,
        key: str,
        watch: Watch,
        paths: Iterable[str] = (),
        limits: dict[str, Any] | None = None,
    ) -> None:
        self.store, self.key, self.watch, self.limits = Path(store), key, watch, limits
        self.paths = [portable(absolute(path)) for path in paths]
        reads = watch.reads
        # What the code has needed so far, which any folder must account for.
        self._needed = [
            path
            for path, found in reads.inputs.items()
            if found != ABSENT and reads.roles[path] != {Role.MENTIONED}
        ]
        self.every = {
            file.parent.name: Origin.read(file)
            for file in sorted(self.store.glob(f"{key}-*/{MANIFEST}"))
        }
        self.usable = self._usable()
        for origin in self.usable.values():
            reads.written(sorted(origin.written()))
            reads.steady |= {path for path, found in origin.files().items() if found != ABSENT}

    def _usable(self) -> dict[str, Origin]:
        alike = [origin for origin in self.every.values() if self.has_paths_of(origin)]
        unchanged = standing(alike, self.watch.reads.inputs)
        return {
            name: origin
            for name, origin in self.every.items()
            if origin in unchanged and origin.limits in (None, self.limits)
            if not self.unaccounted(origin)
        }

    def has_paths_of(self, origin: Origin) -> bool:
        return all(
            absolute(ours) in (absolute(theirs), absolute(os.path.relpath(theirs, origin.root)))
            if Path(theirs).is_absolute()
            else ours == theirs
            for ours, theirs in zip(self.paths, origin.paths, strict=True)
        )

    def unaccounted(self, origin: Origin) -> list[str]:
        """Files that the code needs now, and that the folder's simulations knew nothing of."""
        files, outputs = origin.files(), origin.written()
        return [
            path
            for path in self._needed
            if path not in files and not any(within(path, output) for output in outputs)
            if self.watch.reads.roles[path] != {Role.NAMED} or not self._is_written(path)
        ]

    def _is_written(self, path: str) -> bool:
        return any(path in origin.written() for origin in self.every.values())

    def folders(self) -> list[Path]:
        """All that may be used. Kept ones come first, as later rounds were drawn from them."""
        names, pending = [], [kept for origin in self.usable.values() for kept in origin.kept]
        while pending:
            if (name := pending.pop(0)) not in names:
                names.append(name)
                pending += origin.kept if (origin := self.origin_of(name)) else []
        return [self.store / name for name in dict.fromkeys([*names, *self.usable])]

    def origin_of(self, name: str) -> Origin | None:
        file = self.store / name / MANIFEST
        return Origin.read(file) if file.is_file() else None

    def present(self, counted_errors: bool = False, **rest: Any) -> Path:
        """The folder for what is simulated now."""
        limits = self.limits if counted_errors else None
        origin = Origin.of(self.watch, paths=self.paths, limits=limits, **rest)
        name = f"{self.key}-{origin.digest()}"
        if name not in self.usable:
            if not (self.store / name / MANIFEST).exists():
                origin.write(self.store / name / MANIFEST)
            self.usable[name] = self.every[name] = origin
        return self.store / name

    def report_to(self, watch: Watch) -> None:
        """Adds all that the simulations depend on, whether they were made now or found."""
        watch.fixed |= self.watch.fixed
        for files in (self.watch.reads.inputs, *(one.files() for one in self.usable.values())):
            for path, found in files.items():
                watch.reads.add(Note(Role.MODULE, path, found))
        watch.reads.written(self.watch.reads.outputs)

    def remarks(self) -> dict[str, list[str]]:
        """The warnings that were found while simulating, by their topic."""
        files = [file for name in self.usable for file in (self.store / name).glob("remark-*.json")]
        return {file.stem.removeprefix("remark-"): json.loads(file.read_bytes()) for file in files}

    def remark(self, folder: Path, topic: str, warnings: list[str]) -> None:
        if not (file := folder / f"remark-{topic}.json").exists():
            with atomic_write(file) as written:
                written.write(json.dumps(warnings).encode())
