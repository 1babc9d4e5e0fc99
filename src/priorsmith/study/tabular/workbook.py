"""The rows of one sheet of an Excel workbook, spelled as in a text file."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl

from priorsmith.core.errors import InputError, require_within, unknown_name
from priorsmith.settings.data import TableForm
from priorsmith.study.tabular.cells import folded
from priorsmith.study.tabular.records import NO_SEPARATOR, Record, comment_marker, marked

MAX_UNPACKED_BYTES = 100_000_000


def sheet_records(file: Path, form: TableForm) -> list[Record]:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        require_within(size, MAX_UNPACKED_BYTES, "bytes, unpacked,", "Save the sheet as CSV.")
        with (
            warnings.catch_warnings(action="ignore"),  # of styles that openpyxl does not know
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as results,
            closing(openpyxl.load_workbook(file, read_only=True)) as formulas,
        ):
            name = _chosen_sheet(formulas, form.sheet)
            return list(_records(results[name], formulas[name], form))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"it is not an .xlsx workbook ({error})") from error


def _chosen_sheet(book: Any, given: int | str | None) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if given is None:
        filled = [
            name for name in names if any(set(row) - {None} for row in _rows(book[name], True))
        ]
        if len(filled) > 1:
            raise InputError(f"it has the sheets {', '.join(filled)}: name one with `sheet`")
        return (filled or names)[0]
    if isinstance(given, int) and given <= len(names):
        return names[given - 1]
    for name in names:
        if folded(name) == folded(str(given)):
            return name
    raise InputError(unknown_name("sheet", given, names))


def _rows(sheet: Any, values_only: bool) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state them wrongly, and rows would be lost
    return sheet.iter_rows(values_only=values_only)


def _records(results: Any, formulas: Any, form: TableForm) -> Iterator[Record]:
    rows = zip(_rows(results, False), _rows(formulas, True), strict=True)
    for line, (row, typed) in enumerate(rows, 1):
        if line in (form.skip or ()):
            continue
        cells = list(map(_spelled, row, typed))
        if marker := comment_marker(cells[0] if cells else "", form):
            comment = Record(line, [cells[0][len(marker) :], *cells[1:]], marker)
            yield marked(comment, form, NO_SEPARATOR)
        else:
            yield Record(line, cells if any(cells) else [])


def _spelled(cell: Any, typed: Any) -> str:
    value = cell.value
    if value is None:
        # A formula that no spreadsheet has computed yet must not pass for a missing datum.
        uncomputed = typed is not None and cell.data_type == "n"
        return str(typed) if uncomputed else ""
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return " ".join(str(value).split())
