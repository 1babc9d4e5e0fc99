"""The lines of a text file, or the rows of a sheet, as cells."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from priorsmith.core.errors import InputError
from priorsmith.settings.data import TableForm
from priorsmith.study.tabular.cells import fills_a_number, is_numeric

NO_SEPARATOR = "\x1f"
_PIECE = 2**18
_MARKER = re.compile(r"\s*(?:#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|SPILL!)|%|//)+ *")


class Record(NamedTuple):
    """A comment has a `marker`, and its cells are those that follow it. A blank line has none."""

    line: int
    cells: list[str]
    marker: str = ""

    @property
    def width(self) -> int:
        """Up to the last cell that holds anything."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def __str__(self) -> str:
        shown = ", ".join(self.cells[: min(self.width, 6)])
        return f"line {self.line} ({shown[:60]}{', …' * (self.width > 6)})"


def numbered_lines(text: str, form: TableForm) -> Iterator[tuple[int, str]]:
    """In pieces, since a list of all lines would take many times the file's size."""
    start, number, skipped = 0, 0, set(form.skip or ())
    while start < len(text):
        end = text.find("\n", start + _PIECE) % (len(text) + 1)
        for line in text[start:end].split("\n"):
            number += 1
            if number not in skipped:
                yield number, line
        start = end + 1


def comment_marker(line: str, form: TableForm) -> str:
    match = None if form.comments is False else _MARKER.match(line)
    return match[0] if match else ""


def text_records(text: str, separator: str, form: TableForm) -> Iterator[Record]:
    lines = numbered_lines(text, form)
    for number, line in lines:
        if line[:1].isalnum() and '"' not in line:
            yield Record(number, split(line, separator))
        elif marker := comment_marker(line, form):
            yield marked(
                Record(number, split(line[len(marker) :], separator), marker), form, separator
            )
        elif _is_rule(line, separator):
            yield Record(number, [], line)
        else:
            if '"' in line:
                line = _with_continuation(number, line, lines, separator)
            yield Record(number, split(line, separator) if line.strip() else [])


def marked(comment: Record, form: TableForm, separator: str) -> Record:
    """`#1` before numbers is a row's label, and no comment."""
    first, *rest = comment.cells or [""]
    like_data = rest and (separator != " " or 2 * sum(map(fills_a_number, rest)) >= len(rest))
    if form.comments is None and comment.marker.lstrip() == "#" and first.isdigit() and like_data:
        return Record(comment.line, [f"#{first}", *rest])
    return comment


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        return [cell.strip() for cell in _quoted_cells(line, separator)]
    if separator == " ":  # not at no-break spaces, which group thousands
        cells = line.split() if line.isascii() else re.findall(r"[^ \t]+", line.strip())
        return cells[: cells.index("#")] if "#" in cells[1:] and cells[0] != "#" else cells
    return [cell.strip() for cell in line.split(separator)]


def _is_rule(line: str, separator: str) -> bool:
    """Dashes under a header. In a single column, `---` may stand for a datum."""
    ruled = separator != NO_SEPARATOR and ("---" in line or "===" in line)
    return ruled and not line.strip("-= \t,;|+:")


def _quoted_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip(" ")
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"a line with quotes cannot be split: {error}") from error


def _with_continuation(
    number: int, line: str, lines: Iterator[tuple[int, str]], separator: str
) -> str:
    """A quoted cell may run over several lines, but must not swallow a row of data."""
    while _quoted_cells(f"{line}\n", separator)[-1].endswith("\n"):
        _, following = next(lines, (0, None))
        swallowed = split((following or "").partition('"')[0], separator)
        if following is None or any(map(is_numeric, swallowed)):
            raise InputError(f"line {number} opens a quote that it does not close")
        line = f"{line} {following}"
    return line
