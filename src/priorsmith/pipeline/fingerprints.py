"""Hashes of the files and code that a job's result depends on."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from priorsmith.core.imports import PACKAGE, own_files, reference_files

# Other text under `args` may name a file that the function writes, such as a log.
DATA_SUFFIXES = (".csv", ".tsv", ".dat", ".npy", ".npz", ".h5", ".hdf5", ".fits", ".json", ".yaml")
MAX_HASHED_BYTES = 10**9  # every start of the workflow reads these files


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


@cache
def file_hash(path: Path) -> str:
    if not path.is_file():
        return "missing"
    if (status := path.stat()).st_size > MAX_HASHED_BYTES:
        return f"{status.st_size} bytes, modified at {status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_hash(*starts: Path) -> str:
    """Of our own code. `settings` is left out, since jobs are given the values that it makes."""
    files = [file for file in own_files(*starts) if file.parent != PACKAGE / "settings"]
    return digest(sorted(file_hash(file) for file in files if file.name != "__init__.py"))


def input_hashes(settings: Any) -> dict[str, str]:
    """SHA-256 of each data file and each file of user's code that `settings` name."""
    return {os.path.relpath(path): file_hash(path) for path in sorted(set(_named_files(settings)))}


def plugin_files(settings: Any) -> tuple[Path, ...]:
    """Our own files that `settings` choose by name: noise families and built-in models."""
    files = []
    for key, value in _entries(settings):
        if key in ("kind", "builtin") and isinstance(value, str):
            files.append(PACKAGE / "models" / ("noise" if key == "kind" else key) / f"{value}.py")
    return tuple(sorted({file for file in files if file.is_file()}))


def simulator_key(model: dict[str, Any]) -> str:
    """Names a simulator by all that shapes its draws at given points: not by its priors."""
    used = {key: value for key, value in model.items() if key not in ("parameters", "chunk_size")}
    names = [] if model.get("builtin") else list(model.get("parameters", {}))
    plugins = [file_hash(file) for file in plugin_files(used)]
    settings = json.dumps(used, sort_keys=True)
    return digest([settings, names, sorted(input_hashes(used).values()), plugins])


def _entries(settings: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in a tree of settings, with the key that it stands under."""
    yield key, settings
    if isinstance(settings, dict):
        for name, value in settings.items():
            yield from _entries(value, name)
    elif isinstance(settings, list):
        for value in settings:
            yield from _entries(value, key)


def _named_files(settings: Any) -> Iterator[Path]:
    for key, value in _entries(settings):
        if isinstance(value, dict) and value.get("builtin"):  # a built-in model only ever reads
            for _, entry in _entries(value.get("args")):
                if entry and isinstance(entry, str) and Path(entry).expanduser().exists():
                    yield from _files_at(entry)
        elif key == "source" or not isinstance(value, str):
            continue
        elif key in ("file", "depends", "existing") or value.endswith(DATA_SUFFIXES):
            yield from _files_at(value)
        elif ":" in value and value.rpartition(":")[2].isidentifier():
            yield from reference_files(value)


def _files_at(name: str) -> Iterable[Path]:
    path = Path(name).expanduser().resolve()
    if not path.is_dir():
        return [path]
    return [file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
