"""The files that people read: CSV tables and JSON summaries."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.settings.base import read_number
from priorsmith.storage.atomic import atomic_write

FORMAT_VERSION = 1


def write_table(path: str | Path, columns: Any) -> None:
    """Write a DataFrame, or a mapping of columns. None and NaN are empty cells."""
    names = list(columns)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, names))
    writer.writerows(zip(*(_cells(columns[name]) for name in names), strict=True))
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def write_json(path: str | Path, content: Mapping[str, Any]) -> None:
    """Strict JSON, in which a number that is not finite is null."""
    text = json.dumps(_plain({**content, "format": FORMAT_VERSION}), indent=2, ensure_ascii=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def _cells(column: Any) -> Iterable[Any]:
    return map(_cell, column.tolist() if hasattr(column, "tolist") else column)


def _cell(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    # A spreadsheet would run such text as a formula; the apostrophe keeps it text.
    if (
        isinstance(value, str)
        and value.startswith(("=", "+", "-", "@"))
        and read_number(value) is value
    ):
        return f"'{value}"
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
