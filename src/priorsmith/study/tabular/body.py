"""A table's rows of data, held in little more memory than their text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, zip_longest

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.settings.data import TableForm
from priorsmith.study.tabular.cells import fills_a_number
from priorsmith.study.tabular.layout import Layout
from priorsmith.study.tabular.records import Record

BLOCK_CELLS = 20_000
BLOCK_ROWS = 100  # at least, or a wide table would be held cell by cell


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive rows. Each of `columns` is one text, with a cell to a line."""

    columns: list[str]
    lines: Array
    lengths: Array  # how many cells each line had

    @classmethod
    def of(cls, rows: list[Record]) -> "Block":
        lines, cells, _ = zip(*rows, strict=True)
        columns = ["\n".join(column) for column in zip_longest(*cells, fillvalue="")]
        while columns and not columns[-1].strip():
            columns.pop()
        lengths = np.array(list(map(len, cells)))
        return cls(
            columns, np.array(lines, np.int32), lengths.astype(np.min_scalar_type(lengths.max()))
        )

    def text(self, column: int) -> str:
        return self.columns[column] if column < len(self.columns) else "\n" * (len(self.lines) - 1)

    def only(self, kept: Array) -> "Block":
        columns = ["\n".join(compress(column.split("\n"), kept)) for column in self.columns]
        return Block(columns, self.lines[kept], self.lengths[kept])


class Body:
    """Rows and columns are counted from 0."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = [block for block in blocks if len(block.lines)]
        self.width = max((len(block.columns) for block in self.blocks), default=0)
        self._starts = np.cumsum([0, *(len(block.lines) for block in self.blocks)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def texts(self, column: int) -> list[str]:
        return [block.text(column) for block in self.blocks]

    def cells(self, column: int) -> Iterator[str]:
        for text in self.texts(column):
            yield from text.split("\n")

    def find(self, column: int, pattern: str) -> Iterator[int]:
        """The rows whose whole cell matches."""
        search = re.compile(rf"^(?:{pattern})$", re.M)
        for start, text in zip(self._starts, self.texts(column), strict=False):
            for match in search.finditer(text):
                yield int(start) + text.count("\n", 0, match.start())

    def lengths(self) -> Array:
        return np.concatenate([block.lengths for block in self.blocks])

    def row(self, row: int) -> Record:
        number = int(np.searchsorted(self._starts, row, "right")) - 1
        block, place = self.blocks[number], row - int(self._starts[number])
        cells = [column.split("\n")[place] for column in block.columns]
        return Record(int(block.lines[place]), cells)

    def only(self, kept: Array) -> "Body":
        parts = np.split(kept, self._starts[1:-1])
        return Body([block.only(part) for block, part in zip(self.blocks, parts, strict=True)])


def read_body(records: Iterable[Record], layout: Layout, form: TableForm) -> Body:
    rows: list[Record] = []
    blocks, widest = [], 1
    for row in _data_rows(records, layout, form):
        widest = max(widest, len(row.cells))
        crowded = widest * len(rows) > BLOCK_CELLS
        if crowded and (len(rows) >= BLOCK_ROWS or widest * len(rows) > 10 * BLOCK_CELLS):
            blocks.append(Block.of(rows))
            rows, widest = [], len(row.cells)
        rows.append(row)
    return Body([*blocks, Block.of(rows)])


def _data_rows(records: Iterable[Record], layout: Layout, form: TableForm) -> Iterator[Record]:
    """In a single column, a blank line between values may be a missing one."""
    top = layout.header.line if layout.header else 0
    single = layout.single_column and form.blank_lines != "skip"
    blanks: list[Record] = []
    first_blank, runs, rows = 0, set(), 0
    for record in records:
        if record.line <= top:
            continue
        if record.marker:
            _require_comment(record, layout, form)
        elif not any(record.cells) and not (single and record.cells == [""]):  # as pandas' `""`
            if single and (rows or layout.headed_for_sure):
                blanks.append(Record(record.line, [""] * layout.width))
        elif record.line < layout.first_line and record.cells != [""]:
            blanks.clear()
        else:
            if blanks and form.blank_lines == "missing":
                yield from blanks
            if single:
                first_blank = first_blank or (blanks[0].line if blanks else 0)
                runs.update([len(blanks)] * (rows > 0))
                blanks.clear()
            rows += 1
            yield record
    double_spaced = runs == {1} and rows > 3
    if first_blank and not form.blank_lines and not double_spaced:
        raise InputError(
            f"line {first_blank} is blank, which in a single column is ambiguous: say "
            "`blank_lines: missing` if it is a missing datum, or else `blank_lines: skip`"
        )


def _require_comment(record: Record, layout: Layout, form: TableForm) -> None:
    """Among rows with labels, `#a` or `# 1` before numbers may be one more."""
    if form.comments or 0 in layout.numeric or not layout.numeric or record.width < 2:
        return
    like_label = not record.marker.endswith(" ") or record.cells[0].isdigit()
    if like_label and all(fills_a_number(record.cell(i)) for i in layout.numeric):
        raise ambiguous_comment(record._replace(cells=[record.marker + record.cells[0]]))


def ambiguous_comment(row: Record) -> InputError:
    return InputError(
        f"line {row.line}, which begins '{row.cells[0][:20]}', is ambiguous: say `comments: true` "
        "if it is a comment, or `comments: false` if it is data"
    )
