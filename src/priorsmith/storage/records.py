"""Result dataclasses as `.npz` files: their arrays, and one JSON header with all the rest."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.storage.atomic import atomic_write

FORMAT_VERSION = 1
Record = TypeVar("Record")


def save(path: str | Path, record: Any) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT_VERSION, "value": _encode(record, arrays)}
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def load(path: str | Path, kind: type[Record]) -> Record:
    """The record as a `kind`. Classes come from its annotations, never from the file."""
    return _read(path, kind)


def load_if_any(paths: Sequence[str], kind: type[Record]) -> Record | None:
    """For an input that only some jobs of a rule have."""
    return load(paths[0], kind) if paths else None


def load_fields(path: str | Path) -> Any:
    """The record as plain dictionaries and arrays, whichever release wrote it."""
    return _read(path, Any)


def _read(path: str | Path, kind: Any) -> Any:
    with np.load(path, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"'{path}' has format {header['format']}: it needs a newer priorsmith")
        return _decode(header["value"], kind, arrays)


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError("an array of objects cannot be stored without pickling")
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {"record": type(value).__name__, "fields": _encode(fields, arrays)["fields"]}
    if isinstance(value, Mapping):
        return {"fields": {key: _encode(entry, arrays) for key, entry in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, list):
        return [_encode(entry, arrays) for entry in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, hint: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, list):
        return [_decode(entry, hint, arrays) for entry in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "tuple" in value:
        return tuple(_decode(value["tuple"], hint, arrays))
    kind = _named_class(hint, value.get("record"))
    hints = get_type_hints(kind) if kind else {}
    fields = {
        key: _decode(entry, hints.get(key, hint), arrays) for key, entry in value["fields"].items()
    }
    return kind(**fields) if kind else fields


def _named_class(hint: Any, name: str | None) -> Any:
    """The dataclass called `name` anywhere within an annotation such as `list[A] | None`."""
    if dataclasses.is_dataclass(hint):
        known = getattr(hint, "__name__", ""), getattr(hint, "former_name", "")
        return hint if name in known else None
    return next(filter(None, (_named_class(part, name) for part in get_args(hint))), None)
