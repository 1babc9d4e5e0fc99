"""The file that lists a PEtab problem's tables. Reading it needs no numerical library."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from priorsmith.core.errors import InputError


def read_problem_file(path: Path) -> dict[str, Any]:
    """Its content, once every file that it lists is known to be there."""
    if not path.is_file():
        raise InputError(f"there is no file '{path}'")
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"'{path}' is not valid YAML: {error}") from error
    if not isinstance(content, dict) or "format_version" not in content:
        raise InputError(f"'{path}' is no PEtab problem: it has no `format_version`")
    for problem in content.get("problems") or ():
        if isinstance(problem, dict):
            problem.pop("visualization_files", None)  # they are not used
    for name in _listed(content):
        if not (path.parent / name).is_file():
            raise InputError(f"'{path}' lists '{name}', but there is no such file beside it")
    return content


def problem_files(path: Path) -> list[Path]:
    """The file itself, and those that it lists if it can be read."""
    try:
        return [path, *(path.parent / name for name in _listed(read_problem_file(path)))]
    except InputError:
        return [path]


def _listed(content: Any, key: str = "") -> Iterator[str]:
    if isinstance(content, dict):
        for name, value in content.items():
            yield from _listed(value, str(name))
    elif isinstance(content, list):
        for value in content:
            yield from _listed(value, key)
    elif isinstance(content, str) and key.endswith(("_file", "_files", "location")):
        yield content
