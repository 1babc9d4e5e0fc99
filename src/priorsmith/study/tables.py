"""A user's table as numbers: the chosen rows and columns, or a refusal that names the cell."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, require_within, unknown_name
from priorsmith.core.text import existing_file, read_text
from priorsmith.settings.base import read_number
from priorsmith.settings.data import DataFile, SamplesFile, TableFile
from priorsmith.study.layout import MISSING, Row, find_layout, folded, is_numeric

MAX_TEXT_BYTES = 100_000_000
MAX_ARRAY_BYTES = 500_000_000
MAX_ARRAY_VALUES = 100_000_000
_SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average"}
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Table:
    """The rows of a text file that `source` keeps. Columns are counted from 0."""

    def __init__(self, source: TableFile, text: str, wanted: Sequence[str] = ()) -> None:
        layout = find_layout(text, [*wanted, *source.where])
        self.header, self.rows, self.separator = layout.header, layout.rows, layout.separator
        self.width = max(len(row.cells) for row in self.rows)
        self._require_aligned()
        for name, value in source.where.items():
            self._keep(self.index(name), value)
            if not self.rows:
                raise InputError(f"no row has {name} = {value}")
        self.rows = self.rows[_row_range(source, len(self.rows))]
        if folded(self.rows[-1].cells[0]).rstrip(":") in _SUMMARY_ROWS:
            raise InputError(
                f"line {self.rows[-1].line} is a summary, not data: leave it out with `rows`"
            )

    def index(self, column: str | int) -> int:
        if isinstance(column, int) and str(column) not in self.header:
            if column > self.width:
                raise InputError(f"there is no column {column}: the table has {self.width}")
            return column - 1
        exact = [i for i, name in enumerate(self.header) if name == str(column)]
        matches = exact or [
            i for i, name in enumerate(self.header) if folded(name) == folded(str(column))
        ]
        if len(matches) > 1:
            raise InputError(
                f"{len(matches)} columns are named '{column}'; give the column's number"
            )
        if not self.header:
            raise InputError(
                f"there is no header, so no column '{column}'; give the column's number"
            )
        if not matches:
            raise InputError(unknown_name("column", column, self.header))
        return matches[0]

    def cells(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]

    def numbers(self, column: int, allow_empty: bool = False) -> Array:
        cells = self.cells(column)
        with suppress(ValueError):
            if np.isfinite(values := np.array(cells, dtype=float)).all():
                return values
        self._require_one_decimal_mark(cells)
        return np.array(
            [
                self._number(row, cell, column, allow_empty)
                for row, cell in zip(self.rows, cells, strict=True)
            ]
        )

    def matrix(self) -> Array:
        """All columns, less a first one of row labels."""
        unnamed_index = bool(self.header) and not self.header[0]
        labels = self.width > 1 and (unnamed_index or not any(map(is_numeric, self.cells(0))))
        return np.column_stack([self.numbers(column) for column in range(labels, self.width)])

    def _keep(self, column: int, value: Any) -> None:
        allowed = [read_number(entry) for entry in (value if isinstance(value, list) else [value])]
        if all(isinstance(entry, int | float) and not isinstance(entry, bool) for entry in allowed):
            kept: Any = np.isin(self.numbers(column, allow_empty=True), allowed)
        else:
            names = {folded(str(entry)) for entry in allowed}
            kept = [folded(cell) in names for cell in self.cells(column)]
        self.rows = [row for row, keep in zip(self.rows, kept, strict=True) if keep]

    def _number(self, row: Row, cell: str, column: int, allow_empty: bool) -> float:
        if allow_empty and cell.casefold() in MISSING:
            return np.nan
        with suppress(ValueError):
            if np.isfinite(value := float(cell.replace(",", ".").replace("−", "-"))):
                return value
        name = f"'{self.header[column]}'" if column < len(self.header) else column + 1
        found = f"holds '{cell[:40]}', not a finite number" if cell else "is empty"
        raise InputError(f"row {self.rows.index(row) + 1} (line {row.line}), column {name} {found}")

    def _require_aligned(self) -> None:
        widest = next(row for row in self.rows if len(row.cells) == self.width)
        if self.header and len(self.header) < self.width:
            raise InputError(
                f"line {widest.line} has {self.width} cells but the header has {len(self.header)}. "
                "If commas are decimal marks here, write points instead"
            )
        short = [row for row in self.rows if len(row.cells) < max(self.width, len(self.header))]
        if self.separator == " " and short:
            raise InputError(
                f"line {short[0].line} has too few cells, and spaces do not show which one is empty"
            )

    def _require_one_decimal_mark(self, cells: list[str]) -> None:
        commas = [cell for cell in cells if "," in cell and is_numeric(cell)]
        if commas and any("." in cell for cell in cells):
            raise InputError(
                f"'{commas[0]}' is ambiguous in a column that also has points: "
                "use one decimal mark, and no thousands separator"
            )
        if commas and self.separator != ";" and all(map(_GROUPED_THOUSANDS.fullmatch, commas)):
            raise InputError(
                f"'{commas[0]}' is ambiguous: "
                "write decimals with a point, and no thousands separator"
            )


def read_numbers(source: DataFile) -> Array:
    """The chosen column (n,). With none chosen, one row or column (n,), or else a matrix."""
    if source.column is None:
        values = read_matrix(source)
        return values.ravel() if 1 in values.shape else values
    if source.file.endswith(".npy"):
        values = read_matrix(source)
        if not (isinstance(source.column, int) and source.column <= values.shape[1]):
            raise InputError(
                f"'{source.file}' has columns 1 to {values.shape[1]}, not '{source.column}'"
            )
        return values[:, source.column - 1]
    with open_table(source, [source.column] if isinstance(source.column, str) else []) as table:
        return table.numbers(table.index(source.column))


def read_matrix(source: TableFile) -> Array:
    """(rows, columns)."""
    if source.file.endswith(".npy"):
        return _read_array(source)
    with open_table(source) as table:
        values = table.matrix()
    default_header = not table.header and min(values.shape) > 1 and values.shape[1] > 2
    return (
        values[1:] if default_header and (values[0] == np.arange(values.shape[1])).all() else values
    )


def read_samples(source: SamplesFile) -> tuple[Array, Array]:
    """Inputs (n,) as text, "" if missing, and responses (n, m), NaN where empty."""
    with open_table(source, [source.input, *source.outputs]) as table:
        column = table.index(source.input)
        inputs = [
            "" if cell.casefold() in MISSING - {"none"} else cell for cell in table.cells(column)
        ]
        if all(is_numeric(cell) for cell in inputs if cell):  # so that 1, 1.0 and 1,0 are one input
            inputs = [
                "" if np.isnan(value) else f"{value:.15g}" for value in table.numbers(column, True)
            ]
        responses = [table.numbers(table.index(name), allow_empty=True) for name in source.outputs]
    return np.array(inputs), np.column_stack(responses)


@contextmanager
def open_table(source: TableFile, wanted: Sequence[str] = ()) -> Iterator[Table]:
    """Any refusal inside the block names the file."""
    text = read_text(_located(source), MAX_TEXT_BYTES)
    try:
        yield Table(source, text, wanted)
    except InputError as error:
        raise InputError(f"'{source.file}': {error}") from error


def _located(source: TableFile) -> Path:
    try:
        return existing_file(source.file)
    except InputError as error:
        published = f". It is published at: {source.source}" if source.source else ""
        raise InputError(f"{error}{published}") from error


def _read_array(source: TableFile) -> Array:
    file = existing_file(_located(source), MAX_ARRAY_BYTES)
    try:
        array = np.load(file, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"'{source.file}' is not a .npy array of numbers") from error
    require_within(array.size, MAX_ARRAY_VALUES, f"numbers in '{source.file}'")
    if source.where or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"'{source.file}' must be a list or a matrix, and has no headers for `where`"
        )
    kept = np.array(array[_row_range(source, len(array))])
    return finite_array(kept, f"'{source.file}'").reshape(len(kept), -1)


def _row_range(source: TableFile, count: int) -> slice:
    first, last = source.rows or (1, count)
    if last > count:
        raise InputError(f"`rows` ends at {last}, but there are {count} rows of data")
    return slice(first - 1, last)
