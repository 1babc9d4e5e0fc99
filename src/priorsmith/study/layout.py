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
    separator = _separator([line for _, line in content[-SAMPLED_LINES:]])
    rows = _split(content, separator)
    start = _first_data_row(rows, wanted)
    above = [
        (n, _COMMENT.sub("", line, 1) if _COMMENT.match(line) else line)
        for n, line in lines
        if n < rows[start].line
    ]
    width = max(len(row.cells) for row in rows[start : start + SAMPLED_LINES])
    return Layout(separator, _header(_split(above, separator), width, wanted), rows[start:])


def _separator(lines: list[str]) -> str:
    for separator in "\t;":
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return max(",", " ", key=lambda separator: _numeric_lines(lines, separator))


def _numeric_lines(lines: list[str], separator: str) -> float:
    """How many of the lines' cells are numbers, each line counting one in all."""
    rows = _split(enumerate(lines), separator)
    return sum(sum(map(is_numeric, row.cells)) / len(row.cells) for row in rows)


def _split(lines: Iterable[tuple[int, str]], separator: str) -> list[Row]:
    rows = []
    for number, line in lines:
        if '"' in line:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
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
    if usual and _has_names(rows[start], wanted):
        return start + 1
    # Below a header every row is data: a mistyped first row must be refused, not dropped.
    while (
        start > 0
        and not _has_names(rows[start - 1], wanted)
        and _is_damaged(rows[start - 1], rows[start])
    ):
        start -= 1
    return start


def _is_damaged(row: Row, good: Row) -> bool:
    words = _text_columns(row) - _text_columns(good)
    if len(row.cells) > len(good.cells) or not words:
        return not words
    begins_as_number = [re.match(r"[-+<>~]?\.?\d", cell) is not None for cell in row.cells]
    return (
        len(row.cells) == len(good.cells)
        and begins_as_number[0]
        and all(begins_as_number[i] or is_numeric(row.cells[0]) for i in words)
    )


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
