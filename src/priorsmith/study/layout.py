"""Finds the table in a text file: its separator, its header and its rows of data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from priorsmith.core.errors import InputError

SAMPLED_LINES = 300
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+−]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?!N/A|DIV|VALUE|REF|NUM|NAME)|%|//)+")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """`header` is empty when the table has none. Rows may lack their last, empty cells."""

    separator: str
    header: list[str]
    rows: list[Row]


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def folded(name: str) -> str:
    """Headers are equal whatever their case and spacing."""
    return " ".join(name.split()).casefold()


def find_layout(text: str, wanted: Sequence[str] = ()) -> Layout:
    """Titles, comments and empty rows are passed over. `wanted` names help to find the header."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    content = [(number, line) for number, line in lines if not _COMMENT.match(line)]
    separator = _separator(content[-SAMPLED_LINES:])
    rows = _split(content, separator)
    start = _first_data_row(rows, wanted)
    if start == len(rows):
        raise InputError("it has a header but no data")
    above = [
        (n, _COMMENT.sub("", line, 1) if _COMMENT.match(line) else line)
        for n, line in lines
        if n < rows[start].line
    ]
    width = max(len(row.cells) for row in rows[start : start + SAMPLED_LINES])
    return Layout(separator, _header(_split(above, separator), width, wanted), rows[start:])


def _separator(lines: list[tuple[int, str]]) -> str:
    for separator in "\t;":
        if 2 * sum(separator in line for _, line in lines) > len(lines):
            return separator
    with_commas = [line.split() for _, line in lines if "," in line]
    # In "1 0,5" the comma is a decimal mark; in "1, 5" and "1 ng,5" it is not.
    spaced = sum(
        len(cells) > 1
        and all(is_numeric(cell) and "," not in (cell[0], cell[-1]) for cell in cells)
        for cells in with_commas
    )
    begin_as_data = sum(
        is_numeric(re.split(r"[\s,]", line.strip())[0]) or "," in line for _, line in lines
    )
    return "," if 2 * len(with_commas) > begin_as_data and 2 * spaced < len(with_commas) else " "


def _split(lines: Iterable[tuple[int, str]], separator: str) -> list[Row]:
    rows = []
    for number, line in lines:
        if '"' in line:
            cells = next(csv.reader([f"{line}\n"], delimiter=separator, skipinitialspace=True))
            if cells[-1].endswith("\n") and line.count('"') % 2:
                raise InputError(f"line {number} opens a quote that it does not close")
        else:
            cells = line.split(None if separator == " " else separator)
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows


def _text_columns(row: Row) -> frozenset[int]:
    return frozenset(
        i
        for i, cell in enumerate(row.cells)
        if not is_numeric(cell) and cell.casefold() not in MISSING
    )


def _first_data_row(rows: list[Row], wanted: Sequence[str]) -> int:
    """Data rows are those whose text stands in the usual columns, if in any."""
    sample = rows[:SAMPLED_LINES]
    numeric = [any(map(is_numeric, row.cells)) for row in sample]
    if not any(numeric):
        raise InputError("it holds no numbers")
    patterns = [_text_columns(row) for row in sample]
    counts = Counter(pattern for pattern, has in zip(patterns, numeric, strict=True) if has)
    usual = max(counts, key=lambda pattern: (counts[pattern], -len(pattern)))
    start = next(i for i, pattern in enumerate(patterns) if numeric[i] and pattern == usual)
    if _numbers_the_columns(rows[start]):
        return start + 1
    # Below a header every row is data: a mistyped first row must be refused, not dropped.
    if headers := [i for i in range(start + 1) if _has_names(rows[i], wanted)]:
        below = headers[-1] + 1
        return below + (below < start and _gives_units(rows[below], rows[start]))
    while start > 0 and _is_data(rows[start - 1], rows[start]):
        start -= 1
    return start


def _gives_units(row: Row, good: Row) -> bool:
    return len(_text_columns(row)) >= len(good.cells) and not any(
        re.search(r"^#|^\W*\d|\d[.,]\d", cell) for cell in row.cells if not cell.startswith("1/")
    )


def _is_data(row: Row, good: Row) -> bool:
    """Whether `row` is data like `good`, perhaps with a note or a slip, and no header or title."""
    words = [row.cells[i] for i in _text_columns(row) - _text_columns(good) if i < len(good.cells)]
    numbers = sum(map(is_numeric, row.cells))
    if not words:
        return numbers > 0
    slips = numbers >= len(words) or all(re.match(r"#|\W?\d|.*\d[.,]\d", word) for word in words)
    return slips and len(row.cells) == len(good.cells)


def _numbers_the_columns(row: Row) -> bool:
    """The header that pandas writes above an index and unnamed columns."""
    return row.cells == ["", *map(str, range(max(len(row.cells) - 1, 1)))]


def _has_names(row: Row, wanted: Sequence[str]) -> bool:
    return bool(wanted) and set(map(folded, wanted)) <= set(map(folded, row.cells))


def _header(above: list[Row], width: int, wanted: Sequence[str]) -> list[str]:
    """The nearest row above the data with the wanted names, or else of the data's width."""
    named = [row for row in above if _has_names(row, wanted)]
    fitting = [row for row in above if len(row.cells) == width]
    if not (candidates := named or fitting or (above if wanted else [])):
        return []
    cells = candidates[-1].cells
    labelled = len(cells) == width + 1 and cells[0].endswith(":")  # as NIST's "Data:  y  x"
    return cells[1:] if labelled else cells
