"""Headers that are made of numbers, as pandas' `0,1,2` or a spectrum's `sample,450,520`."""

import re
from collections.abc import Sequence
from itertools import pairwise

from priorsmith.study.tabular.cells import is_integer, is_numeric, is_word
from priorsmith.study.tabular.records import Record

_NAME_OF_LABELS = re.compile(
    r"(?i:in|input|output|time|name|id|label|sample|subject|gene|well|group|condition|dose"
    r"|treatment|wavelength|index|row|rownames|state|signal|run|plate|experiment)s?(?:\s*[(\[/\\].*)?"
)


def names_the_columns(
    row: Record, below: Sequence[Record], numeric: frozenset[int], channel: bool
) -> bool | None:
    """Whether a first row with numbers in the usual places is a header. None if it may be."""
    columns = [i for i in sorted(numeric) if row.cell(i)]
    cells = [row.cell(i) for i in columns]
    if not cells or not all(map(is_numeric, cells)):
        return False
    under = [other.cell(i) for other in below for i in columns if other.cell(i)]
    whole = [int(cell) for cell in cells] if all(map(is_integer, cells)) else []
    counts = cells == [str(i) for i in range(len(cells))]
    if not row.cells[0] and any(other.cell(0) for other in below):
        labels = [other.cell(0) for other in below]
        indexed = labels == [str(i) for i in range(len(labels))]
        return True if counts or indexed or all(map(is_word, labels)) else None
    labelled = is_word(row.cells[0])
    if channel:
        if whole and sum(whole) != 1:
            return True
        if len(below) == 1:
            return False
    others = {other.cells[0] for other in below}
    if labelled and _NAME_OF_LABELS.fullmatch(row.cells[0]) and row.cells[0] not in others:
        return True if counts and len(cells) > 2 else None
    if row.cells[0].endswith((":", "=")) and not any(x.endswith((":", "=")) for x in others):
        return None
    fractions_below = not any(map(is_integer, under))
    if labelled:
        rising = len(whole) > 1 and all(a < b for a, b in pairwise(whole))
        return None if rising and (fractions_below or counts) else False
    if counts:
        return _is_pandas_header(columns, below, fractions_below)
    if len(whole) > 1 and fractions_below and all(a < b for a, b in pairwise(whole)):
        far = all(len(re.split("[.,]", cell)[0]) < len(cells[0]) for cell in under)
        return None if far or whole == list(range(1, len(whole) + 1)) else False
    return False


def _is_pandas_header(
    columns: list[int], below: Sequence[Record], fractions_below: bool
) -> bool | None:
    """It writes a column's numbers either all with a point, or all without."""
    if len(columns) > 2:
        return True if fractions_below else None
    cells = [[row.cell(i) for row in below if is_numeric(row.cell(i))] for i in columns]
    if any(len(set(map(is_integer, column))) > 1 for column in cells):
        return False
    if len(columns) == 1 and all(map(is_integer, cells[0])):  # 0, 1, 2, 4: times from zero
        return False if all(a < b for a, b in pairwise([0, *map(int, cells[0])])) else None
    return None
