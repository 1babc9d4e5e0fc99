"""Hashes of the files and code that a job's settings name. `traces` has those found by running."""

import glob
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from priorsmith.core.contents import LISTING, absolute, digest, fingerprint, sha256, within
from priorsmith.core.imports import PACKAGE, own_files, reference_files
from priorsmith.settings.petab import problem_files
from priorsmith.storage.manifest import portable


@cache
def code_hash(*starts: Path) -> str:
    """Of our own code. `settings` is left out, since jobs are given the values that it makes."""
    files = [file for file in own_files(*starts) if file.parent != PACKAGE / "settings"]
    return digest(sorted(_own_hash(file) for file in files if file.name != "__init__.py"))


_own_hash = cache(sha256)
_first_fingerprint = cache(fingerprint)  # a job's parameters must not change during a run


def input_hashes(settings: Any) -> dict[str, str]:
    """The fingerprint of each data file and each file of user's code that `settings` name."""
    files = {*data_files(settings), *map(str, code_files(settings))}
    hashes = {portable(path): _first_fingerprint(path) for path in sorted(files)}
    # In a copy of the project, such a path leads out of it.
    return hashes | {text: portable(text) for text in arguments(settings) if text[0] == "/"}


def plugin_files(settings: Any) -> tuple[Path, ...]:
    """Our own files that `settings` choose by name: noise families and built-in models."""
    files = []
    for key, value in entries(settings, skip=("args",)):
        if key in ("kind", "builtin") and isinstance(value, str):
            files.append(PACKAGE / "models" / ("noise" if key == "kind" else key) / f"{value}.py")
    return tuple(sorted({file for file in files if file.is_file()}))


def entries(settings: Any, key: str = "", skip: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Every value in a tree of settings, with the key that it stands under."""
    yield key, settings
    if isinstance(settings, dict):
        for name, value in settings.items():
            yield from entries(value, name, skip) if name not in skip else ()
    elif isinstance(settings, list):
        for value in settings:
            yield from entries(value, key, skip) if not isinstance(value, float) else ()


def texts(settings: Any, under: str) -> list[str]:
    """Each text at any depth below the key `under`, but for the settings of tables."""

    def within_value(value: Any) -> Iterator[str]:
        if isinstance(value, str) and value:
            yield value
        elif isinstance(value, list) or (isinstance(value, dict) and "file" not in value):
            for part in value.values() if isinstance(value, dict) else value:
                yield from within_value(part)

    parents = [value for _, value in entries(settings, skip=("args",)) if isinstance(value, dict)]
    return [text for parent in parents for text in within_value(parent.get(under))]


def arguments(settings: Any) -> list[str]:
    """The texts that the user's functions are given."""
    return texts(settings, "args")


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and ":" in value and value.rpartition(":")[2].isidentifier()


def code_files(settings: Any) -> set[Path]:
    found = entries(settings, skip=("source", "where"))
    return {file for _, value in found if is_reference(value) for file in reference_files(value)}


def data_files(settings: Any) -> list[str]:
    """Tables, what `depends` lists, and what a built-in model is pointed to."""
    names = texts(settings, "existing")
    for key, value in entries(settings, skip=("where",)):
        if key in ("file", "sbml") and isinstance(value, str):
            names.append(value)
        elif isinstance(value, dict) and isinstance(value.get("petab"), str):
            names += map(str, problem_files(Path(absolute(value["petab"]))))
        elif isinstance(value, dict) and value.get("builtin"):  # which only ever reads
            names += [text for text in arguments(value) if Path(absolute(text)).exists()]
    depends, writes = ([*map(absolute, texts(settings, key))] for key in ("depends", "writes"))
    files = [str(file) for name in [*names, *depends] for file in files_at(absolute(name))]
    # A listing tells an empty file from none, and shows a new file in a folder.
    for path in map(Path, depends):
        if not any(within(output, str(path)) for output in writes):
            pattern = path / "**" if path.is_dir() else path.parent / glob.escape(path.name)
            files.append(f"{pattern}{LISTING}")
    return sorted({file for file in files if not any(within(file, output) for output in writes)})


def files_at(name: str | Path) -> list[Path]:
    if not (path := Path(name)).is_dir():
        return [path]
    return [file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
