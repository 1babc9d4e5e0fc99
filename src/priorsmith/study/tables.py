"""A user's file as arrays: the chosen rows and columns, or a refusal that names the cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, under
from priorsmith.core.text import existing_file, read_text
from priorsmith.settings.data import DataFile, SamplesFile, TableFile
from priorsmith.study.tabular.cells import is_word
from priorsmith.study.tabular.layout import Request, find_layout
from priorsmith.study.tabular.records import NO_SEPARATOR, text_records
from priorsmith.study.tabular.selection import row_range, select_rows
from priorsmith.study.tabular.separator import text_layout
from priorsmith.study.tabular.table import MAX_VALUES, Table

MAX_TEXT_BYTES = 100_000_000
MAX_ARRAY_BYTES = 500_000_000


def read_observation(given: list[Any] | DataFile) -> Array:
    """With NaN for each missing datum. Lists and `.npy` arrays keep their shape."""
    if not isinstance(given, DataFile):
        return np.array(given, dtype=float)
    if is_array(given):
        return _read_array(given, missing_data=True)
    with open_data(given) as (table, columns):
        values = table.matrix(columns, missing_data=True)
        if np.isnan(values).all():
            raise table.refusal(0, columns[0], "is empty, as are all below it")
        return _flattened(values)


def read_numbers(source: DataFile) -> Array:
    """The chosen column (n,). With none chosen, one row or column (n,), or else all of them."""
    if is_array(source):
        return _flattened(_read_array(source))
    with open_data(source) as (table, columns):
        return _flattened(table.matrix(columns))


def read_argument(source: DataFile) -> Array:
    """As `read_numbers`, but a column of text is an array of str."""
    if is_array(source):
        return _flattened(_read_array(source, text=True))
    with open_data(source) as (table, columns):
        column = columns[0]
        if len(columns) > 1 or not (source.text or _is_text(table, column, source)):
            return _flattened(table.matrix(columns))
        labels = table.text(column)
        for row in np.flatnonzero(labels == "")[:1]:
            cell = table.body.row(row).cell(column)
            cause = f"holds '{cell}', a missing value. If it is a label, say `missing: []`"
            raise table.refusal(int(row), column, cause if cell else "is empty")
        return labels


def read_matrix(source: TableFile) -> Array:
    """A channel (inputs, outputs)."""
    if is_array(source):
        return _read_array(source)
    with open_channel(source) as table:
        return table.matrix(table.data_columns())


def read_samples(source: SamplesFile) -> tuple[Array, Array]:
    """Inputs (n,) as text, "" if missing, and responses (n, m), NaN where empty."""
    with open_table(source, [source.input, *source.outputs]) as table:
        column = table.index(source.input)
        labels = any(
            is_word(cell) or cell.casefold() == "none" for cell in table.body.cells(column)
        )
        if labels or not table.has_numbers(column) or "-" in table.body.cells(column):
            inputs = table.text(column)
        else:  # so that 1, 1.0 and 1,0 are one input
            numbers = table.numbers(column, allow_empty=True)
            inputs = np.array(["" if np.isnan(value) else f"{value:.15g}" for value in numbers])
        responses = [table.numbers(table.index(name), allow_empty=True) for name in source.outputs]
    return inputs, np.column_stack(responses)


def read_weighted(source: TableFile, names: list[str]) -> tuple[Array, Array]:
    """Samples (n, d) of the columns `names`, and weights that add up to one."""
    with open_table(source, names) as table:
        points = np.column_stack([table.numbers(table.index(name)) for name in names])
        column = [i for i, name in enumerate(table.header) if name.casefold() == "weight"]
        weights = table.numbers(column[0]) if column else np.ones(len(points))
        if weights.min() < 0 or not weights.any():
            raise InputError("weights must not be negative, nor all zero")
    return points, weights / weights.sum()


def is_array(source: TableFile) -> bool:
    return Path(source.file).suffix.lower() == ".npy"


@contextmanager
def open_data(source: DataFile) -> Iterator[tuple[Table, range]]:
    """The table, and the columns that `source` asks for."""
    given = source.column
    names, width = ([given], 1) if isinstance(given, str) else ([], given or 1)
    with open_table(source, names, width) as table:
        if given is None:
            yield table, table.data_columns()
        else:
            yield table, range(column := table.index(given), column + 1)


@contextmanager
def open_channel(source: TableFile) -> Iterator[Table]:
    with open_table(source, width=2, channel=True) as table:
        yield table


@contextmanager
def open_table(
    source: TableFile, names: Sequence[str] = (), width: int = 1, channel: bool = False
) -> Iterator[Table]:
    """The rows that `source` keeps. Any refusal inside the block names the file."""
    file, request = _located(source), Request([*names, *source.where], width, channel)
    suffix = file.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"'{source.file}' cannot be read: save it as .xlsx, or as CSV in UTF-8")
    text = None if suffix in (".xlsx", ".xlsm") else read_text(file, MAX_TEXT_BYTES)
    with under(f"'{source.file}'"):
        table = (
            _workbook_table(file, source, request)
            if text is None
            else _text_table(text, source, request)
        )
        del text
        select_rows(table, source)
        yield table


def _text_table(text: str, source: TableFile, request: Request) -> Table:
    layout = text_layout(text, source, request)
    return Table(text_records(text, layout.separator, source), layout, source)


def _workbook_table(file: Path, source: TableFile, request: Request) -> Table:
    from priorsmith.study.tabular.workbook import sheet_records  # openpyxl is slow to import

    records = sheet_records(file, source)
    return Table(records, find_layout(records, NO_SEPARATOR, source, request), source)


def _is_text(table: Table, column: int, source: DataFile) -> bool:
    if source.text is False:
        return False
    if not table.has_numbers(column):
        return True
    for row, cell in enumerate(table.body.cells(column)):
        if is_word(cell):
            cause = f"holds '{cell[:40]}' among numbers. If they are all labels, say `text: true`"
            raise table.refusal(row, column, cause)
    return False


def _flattened(values: Array) -> Array:
    return values.ravel() if values.ndim == 2 and 1 in values.shape else values


def _located(source: TableFile) -> Path:
    try:
        return existing_file(source.file)
    except InputError as error:
        published = f". It is published at: {source.source}" if source.source else ""
        raise InputError(f"{error}{published}") from error


def _read_array(source: TableFile, missing_data: bool = False, text: bool = False) -> Array:
    file = existing_file(_located(source), MAX_ARRAY_BYTES)
    with under(f"'{source.file}'"):
        try:
            array = np.load(file, mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise InputError("it is not a .npy array of numbers") from error
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" + "U" * text:
            found = getattr(array, "dtype", "several arrays")
            raise InputError(f"it must hold one array of real numbers, not {found}")
        require_within(array.size, MAX_VALUES, "numbers")
        if source.where or not array.size:
            raise InputError("it has no headers for `where`" if array.size else "it is empty")
        array = np.atleast_1d(array)
        array = _array_column(array[row_range(source, len(array))], getattr(source, "column", None))
        if array.dtype.kind == "U":
            return np.array(array)
        values = np.array(array, dtype=float)
        for place in np.argwhere(np.isinf(values) if missing_data else ~np.isfinite(values))[:1]:
            raise InputError(f"entry {', '.join(map(str, place + 1))} is not a finite number")
        return values


def _array_column(array: Array, column: int | str | None) -> Array:
    if column is None:
        return array
    matrix = array.reshape(len(array), -1)
    if array.ndim > 2 or not (isinstance(column, int) and column <= matrix.shape[1]):
        raise InputError(f"an array of shape {array.shape} has no column '{column}'")
    return matrix[:, column - 1]
