"""What was read from each file that a study names, for `priorsmith check` to show."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import under
from priorsmith.settings.base import Settings
from priorsmith.settings.data import DataFile, SamplesFile, TableFile, names_file
from priorsmith.study import tables
from priorsmith.study.tabular.table import Table

SHOWN_NAMES = 8


def previews(settings: Any, key: str = "") -> Iterator[str]:
    """Two lines for each file: its header, then the count and the first and last values."""
    if isinstance(settings, TableFile) or names_file(settings):
        argument = isinstance(settings, dict)
        with under(key):
            origin, values = _preview(DataFile.read(settings) if argument else settings, argument)
        yield f"{key}: {origin}"
        yield f"  {values}"
    elif isinstance(settings, Settings | dict):
        problem = getattr(getattr(settings, "model", None), "petab", None)
        for name, entry in dict(settings).items():
            if problem and getattr(entry, "file", None) == problem:  # which is no table
                continue
            yield from previews(entry, f"{key}.{name}".lstrip("."))
    elif isinstance(settings, list):
        for entry in settings:
            yield from previews(entry, key)


def _preview(source: TableFile, argument: bool) -> tuple[str, str]:
    if isinstance(source, SamplesFile):
        inputs, responses = tables.read_samples(source)
        values = f"inputs, {_summary(inputs)}; responses, {_summary(responses)}"
        opened: Any = tables.open_table(source, [source.input, *source.outputs])
    elif isinstance(source, DataFile):
        values = _summary((tables.read_argument if argument else tables.read_observation)(source))
        opened = tables.open_data(source)
    else:
        values, opened = _summary(tables.read_matrix(source)), tables.open_channel(source)
    if tables.is_array(source):
        return source.file, values
    with opened as table:
        column = getattr(source, "column", None)
        chosen = "" if column is None else f", column {column!r}"
        return (
            f"{source.file}{chosen}, {_place(table[0] if isinstance(table, tuple) else table)}",
            values,
        )


def _place(table: Table) -> str:
    first, last = table.body.row(0).line, table.body.row(len(table.body) - 1).line
    lines = f"lines {first} to {last}" if first < last else f"line {first}"
    if not table.layout.header:
        return f"{lines}, with no header"
    names = [*table.header[:SHOWN_NAMES], *["…"] * (len(table.header) > SHOWN_NAMES)]
    return f"{lines}, under the header of line {table.layout.header.line}: {' | '.join(names)}"


def _summary(values: Array) -> str:
    text = values.dtype.kind == "U"
    gaps = int((values == "").sum() if text else np.isnan(values).sum())
    flat = values.ravel()
    ends = flat.tolist() if len(flat) <= 5 else [*flat[:3].tolist(), None, *flat[-2:].tolist()]
    shown = ["…" if x is None else repr(x) if text else f"{x:.10g}" for x in ends]
    count = f"{' × '.join(map(str, values.shape))} {'labels' if text else 'numbers'}"
    return f"{count}{f' ({gaps} missing)' * bool(gaps)}: {', '.join(shown)}"
