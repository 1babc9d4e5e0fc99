"""Reads a study file as YAML 1.2, and more strictly than Snakemake does."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml

from priorsmith.core.errors import InputError, require_within
from priorsmith.core.text import read_text
from priorsmith.settings.base import Unquoted

MAX_BYTES = 5_000_000
MAX_VALUES = 1_000_000

# The core schema of YAML 1.2, with `_` allowed between digits. PyYAML's own is that of 1.1,
# where NO is false, 010 is eight and 1e-3 is text.
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_FLOAT = rf"[-+]?(?:\.{_DIGITS}|{_DIGITS}(?:\.(?:{_DIGITS})?)?)(?:[eE][-+]?[0-9]+)?"
_SCALARS: list[tuple[str, Callable[[str], Any]]] = [
    ("~|null|Null|NULL|", lambda _: None),
    ("true|True|TRUE|false|False|FALSE", lambda text: text.lower() == "true"),
    (rf"[-+]?{_DIGITS}", int),
    ("0o[0-7]+|0x[0-9a-fA-F]+", lambda text: int(text, 0)),
    (_FLOAT, float),
    (r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
    (rf"{_FLOAT}\s*[/,]\s*{_FLOAT}", Unquoted),
]


def unquoted(value: Any) -> Any:
    """What text means without quotes, throughout a tree. `--config` leaves values as text."""
    if isinstance(value, dict):
        return {key: unquoted(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [unquoted(entry) for entry in value]
    if isinstance(value, str):
        return next((read(value) for form, read in _SCALARS if re.fullmatch(form, value)), value)
    return value


class _Loader(yaml.SafeLoader):
    """Keys stay text, and no key may repeat."""

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        plain = kind is yaml.ScalarNode and implicit[0] and value != "<<"
        return "!unquoted" if plain else super().resolve(kind, value, implicit)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise InputError(
                    f"the key '{name}' stands twice, on lines {lines[name]} and {line}"
                )
            if node.flow_style and name[:1].isdigit() and value.value == "":
                raise InputError(
                    f"line {line}: ',{name}' looks like a decimal comma; write a point"
                )
            lines[name] = line
        return node

    def compose_sequence_node(self, anchor: Any) -> yaml.SequenceNode:
        """`[0,5, 1,5]` would be read as four numbers."""
        node = super().compose_sequence_node(anchor)
        pairs = list(zip(node.value, node.value[1:], strict=False))
        touching = [(a, b) for a, b in pairs if b.start_mark.index - a.end_mark.index == 1]
        for a, b in touching if len(touching) < len(pairs) else []:
            if re.fullmatch(r"[-+]?\d+,\d+", typed := f"{a.value},{b.value}"):
                raise InputError(
                    f"line {a.start_mark.line + 1}: '{typed}' is ambiguous; "
                    "write decimals with a point, and a space after each comma"
                )
        return node


_Loader.add_constructor("!unquoted", lambda _, node: unquoted(node.value))


def read_yaml(path: str | Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    try:
        content = yaml.load(text, _Loader)
        _require_small(content)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "its end"
        hint = " (the file has non-breaking spaces)" if "\xa0" in text else ""
        raise InputError(f"{path} is not valid YAML at {line}: {error.problem}{hint}") from error
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys and values, starting with `studies:`")
    return content


def switch_words(path: str | Path) -> list[tuple[int, str]]:
    """Each bare `no` or `off` that is an argument, by line. In YAML 1.1 it meant false."""
    pending, found = [(yaml.compose(read_text(path, MAX_BYTES), _Loader), False)], set()
    while pending:
        node, in_args = pending.pop()
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                pending.append((value, key.value == "args" or (in_args and key.value != "where")))
        elif node and in_args and node.tag == "!unquoted" and node.value.lower() in ("no", "off"):
            found.add((node.start_mark.line + 1, node.value))
    return sorted(found)


def _require_small(content: Any) -> None:
    """Aliases can make a short file stand for a huge, or endless, tree."""
    pending, count = [content], 0
    while pending:
        entry = pending.pop()
        if isinstance(entry, dict | list):
            count += len(entry)
            require_within(count, MAX_VALUES, "values", "Put long lists in data files.")
            pending.extend(entry.values() if isinstance(entry, dict) else entry)


def merged(layers: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Later layers replace earlier ones key by key, as in Snakemake."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged([result[key], value]) if both else value
    return result
