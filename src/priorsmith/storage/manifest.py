"""What a folder of simulations, or a job's result, was made from; and whether that still stands."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypeVar

from priorsmith.core.contents import LISTING, absolute, digest, fingerprint, within
from priorsmith.core.errors import InputError
from priorsmith.core.watch import Watch
from priorsmith.storage.atomic import atomic_write

FORMAT_VERSION = 1
MAX_OUTPUTS = 30  # remembered, since a program may write a new file in each call
Kind = TypeVar("Kind", bound="Manifest")


@dataclass(frozen=True)
class Manifest:
    """Files within the project's folder, `root`, are named from there, so that it can move."""

    inputs: dict[str, str] = field(default_factory=dict)  # name -> fingerprint
    outputs: list[str] = field(default_factory=list)
    root: str = ""

    @classmethod
    def of(cls, watch: Watch, **rest: Any) -> Self:
        def name(path: str) -> str:
            fixed = any(within(path, given) for given in watch.fixed if given.count("/") > 1)
            return path if fixed else portable(path)

        reads = watch.reads
        # Only a file that could be taken for an input is worth remembering as an output.
        outputs = [path for path in reads.outputs if watch.names(path) or _exists(path)]
        outputs.sort(key=lambda path: (not watch.names(path), path not in reads.roles))
        inputs = {name(path): found for path, found in sorted(reads.inputs.items())}
        return cls(inputs, sorted(map(name, outputs[:MAX_OUTPUTS])), str(Path.cwd()), **rest)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"'{path}' is damaged ({error}); delete it") from error
        if content["format"] > FORMAT_VERSION:
            raise InputError(
                f"'{path}' has format {content['format']}: it needs a newer priorsmith"
            )
        return cls(**{f.name: content[f.name] for f in fields(cls) if f.name in content})

    def write(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(json.dumps({"format": FORMAT_VERSION, **asdict(self)}, indent=1).encode())

    def digest(self) -> str:
        return digest(asdict(self) | {"root": None})

    def places(self, name: str) -> list[str]:
        """Where the file is now. One outside the project may have stayed, or have moved with it."""
        if not Path(name).is_absolute() or self.root == str(Path.cwd()):
            return [absolute(name)]
        both = dict.fromkeys([name, absolute(os.path.relpath(name, self.root))])
        return [place for place in both if _exists(place)] or [name]

    def written(self) -> set[str]:
        return {place for name in self.outputs for place in self.places(name)}

    def files(self) -> dict[str, str]:
        """The inputs' fingerprints, by where they are now."""
        return {place: found for name, found in self.inputs.items() for place in self.places(name)}

    def changes(self, known: Mapping[str, str] | None = None) -> list[str]:
        """The inputs that differ now. Those in `known` are judged by the fingerprints given."""
        known = known or {}
        return [
            path
            for path, found in self.files().items()
            if found != (known[path] if path in known else fingerprint(path))
        ]


def standing(manifests: Iterable[Kind], known: Mapping[str, str] | None = None) -> list[Kind]:
    """Those whose inputs are unchanged, but for files that one of them knows to be outputs."""
    changes = [(manifest, manifest.changes(known)) for manifest in manifests]
    outputs = {path for manifest, changed in changes if not changed for path in manifest.written()}
    return [
        manifest
        for manifest, changed in changes
        if all(any(within(path, output) for output in outputs) for path in changed)
    ]


def portable(path: str) -> str:
    return os.path.relpath(path) if within(path, str(Path.cwd())) else path


def listed(paths: Iterable[str]) -> str:
    """Some files, for a message."""
    names = sorted({portable(path).removesuffix(LISTING) for path in paths})
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def _exists(path: str) -> bool:
    if path.endswith(LISTING):
        return fingerprint(path) != digest([])
    return os.path.lexists(path)
