"""A table whose layout is known: its columns by name, as numbers or as text."""

from collections.abc import Collection, Iterable
from functools import cache

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, under, unknown_name
from priorsmith.settings.data import GAP_MARKS, TableForm
from priorsmith.study.tabular.body import ambiguous_comment, read_body
from priorsmith.study.tabular.cells import LOOSE_GAP_MARKS, NUMBER, folded, is_word
from priorsmith.study.tabular.decimals import decimal_mark, proofs, to_numbers
from priorsmith.study.tabular.layout import Layout
from priorsmith.study.tabular.records import NO_SEPARATOR, Record

MAX_VALUES = 100_000_000
ANY_NUMBER = "|".join(NUMBER.values())
# In a column of text only these spellings are gaps: `Na`, `null` and `-` may be labels.
_TEXT_GAP_MARKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"})


class Table:
    """Rows and columns are counted from 0. `body` shrinks as rows are selected."""

    def __init__(self, records: Iterable[Record], layout: Layout, form: TableForm) -> None:
        self.layout, self.form = layout, form
        self.body = whole = read_body(records, layout, form)
        self.header = layout.header.cells[: layout.header.width] if layout.header else []
        self._proofs = cache(lambda: proofs(text for b in whole.blocks for text in b.columns))
        if self._has_row_names():
            self.header = ["", *self.header]
        self.width = max(whole.width, len(self.header))
        self._require_aligned()
        label = next(whole.find(0, r"#\d+"), None) if form.comments is None else None
        if label is not None and self.has_numbers(0):
            raise ambiguous_comment(whole.row(label))

    def index(self, column: str | int) -> int:
        name = str(column)
        exact = [i for i, cell in enumerate(self.header) if cell == name]
        if isinstance(column, int) and exact and column <= self.width and exact != [column - 1]:
            raise InputError(
                f'`column: {column}` is ambiguous: write `column: "{name}"` for the column of that '
                f'name, or `column: "{self.name(column - 1)}"` for column number {column}'
            )
        matches = exact or [i for i, cell in enumerate(self.header) if folded(cell) == folded(name)]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are named '{name}'; give the column's number")
        if matches:
            return matches[0]
        if isinstance(column, int):
            if column > self.width:
                raise InputError(f"there is no column {column}: the table has {self.width}")
            return column - 1
        if not self.header:
            raise InputError(f"there is no header, so no column '{name}'; give the column's number")
        raise InputError(unknown_name("column", name, filter(None, self.header)))

    def name(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    def data_columns(self) -> range:
        """All but empty ones at the left, and a first one of row labels."""
        filled = (i for i in range(self.width) if any(map(str.strip, self.body.texts(i))))
        first = next(filled, 0)
        unnamed_index = bool(self.header) and not self.name(first)
        labels = not self.has_numbers(first) and any(map(is_word, self.body.cells(first)))
        return range(first + (first + 1 < self.width and (unnamed_index or labels)), self.width)

    def has_numbers(self, column: int) -> bool:
        return next(self.body.find(column, ANY_NUMBER), None) is not None

    def gap_marks(self, usual: Collection[str]) -> Collection[str]:
        return usual if self.form.missing is None else {"", *map(str.casefold, self.form.missing)}

    def text(self, column: int) -> Array:
        """(n,) of str, with "" for a gap."""
        marks = _TEXT_GAP_MARKS if self.form.missing is None else self.form.missing
        return np.array(["" if cell in marks else cell for cell in self.body.cells(column)])

    def numbers(self, column: int, allow_empty: bool = False) -> Array:
        """(n,), with NaN for a gap if those are allowed."""
        return self._numbers(column, self.gap_marks(LOOSE_GAP_MARKS) if allow_empty else ())

    def matrix(self, columns: range, missing_data: bool = False) -> Array:
        """(n, columns). A missing datum is NaN, where they are allowed and this is surely one."""
        require_within(len(self.body) * len(columns), MAX_VALUES, "cells")
        values = np.empty((len(self.body), len(columns)))
        plain = self.form.decimal == "." or (
            not self.form.decimal and self.layout.separator != ";" and "," not in self._proofs()
        )
        start = 0
        for block in self.body.blocks if plain else ():  # all at once, as columns may be many
            text = "\n".join(map(block.text, columns))
            numbers = to_numbers(text, ".") if "," not in text else np.full(1, np.nan)
            if np.isnan(numbers).any():
                break
            values[start : start + len(block.lines)] = numbers.reshape(len(columns), -1).T
            start += len(block.lines)
        if start < len(values) or self.form.missing:
            for place, column in enumerate(columns):
                marks = self.gap_marks(GAP_MARKS) if missing_data else ()
                values[:, place] = self._numbers(column, marks)
                self._require_true_gaps(column, np.isnan(values[:, place]))
        return values

    def refusal(self, row: int, column: int, cause: str) -> InputError:
        line = self.body.row(row).line
        return InputError(f"row {row + 1} (line {line}), {self._titled(column)} {cause}")

    def _titled(self, column: int) -> str:
        return f"column '{self.name(column)}'" if self.name(column) else f"column {column + 1}"

    def _numbers(self, column: int, gaps: Collection[str]) -> Array:
        texts = self.body.texts(column)
        with under(self._titled(column)):
            mark = self.form.decimal or decimal_mark(texts, self.layout.separator, self._proofs)
        values, start = np.empty(len(self.body)), 0
        for text in texts:
            numbers = to_numbers(text, mark)
            if self.form.missing or np.isnan(numbers).any():
                cells = text.split("\n")
                numbers[np.isin(cells, self.form.missing or [])] = np.nan  # as -999
                for place in np.flatnonzero(np.isnan(numbers)):
                    if cells[place].casefold() not in gaps:
                        raise self._no_number(start + int(place), column, cells[place], bool(gaps))
            values[start : start + len(numbers)] = numbers
            start += len(numbers)
        return values

    def _no_number(self, row: int, column: int, cell: str, gaps_allowed: bool) -> InputError:
        cause = f"holds '{cell[:40]}', not a finite number" if cell else "is empty"
        if cell and gaps_allowed:
            cause += f'. If that marks a missing value, say `missing: ["{cell[:40]}"]`'
        return self.refusal(row, column, f"{cause}. `rows`, `where` or `skip` can leave a row out")

    def _require_true_gaps(self, column: int, gaps: Array) -> None:
        """A note, a line cut short, or tabs that only align must not pass for a missing datum."""
        if not gaps.any() or self.layout.single_column:
            return
        empty = np.array([not cell for cell in self.body.cells(column)])
        short = (self.body.lengths() < self.width) & (self.layout.separator != NO_SEPARATOR)
        if not self.header and self.layout.separator == "\t" and empty.any():
            empty |= short
        for row in np.flatnonzero(empty & short)[:1]:
            cause = "has too few cells to show which is missing. Write NA for a missing datum"
            raise InputError(f"{self.body.row(row)} {cause}")
        filled = np.zeros(len(empty), int)
        notes = np.zeros(len(empty), bool)
        for other in range(self.width) if self.width < 1000 else (0,):
            cells = list(self.body.cells(other))
            present = np.array(list(map(bool, cells)))
            filled += present
            if other and self.header and not self.name(other) and self.layout.separator == "\t":
                for row in np.flatnonzero(empty & present)[:1]:
                    raise InputError(f"{self.body.row(row)} has a cell under no name of the header")
            for row in np.flatnonzero(empty & present):
                wordy = cells[row].count(" ") > 1 or ": " in cells[row]
                if other in self.layout.numeric or (wordy and row == len(cells) - 1):
                    notes[row] |= is_word(cells[row])
        for row in np.flatnonzero(notes & (filled == 1))[:1]:
            record = self.body.row(row)
            raise InputError(
                f"{record} is ambiguous: if it is a note, say `skip: [{record.line}]`; "
                "if its datum is missing, write NA"
            )

    def _has_row_names(self) -> bool:
        """R's `write.table` numbers the rows, and gives that column no name."""
        if not self.header or self.body.width != len(self.header) + 1:
            return False
        counted = all(cell == str(row) for row, cell in enumerate(self.body.cells(0), 1))
        full = bool((self.body.lengths() == self.body.width).all())
        return counted and full and self.layout.separator in " \t"

    def _require_aligned(self) -> None:
        if self.header and len(self.header) < self.width:
            widest = self.body.row(next(self.body.find(self.width - 1, ".+")))
            hint = ". If commas are decimal marks here, write points instead"
            raise InputError(
                f"line {widest.line} has {self.width} cells but the header has {len(self.header)}"
                + hint * (self.layout.separator == ",")
            )
        for row in np.flatnonzero(self.body.lengths() < self.width)[:1]:
            line = self.body.row(row).line
            if self.layout.separator == " " and not self.layout.single_column:
                raise InputError(
                    f"line {line} has too few cells, and spaces do not show which one is empty"
                )
            texts = (text for block in self.body.blocks for text in block.columns)
            open_question = not (self.header or self.form.decimal or self.form.separator)
            if open_question and self.layout.separator == "," and not any("." in t for t in texts):
                raise InputError(
                    f"line {line} has fewer cells than others. If commas are decimal marks here, "
                    'write points instead; if not, say `decimal: "."`'
                )
