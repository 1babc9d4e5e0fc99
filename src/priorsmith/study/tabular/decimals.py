"""Which mark a column of numbers has for decimals, and its numbers under that mark.

Columns come as blocks of text with one cell to a line, so that a long one is searched at once.
"""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.study.tabular.cells import GROUPING, NUMBER

_OTHER = {".": ",", ",": "."}
_FULL = {mark: re.compile(NUMBER[mark]) for mark in ".,"}
_ONLY = {mark: re.compile(rf"^(?!{NUMBER[_OTHER[mark]]}$){NUMBER[mark]}$", re.M) for mark in ".,"}
_EITHER = {mark: re.compile(rf"^[-+−]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$", re.M) for mark in ".,"}
_TWO_GROUPS = {mark: re.compile(rf"\{mark}[0-9]{{3}}\{mark}") for mark in ".,"}
_PLAIN = {mark: str.maketrans(f"{mark}−dD", ".-ee", GROUPING + _OTHER[mark]) for mark in ".,"}
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\-\n{mark}]") for mark in ".,"}


def proofs(blocks: Iterable[str]) -> dict[str, str]:
    """For each mark, a cell that is a number only if decimals have that mark."""
    found: dict[str, str] = {}
    for block in blocks:
        for mark in {".", ","} - found.keys():
            possible = mark in block or _TWO_GROUPS[_OTHER[mark]].search(block)
            if possible and (match := _ONLY[mark].search(block)):
                found[mark] = match[0]
    return found


def decimal_mark(blocks: list[str], separator: str, of_table: Callable[[], dict[str, str]]) -> str:
    """By the column's own cells, or else by those of the whole table. `1.250` proves nothing."""
    own = proofs(blocks)
    if len(own) == 2:
        raise InputError(
            f"it has both '{own['.']}' and '{own[',']}', which is ambiguous: use one decimal mark"
        )
    for mark in ".,":
        doubtful = next(filter(None, (_EITHER[mark].search(b) for b in blocks if mark in b)), None)
        if doubtful is None or mark in own:
            continue
        # Beside 1,234.5 the comma of 1,250 groups thousands too; beside 0.5 it may be a slip.
        if own and any(mark in proof for proof in own.values()):
            continue
        usual = "," if separator == ";" else "."
        if not own and set(of_table() or usual) == {mark}:
            own = {mark: ""}
            continue
        cell = doubtful[0]
        raise InputError(
            f"'{cell}' is ambiguous: it is {to_number(cell, mark):g} with `decimal: \"{mark}\"`, "
            f'and {to_number(cell, _OTHER[mark]):g} with `decimal: "{_OTHER[mark]}"`'
        )
    return next(iter(own), ".")


def to_number(cell: str, mark: str) -> float:
    """NaN unless the cell is a finite number."""
    number = float(cell.translate(_PLAIN[mark])) if _FULL[mark].fullmatch(cell) else math.nan
    return number if math.isfinite(number) else math.nan


def to_numbers(block: str, mark: str) -> Array:
    if not _NOT_PLAIN[mark].search(block):
        with suppress(ValueError):
            numbers = np.array(block.replace(mark, ".").split("\n"), dtype=float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    return np.array([to_number(cell, mark) for cell in block.split("\n")])
