"""Which source files a file depends on, found without running any of them."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# Parsing only the import statements is twenty times as fast as parsing whole files.
_STATEMENT = re.compile(
    r"(?:^|[;:])[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import[ \t]*(?:\([^)]*\)|(?:\\\n|[^\n;])+))",
    re.MULTILINE,
)
_DYNAMIC = re.compile(r"""import_module\(\s*["']([\w.]+)["']""")


@cache
def imported_names(file: Path) -> tuple[str, ...]:
    """Dotted names that may be modules; relative ones keep their leading dots."""
    source = file.read_text(encoding="utf-8-sig", errors="replace") if file.suffix == ".py" else ""
    names = _DYNAMIC.findall(source)
    for statement in _STATEMENT.findall(source):
        with suppress(SyntaxError):  # prose that merely begins with "import"
            node = ast.parse(statement).body[0]
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = "." * node.level + (f"{node.module}." if node.module else "")
                names += [base + alias.name for alias in node.names]
    return tuple(names)


def own_files(*starts: Path) -> set[Path]:
    """`starts`, and the files of priorsmith that they import."""
    return _closure(starts, (PACKAGE.parent,), only="priorsmith")


def reference_files(reference: str) -> set[Path]:
    """The user's files behind `file.py:name` or `package.module:name`."""
    location = reference.rpartition(":")[0]
    if location.endswith(".py"):
        file = Path(location).expanduser().resolve()
        return _closure([file] if file.is_file() else [], (file.parent,))
    files = _module_files(location, Path.cwd())
    if not files and (root := _installed_root(location.partition(".")[0])):
        return _closure(_module_files(location, root), (root,), only=location.partition(".")[0])
    return _closure(files, (Path.cwd(),))


def _closure(starts: Iterable[Path], roots: tuple[Path, ...], only: str | None = None) -> set[Path]:
    found: set[Path] = set()
    pending = list(starts)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending.extend(_direct_imports(file, roots, only))
    return found


@cache
def _direct_imports(file: Path, roots: tuple[Path, ...], only: str | None) -> frozenset[Path]:
    return frozenset(_imported_files(file, roots, only))


def _imported_files(file: Path, roots: tuple[Path, ...], only: str | None) -> Iterator[Path]:
    for name in imported_names(file):
        top = name.partition(".")[0]
        if not top:
            level = min(len(name) - len(name.lstrip(".")), len(file.parents))
            yield from _module_files(name.lstrip("."), file.parents[level - 1])
        elif only in (None, top):
            files = [found for root in roots for found in _module_files(name, root)]
            yield from files if files or only else _developed_files(name)


def _developed_files(name: str) -> tuple[Path, ...]:
    """A package that the user installed to work on, rather than a released library."""
    top = name.partition(".")[0]
    root = None if top == "priorsmith" or top in sys.stdlib_module_names else _installed_root(top)
    if root is None or {"site-packages", "dist-packages"} & set(root.parts):
        return ()
    return _module_files(name, root)


def _installed_root(top: str) -> Path | None:
    spec = find_spec(top) if top.isidentifier() else None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent
    return Path(spec.origin).parent if spec and spec.origin and spec.has_location else None


@cache
def _module_files(name: str, root: Path) -> tuple[Path, ...]:
    """Every file that importing `name` from `root` runs: the module and its parent packages."""
    parts = name.split(".")
    stems = [root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
    options = [
        file for stem in stems for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py")
    ]
    return tuple(file for file in options if file.is_file())
