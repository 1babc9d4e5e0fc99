"""Finds what separates the cells of a text file, and with it the table's layout."""

import re
from collections.abc import Callable
from contextlib import suppress

from priorsmith.core.errors import InputError
from priorsmith.settings.data import TableForm
from priorsmith.study.tabular.cells import is_numeric
from priorsmith.study.tabular.layout import Layout, Request, find_layout
from priorsmith.study.tabular.records import (
    NO_SEPARATOR,
    comment_marker,
    numbered_lines,
    split,
    text_records,
)

SAMPLED_LINES = 1000
SAMPLED_CHARACTERS = 500_000
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"[-+−]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?")


def text_layout(text: str, form: TableForm, request: Request) -> Layout:
    def layout(separator: str) -> Layout:
        return find_layout(text_records(text, separator, form), separator, form, request)

    if form.separator:
        return layout(form.separator)
    if declared := re.match(r'"?sep=(.)"?[,;]*\n', text):  # a first line that Excel obeys
        return layout(declared[1])
    lines = _sample(text, form)
    if _heads_a_single_column(lines, request):
        return layout(NO_SEPARATOR)
    data = [line for line in lines if any(map(is_numeric, re.split(r'[\s,;|"]+', line)))]
    if not data:
        named = (mark for mark in "\t;|, " if any(request.is_in(split(x, mark)) for x in lines))
        return layout(next(named, ","))
    for separator in "\t;|":
        in_a_note = separator != "\t" and _numbers(data, ",") > _numbers(data, separator)
        if not in_a_note and _separates(separator, data, lines, request):
            return layout(separator)
    spaces = " " if _separates(" ", data, lines, request) else NO_SEPARATOR
    commas = [line for line in data if "," in _QUOTED.sub("", line)]
    if not _separates(",", data, lines, request):
        return layout(spaces)
    decimal = [line for line in commas if _has_decimal_commas(line)]
    if form.decimal == "." or not decimal or any(map(_has_parting_commas, commas)):
        return layout(",")
    cells = split(decimal[-1], " ")
    if form.decimal == "," or (len(cells) > 1 and all(map(is_numeric, cells))):
        return layout(spaces)
    return _comma_or_decimals(layout, spaces, lines, decimal[0], request)


def _sample(text: str, form: TableForm) -> list[str]:
    lines: list[str] = []
    size = 0
    for _, line in numbered_lines(text, form):
        labelled = form.comments is None and re.match(r"\s*#\d+[\s,;|]", line)
        if line.strip(" \t,;") and (labelled or not comment_marker(line, form)):
            lines.append(line)
            size += len(line)
            if len(lines) == SAMPLED_LINES or (size > SAMPLED_CHARACTERS and len(lines) > 4):
                break
    return lines


def _heads_a_single_column(lines: list[str], request: Request) -> bool:
    """Whether the wanted name stands alone on its line, and beside no other."""
    alone = any(request.is_in(split(line, NO_SEPARATOR)) for line in lines)
    return alone and not any(
        line.rstrip().endswith((",", ";"))
        or any(len(cells := split(line, mark)) > 1 and request.is_in(cells) for mark in "\t;|, ")
        for line in lines
    )


def _separates(separator: str, data: list[str], lines: list[str], request: Request) -> bool:
    """It parts the wanted names, or most rows, or the last two (under a long title)."""

    def count(line: str) -> int:
        return len(split(line.replace(",\t", ", "), separator))

    cells = [split(line.replace(",\t", ", "), separator) for line in data]
    parted = [len(row) > 1 and any(map(is_numeric, row)) for row in cells]
    last = lines.index(data[-1])
    ends_so = parted[-1] and count(lines[max(last - 1, 0)]) == count(lines[last])
    if separator != " " and any(parted):
        rows = (split(line.replace(",\t", ", "), separator) for line in lines[: last + 1])
        ends_so |= any(len(row) > 1 and request.is_in(row) for row in rows)
    return ends_so or (2 * sum(parted) > len(data) and any(parted[-(len(data) // 3 + 1) :]))


def _numbers(lines: list[str], separator: str) -> int:
    return sum(is_numeric(cell) for line in lines[-20:] for cell in split(line, separator))


def _has_decimal_commas(line: str) -> bool:
    return all(_DECIMAL_COMMA.fullmatch(cell) for cell in line.split() if "," in cell)


def _has_parting_commas(line: str) -> bool:
    """As `1,0.5` and `1, 5` have, but not a title such as `Run 7, 2024`."""
    cells = split(line, ",")
    prose = ", " in line and " " in cells[0]
    return any(map(is_numeric, cells)) and not prose and not _has_decimal_commas(line)


def _is_prose(cells: list[str], lines: list[str]) -> bool:
    """Whether these cells are the clauses of a title."""
    long = len(cells) > 1 and any(cell.count(" ") > 1 for cell in cells)
    return long and any(", ".join(cells) in line for line in lines)


def _comma_or_decimals(
    layout: Callable[[str], Layout], spaces: str, lines: list[str], example: str, request: Request
) -> Layout:
    """In `0,55` the comma parts two cells, or is a decimal mark. Only a header can tell."""
    headed = {}
    for separator in (",", spaces):
        with suppress(InputError):
            reading = layout(separator)
            if (header := reading.header) and header.width == reading.width:
                prose = _is_prose(header.cells, lines)
                if request.is_in(header.cells) if request.names else not prose:
                    headed[separator] = (header.line, header.width)
    nearest = max(headed, key=headed.__getitem__, default=None)
    if nearest and (nearest != NO_SEPARATOR or request.names):
        return layout(nearest)
    if request.names or (spaces == NO_SEPARATOR and request.width > 1):
        return layout(",")
    # One cell above may also be a title, but no whole number is written as 05.
    if nearest and any(re.search(r"[0-9],0[0-9]", line) for line in lines):
        return layout(nearest)
    cell = next(cell for cell in example.split() if "," in cell)
    raise InputError(
        f"'{cell}' is ambiguous: it is {cell.replace(',', '.')} with `decimal: \",\"`, "
        f'and the two cells {cell.replace(",", " and ")} with `separator: ","`'
    )
