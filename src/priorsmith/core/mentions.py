"""The files that a command or a script names: all that can be known of what a program reads."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from priorsmith.core.contents import Signature, absolute, is_library, is_prose, signature
from priorsmith.core.contents import syntax_tree as parse
from priorsmith.core.imports import imported_names, reference_files

MAX_SCRIPT_BYTES = 200_000
# These open their files through Python, where they are seen.
_TRANSPARENT = {"", "numpy", "scipy", "pandas", "matplotlib", "yaml", "tqdm", "priorsmith"}
_WORD = re.compile(r"[\w./~+@-]*[^\W\d][\w./~+@-]*")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_COMMENT = re.compile(r"^\s*#(?!!).*", re.MULTILINE)


def named_by(texts: Iterable[str], folder: str) -> set[str]:
    """Files named in `texts`, or in the scripts and small text files among them, and so on."""
    found: set[str] = set()
    pending = [(word, folder) for text in texts for word in _words(text)]
    while pending:
        word, base = pending.pop()
        path = absolute(Path(base, word) if word[0] != "~" else word)
        if path in found or not signature(path) or is_library(path):
            continue
        found.add(path)
        bases = {folder, str(Path(path).parent)}
        pending += [(word, base) for word in _names_in(path, signature(path)) for base in bases]
    return found


def literals(source: str) -> set[str]:
    """The texts in a Python module, less its docstrings and what it runs only as a script."""
    return set(_literals(parse(source), as_script=False))


def imports_opaque_library(source: str) -> bool:
    """Whether a library that this module imports may read files from compiled code."""
    tops = {name.partition(".")[0] for name in imported_names(Path(source))}
    return any(
        not list(Path(source).parent.glob(f"{top}.py")) and not Path(source).with_name(top).is_dir()
        for top in tops - _TRANSPARENT - sys.stdlib_module_names
    )


@lru_cache(maxsize=1000)
def _names_in(path: str, found: Signature) -> set[str]:
    if path.endswith(".py"):
        texts = _literals(parse(path), as_script=True)
        return {*map(str, reference_files(f"{path}:")), *(w for t in texts for w in _words(t))}
    try:
        text = Path(path).read_text("utf-8") if int(found[0]) <= MAX_SCRIPT_BYTES else ""
    except (OSError, UnicodeDecodeError):
        return set()
    return set() if "\0" in text else _words(_COMMENT.sub("", text)) - {text}


def _words(text: str) -> set[str]:
    words = {text, *_WORD.findall(text), *map("".join, _QUOTED.findall(text))}
    # The last part alone, for "$HERE/table.dat"; a module's file, for `python -m solver`.
    words |= {word.lstrip("/") for word in words}
    words |= {f"{name.replace('.', '/')}.py" for name in re.findall(r"-m +([\w.]+)", text)}
    return {word for word in words if 0 < len(word) < 1000 and "\0" not in word}


def _literals(node: ast.AST | None, as_script: bool) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    if node and not is_prose(node) and (as_script or not main):
        for part in ast.iter_child_nodes(node):
            yield from _literals(part, as_script)
