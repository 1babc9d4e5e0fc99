"""Finds a table's header and its first row of data, among titles, comments and units."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from priorsmith.core.errors import InputError
from priorsmith.settings.data import TableForm
from priorsmith.study.tabular.cells import (
    folded,
    is_integer,
    is_numeric,
    is_title,
    is_unit,
    is_word,
    stands_for_datum,
)
from priorsmith.study.tabular.numbered import names_the_columns
from priorsmith.study.tabular.records import Record

SAMPLED_ROWS = 1000
SAMPLED_CELLS = 100_000


@dataclass(frozen=True)
class Request:
    """What the reader needs of a table, which rules some readings out."""

    names: Sequence[str] = ()
    width: int = 1
    channel: bool = False  # its rows add up to one

    def is_in(self, cells: Sequence[str]) -> bool:
        return bool(self.names) and set(map(folded, self.names)) <= set(map(folded, cells))


@dataclass(frozen=True)
class Layout:
    """Every row from `first_line` on is data. `numeric` are the columns that hold numbers."""

    separator: str
    header: Record | None
    first_line: int
    width: int
    numeric: frozenset[int]
    single_column: bool
    headed_for_sure: bool  # and not by a comment or a title


def find_layout(
    records: Iterable[Record], separator: str, form: TableForm, request: Request
) -> Layout:
    head = _Head(records, separator, form)
    if request.width > head.width:  # as `column: 450`, under `time,450,520`
        named = replace(request, names=[*request.names, str(request.width)])
        if (row := head.named_header(named)) and head.words(row):
            request = named
    if head.given_header:
        header: Record | None = head.given_header
    else:
        header = head.named_header(request) if form.header is not False else None
    if header:
        first = head.first_below(header)
        header = _without_lead(header, head.width, request)
    else:
        header, first = head.unnamed_header(form.header, request)
    filled = {
        i
        for row in [*([header] if header else []), *(r for r in head.rows if r.line >= first.line)]
        for i, cell in enumerate(row.cells)
        if cell
    }
    sure = header is not None and not header.marker
    if sure and header and not (request.names or form.header):
        sure = not is_title(header.cells[0])
    return Layout(separator, header, first.line, head.width, head.numeric, len(filled) == 1, sure)


def ambiguous_header(row: Record) -> InputError:
    return InputError(
        f"{row} is ambiguous: it may be a header, or data. Say `header: {row.line}` if it is the "
        f"header, `header: false` if the table has none, or `skip: [{row.line}]`"
    )


class _Head:
    """The top of a file. `model` is its first row whose text stands in the usual columns."""

    def __init__(self, records: Iterable[Record], separator: str, form: TableForm) -> None:
        self.separator = separator
        self.records = _sampled(records)
        self.given_header = None
        if not isinstance(form.header, bool | None):
            self.given_header = next((r for r in self.records if r.line == form.header), None)
            if self.given_header is None:
                raise InputError(f"`header` is line {form.header}, but there is none there")
        top = self.given_header.line if self.given_header else 0
        self.rows = [row for row in self.records if not row.marker and row.line > top]
        if not self.rows:
            commented = any(any(map(is_numeric, row.cells)) for row in self.records if row.marker)
            hint = ". If its rows are no comments, say `comments: false`" * commented
            raise InputError(f"it holds no data{hint}")
        counted = [row for row in self.rows if any(map(is_numeric, row.cells))] or self.rows[-1:]
        patterns = [tuple(i for i, cell in enumerate(r.cells) if is_word(cell)) for r in counted]
        counts = Counter(patterns)
        # Titles come first, so the last row's pattern wins a tie.
        usual = max(counts, key=lambda p: (counts[p], p == patterns[-1], -len(p)))
        alike = [row for row, pattern in zip(counted, patterns, strict=True) if pattern == usual]
        self.model = alike[0]
        self.width = max(row.width for row in alike)
        self.numeric = frozenset(
            i for row in alike for i, cell in enumerate(row.cells) if is_numeric(cell)
        )

    def named_header(self, request: Request) -> Record | None:
        named = [row for row in self.records if request.is_in(_without_lead(row, 0, request).cells)]
        above = [row for row in named if row.line <= self.model.line]
        return max(
            above
            or [row for row in named if not row.marker and (self.words(row) or not self.numeric)][
                :1
            ],
            key=lambda row: (self._fits(row), not row.marker, not self._numbers(row), row.line),
            default=None,
        )

    def first_below(self, header: Record) -> Record:
        """Below a header every row is data, but for one of units."""
        below = [row for row in self.rows if row.line > header.line]
        if len(below) > 1 and self._gives_units(below[0]):
            return below[1]
        if not below:
            raise InputError("it has a header but no data")
        if len(below) > 1 and self.words(below[0]) and not self._numbers(below[0]):
            row = below[0]
            if not any(map(stands_for_datum, self.words(row))):
                raise InputError(
                    f"{row} is ambiguous: it may give units, or be data. Pass over it with "
                    f"`skip: [{row.line}]`, or if it is a missing datum, write NA"
                )
        return below[0]

    def unnamed_header(self, stated: int | None, request: Request) -> tuple[Record | None, Record]:
        """Climbs from the model row, over any data with a gap or a slip, to the header."""
        if not self.numeric:
            if stated is None and not request.names:
                raise InputError(
                    "it holds no numbers. If it is all text, name the `column`, or say "
                    "`header: true` or `header: false`"
                )
            header = None if stated is False else self.rows[0]
            return header, self.first_below(header) if header else self.rows[0]
        first = self.model
        above = [row for row in self.rows if row.line < first.line]
        while above:
            row = above.pop()
            if not self.words(row):
                # Above a title, or without a place for numbers, a short row is a title too.
                adjacent = not any(row.line < other.line < first.line for other in self.rows)
                if len(row.cells) > min(self.numeric) and (adjacent or self._fits(row)):
                    first = row
            elif self._fits(row):
                upper = above[-1] if above and self._is_plain_header(above[-1]) else None
                if stated is False or self._is_data(row, upper, stated, first):
                    first = row
                else:
                    header = upper if upper and self._gives_units(row) else row
                    return _without_lead(header, self.width, request), first
            elif self._splits_decimals(row, first):
                return row, first
        return self._top_row(first, stated, request)

    def _top_row(
        self, first: Record, stated: int | None, request: Request
    ) -> tuple[Record | None, Record]:
        """No row of words fits. The first row of numbers may yet be the header."""
        below = [row for row in self.rows if row.line > first.line]
        if stated is None and below:
            stated = names_the_columns(first, below, self.numeric, request.channel)
            lone = not self._numbers(first) and not any(first.cell(i) for i in self.numeric)
            short = first.width == 1 < self.width and len(self.numeric) > 1
            if stated is None or lone or short:
                raise ambiguous_header(first)
        if stated:
            return first, self.first_below(first)
        above = [row for row in self.records if row.line < first.line]
        fitting = [row for row in above if row.marker and row.width == self.width]
        # With names wanted, any row above serves to say which names there are.
        nearest = fitting or ([row for row in above if not row.marker] if request.names else [])
        return (nearest[-1] if nearest else None), first

    def _is_data(
        self, row: Record, upper: Record | None, stated: int | None, first: Record
    ) -> bool:
        """Whether a row with words where numbers belong is data, and not the header."""
        words, numbers = self.words(row), self._numbers(row)
        if self._gives_units(row):
            return False
        slip = any(map(stands_for_datum, words))
        if upper and upper.line == row.line - 1:
            plain_names = numbers and not any(map(is_title, upper.cells))
            if slip or plain_names or not all(map(is_integer, numbers)):
                return True
            # One word alone may be a datum under its name, as well as a name under a title.
            title = self.width == 1 and is_title(upper.cells[0])
            if len(set(words)) == 1 and not title and (self.width > 1 or len(numbers) == 0):
                raise ambiguous_header(row)
        if stated:
            return False
        all_slips = all(map(stands_for_datum, words))
        if all_slips or (slip and len(words) <= len(numbers)):
            raise ambiguous_header(row)
        if len(words) > len(numbers):
            return False
        whole = len(numbers) > 1 and all(map(is_integer, numbers))
        rising = whole and all(a < b for a, b in pairwise(map(int, numbers)))
        columns = [i for i in self.numeric if is_numeric(row.cell(i))]
        below = [other for other in self.rows if other.line >= first.line]
        if rising and not any(is_integer(other.cell(i)) for other in below for i in columns):
            return False
        raise ambiguous_header(row)

    def _splits_decimals(self, row: Record, first: Record) -> bool:
        """`t,y` above `1,0,5` is a header, and the table will be refused for its width."""
        narrow = 1 < row.width < self.width and row.line == first.line - 1
        return narrow and self.separator == "," and all(map(is_integer, self._numbers(first)))

    def _gives_units(self, row: Record) -> bool:
        words = self.words(row)
        bracketed = len(set(words)) > 1 and all(
            word[0] + word[-1] in ("()", "[]") for word in words
        )
        return set(self._numbers(row)) <= {"1"} and (
            bracketed or (any(map(is_unit, words)) and len(words) > len(self._numbers(row)))
        )

    def _is_plain_header(self, row: Record) -> bool:
        return self._fits(row) and bool(self.words(row)) and not self._numbers(row)

    def _fits(self, row: Record) -> bool:
        if self.separator == " ":
            return _without_lead(row, self.width, Request()).width == self.width
        return row.width > max(self.numeric, default=0)

    def words(self, row: Record) -> list[str]:
        return [cell for i, cell in enumerate(row.cells) if i in self.numeric and is_word(cell)]

    def _numbers(self, row: Record) -> list[str]:
        return [cell for i, cell in enumerate(row.cells) if i in self.numeric and is_numeric(cell)]


def _sampled(records: Iterable[Record]) -> list[Record]:
    head: list[Record] = []
    rows = cells = 0
    for record in records:
        if record.width:
            head.append(record)
            rows, cells = rows + (not record.marker), cells + len(record.cells)
            if rows == SAMPLED_ROWS or (cells > SAMPLED_CELLS and rows > 4):
                break
    return head


def _without_lead(header: Record, width: int, request: Request) -> Record:
    """The names alone: `Data:` before them is none, and the `%` of `% bound` may be part of one."""
    if header.marker and folded(name := header.marker + header.cells[0]) in map(
        folded, request.names
    ):
        return header._replace(cells=[name.strip(), *header.cells[1:]])
    labelled = width and header.width == width + 1 and header.cells[0].endswith(":")
    return header._replace(cells=header.cells[1:]) if labelled else header
