"""What a file holds, in a few characters, and which files are the user's own."""

import ast
import glob
import hashlib
import json
import os
import stat
import sys
import sysconfig
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from priorsmith.core.imports import PACKAGE

MAX_HASHED_BYTES = 10**9  # every start of the workflow reads these files
ABSENT = "absent"
LISTING = " (listing)"  # after a pattern: stands for the names that match it
Signature = tuple[int, ...] | str

_RUN_FOLDERS = {"results", "logs", "simulations", "__pycache__"}
_SYSTEM = ["/proc", "/sys", "/dev", "/etc", "/run", "/var/cache", "/usr/share"]
_SYSTEM += [f"{top}/{name}" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib64")]


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def absolute(name: str | os.PathLike[str]) -> str:
    """Links are kept, since pointing one elsewhere is an edit."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (a name such as "~x" is no error)
    if ".." in path.parts:
        path = Path(os.path.realpath(path.parent), path.name)
    return os.path.abspath(path)  # noqa: PTH100


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def signature(path: str) -> Signature:
    """Changes with every write, even one that is undone. Empty where there is no file."""
    if path.endswith(LISTING):
        return digest(_listing(path.removesuffix(LISTING)))
    with suppress(OSError, ValueError):
        found = Path(path).stat()
        if stat.S_ISREG(found.st_mode):
            return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino
    return ()


def fingerprint(path: str) -> str:
    """Equal for equal contents. In Python, comments, docstrings and layout do not count.

    An empty file counts as absent: such files are locks and signals, not data.
    """
    found = signature(path)
    if isinstance(found, str):
        return found
    return _fingerprint(path, found) if found and found[0] else ABSENT


def sha256(path: Path) -> str:
    if not path.is_file():
        return "missing"
    if (status := path.stat()).st_size > MAX_HASHED_BYTES:
        return f"{status.st_size} bytes, modified at {status.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def syntax_tree(path: str) -> ast.Module | None:
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(Path(path).read_bytes())
    return None


def is_library(path: str) -> bool:
    """Whether the file belongs to the system, Python, a released library or priorsmith."""
    if {"site-packages", "dist-packages", ".snakemake"} & set(path.split("/")):
        return True
    return any(within(path, folder) for folder in _library_folders(Path.cwd()))


@cache
def _library_folders(project: Path) -> list[str]:
    folders = [*_SYSTEM, str(PACKAGE), "~/.cache", sysconfig.get_path("stdlib")]
    prefixes = {sys.prefix, sys.base_prefix} - {"/usr/local"}  # where users install their own
    folders += [f"{prefix}/{name}" for prefix in prefixes for name in ("bin", "lib", "share")]
    return [
        folder
        for folder in map(absolute, folders)
        if not within(str(project), folder) and Path(folder) != project / "lib"
    ]


@lru_cache(maxsize=10_000)
def _fingerprint(path: str, _: Signature) -> str:
    if path.endswith(".py") and (tree := syntax_tree(path)):
        with suppress(RecursionError):
            return digest(_meaning(tree, docstrings="__doc__" in ast.dump(tree)))
    try:
        return sha256(Path(path))
    except OSError:
        return "unreadable"


def _meaning(node: Any, docstrings: bool) -> Any:
    """Empty fields are left out, because each version of Python adds some."""
    if isinstance(node, list):
        return [_meaning(part, docstrings) for part in node if docstrings or not is_prose(part)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {key: _meaning(part, docstrings) for key, part in ast.iter_fields(node)}
    return [type(node).__name__, {k: v for k, v in fields.items() if v not in ([], "None")}]


def is_prose(node: Any) -> bool:
    """A docstring, or any other text that stands alone."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _listing(pattern: str) -> list[str]:
    # The folder's own name may hold brackets, which are no pattern.
    folder = next(parent for parent in Path(pattern).parents if parent.is_dir())
    rest = str(Path(pattern).relative_to(folder))
    names = glob.glob(rest, root_dir=folder, recursive=True)  # noqa: PTH207
    ignored = _RUN_FOLDERS if folder == Path.cwd() else {"__pycache__"}
    return sorted(name for name in names if not ignored & set(name.split("/")))
