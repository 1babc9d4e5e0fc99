"""The files that a command or a script names: all that can be known of what a program reads."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from priorsmith.core.contents import Signature, absolute, is_library, is_prose, signature
from priorsmith.core.contents import syntax_tree as parse
from priorsmith.core.imports import imported_names, reference_files

MAX_SCRIPT_BYTES = 200_000
MAX_PROGRAM_BYTES = 20_000_000
_MAX_FOLDERS = 20
_PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # Linux and macOS
# A program names these for debuggers, and reads none.
_COMPILED = {
    ".c",
    ".cc",
    ".cpp",
    ".h",
    ".hpp",
    ".f",
    ".f90",
    ".rs",
    ".pyx",
    ".o",
}
_FILE_NAME = re.compile(rb"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}(?=\0)")
# These open their files through Python, where they are seen.
_TRANSPARENT = {"", "numpy", "scipy", "pandas", "matplotlib", "yaml", "tqdm", "priorsmith"}
_WORD = re.compile(r"[\w./~+@-]*[^\W\d][\w./~+@-]*")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_COMMENT = re.compile(r"^\s*#(?!!).*", re.MULTILINE)


def named_by(texts: Iterable[str], folder: str) -> set[str]:
    """Files named in `texts`, or in the scripts and small text files among them, and so on."""
    found: set[str] = set()
    pending = _in_folders({word for text in texts for word in _words(text)}, {folder})
    while pending:
        word, base = pending.pop()
        path = absolute(Path(base, word) if word[0] != "~" else word)
        if path in found or not signature(path) or is_library(path):
            continue
        found.add(path)
        bases = frozenset({absolute(folder), str(Path(path).parent)})
        pending += _named_in(path, signature(path), bases)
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


def _in_folders(words: set[str], folders: Iterable[str]) -> list[tuple[str, str]]:
    """Each word with each folder that it may lie in: a command may `cd` to one that it names."""
    places = [os.path.join(folder, word) for folder in folders for word in words]  # noqa: PTH118
    named = sorted(filter(os.path.isdir, places))[:_MAX_FOLDERS]
    return [(word, folder) for folder in [*folders, *named] for word in words]


@lru_cache(maxsize=1000)
def _named_in(path: str, _: Signature, folders: frozenset[str]) -> list[tuple[str, str]]:
    pairs = _in_folders(_words_in(path, folders), folders)
    return [(word, folder) for word, folder in pairs if signature(absolute(Path(folder, word)))]


def _words_in(path: str, folders: Iterable[str]) -> set[str]:
    if path.endswith(".py"):
        texts = _literals(parse(path), as_script=True)
        return {*map(str, reference_files(f"{path}:")), *(w for t in texts for w in _words(t))}
    with suppress(OSError, UnicodeDecodeError), Path(path).open("rb") as file:
        content = file.read(MAX_SCRIPT_BYTES + 1)
        if content.startswith(_PROGRAM_MARKS):
            return _words_in_program(content + file.read(MAX_PROGRAM_BYTES), folders)
        if len(content) <= MAX_SCRIPT_BYTES and b"\0" not in content:
            return _words(_COMMENT.sub("", content.decode()))
    return set()


def _words_in_program(content: bytes, folders: Iterable[str]) -> set[str]:
    """Fortran's texts run into each other, so the names of nearby files are looked for too."""
    words = {word.decode() for word in _FILE_NAME.findall(content)}
    nearby = [file.name for folder in folders for file in Path(folder).glob("?*.??*")]
    words.update(name for name in nearby[:1000] if os.fsencode(name) in content)
    return {word for word in words if Path(word).suffix.lower() not in _COMPILED}


def _words(text: str) -> set[str]:
    words = {text, *_WORD.findall(text), *map("".join, _QUOTED.findall(text))}
    # The last part alone, for "$HERE/table.dat"; a module's file, for `python -m solver`.
    words |= {word.lstrip("/") for word in words}
    words |= {f"{name.replace('.', '/')}.py" for name in re.findall(r"-m +([\w.]+)", text)}
    return {
        word for word in words if "\n" not in word and 0 < len(word) < 1000 and "\0" not in word
    }


def _literals(node: ast.AST | None, as_script: bool) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    if node and not is_prose(node) and (as_script or not main):
        for part in ast.iter_child_nodes(node):
            yield from _literals(part, as_script)
