"""The rows that `where` and `rows` keep, none of which may be a summary of the others."""

import operator
import re
from collections import Counter
from contextlib import suppress

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.settings.base import read_number
from priorsmith.settings.data import Cell, Condition, TableFile
from priorsmith.study.tabular.cells import folded, is_numeric
from priorsmith.study.tabular.table import ANY_NUMBER, Table

_BOUNDS = {
    "above": operator.gt,
    "below": operator.lt,
    "at_least": operator.ge,
    "at_most": operator.le,
}
_AFTER = r"[.:]?(?: ?[(±].*)?"
_SUBTOTAL = rf"(?i:sub-? ?totals?(?: .*)?|.+ totals?){_AFTER}"
_SUMMARY = (
    r"(?i:(?:.+ |sub-?)?totals?|totals? (?:of|for) .*|sum|(?:\w+ )?(?:mean|average)|avg|median"
    r"|s\.?d|s\.?e\.?m|st(?:d|andard)?\.? ?(?:dev(?:iation)?|err(?:or)?)|variance|summe|gesamt"
    rf"|mittelwert|moyenne|somme|suma|promedio){_AFTER}"
)
# Among labels these may be labels; among numbers they are not.
_SUMMARY_AMONG_NUMBERS = (
    rf"{_SUMMARY}|(?i:std|s\.?e|min(?:imum)?|max(?:imum)?|n|count|all|%? ?cv%?){_AFTER}"
)
_LAST_ROWS = 8


def select_rows(table: Table, source: TableFile) -> None:
    chosen = set()
    for name, given in source.where.items():
        column = table.index(name)
        chosen.add(column)
        if isinstance(given, Condition):
            _keep_by_condition(table, column, given)
        else:
            table.body = table.body.only(_matches(table, column, _listed(given)))
        if not len(table.body):
            shown = given.model_dump(exclude_none=True) if isinstance(given, Condition) else given
            raise InputError(f"no row has {name} = {shown}")
    if source.rows:
        kept = np.zeros(len(table.body), bool)
        kept[row_range(source, len(kept))] = True
        table.body = table.body.only(kept)
    else:
        _refuse_summaries(table, chosen)


def row_range(source: TableFile, count: int) -> slice:
    first, last = source.rows or (1, count)
    if last > count:
        raise InputError(f"`rows` ends at {last}, but there are {count} rows of data")
    return slice(first - 1, last)


def _listed(given: Cell | list[Cell] | list[str]) -> list[Cell]:
    return [*given] if isinstance(given, list) else [given]


def _keep_by_condition(table: Table, column: int, condition: Condition) -> None:
    if condition.excluded:
        table.body = table.body.only(~_matches(table, column, condition.excluded))
    if condition.exactly is not None and len(table.body):
        names = _listed(condition.exactly)
        table.body = table.body.only(np.array([c in names for c in table.body.cells(column)]))
    for key, holds in _BOUNDS.items():
        if (bound := getattr(condition, key)) is not None and len(table.body):
            values = table.numbers(column, allow_empty=True)
            for row in np.flatnonzero(np.isnan(values))[:1]:
                cause = f"has no value to compare: add `not: null` beside `{key}` to leave it out"
                raise table.refusal(int(row), column, cause)
            table.body = table.body.only(holds(values, bound))


def _matches(table: Table, column: int, values: list[Cell]) -> Array:
    """Text matches in any case and spacing, numbers in any spelling, and null matches gaps."""
    cells = list(table.body.cells(column))
    spellings = set(cells)
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    names = [str(v) for v in values if isinstance(v, str | bool)]
    fractions = [read_number(name) for name in names if "/" in name and name not in spellings]
    numbers += [number for number in fractions if not isinstance(number, str)]
    matching = {cell for cell in spellings if folded(cell) in set(map(folded, names))}
    for name in names:
        alike = sorted(cell for cell in matching if folded(cell) == folded(name))
        if len(alike) > 1 and not set(alike) <= set(names) and name not in ("True", "False"):
            raise InputError(
                f"`where` is ambiguous, as the column has both '{alike[0]}' and '{alike[1]}': "
                f"list them all, or say `{{exactly: {name}}}`"
            )
    kept = np.array([cell in matching for cell in cells])
    if None in values:
        kept |= table.text(column) == ""
    if numbers:
        whole = table.body
        # Beside text that was asked for, other text is no slip of the pen.
        numeric = np.array([is_numeric(cell) or not names for cell in cells])
        table.body = whole.only(numeric)
        kept[numeric] |= np.isin(table.numbers(column, allow_empty=True), numbers)
        table.body = whole
    return kept


def _refuse_summaries(table: Table, chosen: set[int]) -> None:
    body = table.body
    first = next((i for i in range(table.width) if any(map(str.strip, body.texts(i)))), 0)
    for column in {first, first + 1} - chosen:
        if not any(re.search("[A-DF-Za-df-z]", text) for text in body.texts(column)):
            continue
        if column in table.layout.numeric:
            rows = list(body.find(column, _SUMMARY_AMONG_NUMBERS))
        elif rows := list(body.find(column, _SUMMARY)):
            # A label that many rows share, as in total and free drug, is a kind of datum.
            labels = list(body.cells(column))
            counts, subtotals = Counter(labels), set(body.find(column, _SUBTOTAL))
            rows = [
                row
                for row in rows
                if (
                    counts[labels[row]] == 1 and (row in subtotals or row >= len(body) - _LAST_ROWS)
                )
                or (column == first and row == len(body) - 1 and len(counts) > 1)
            ]
        if rows:
            raise _summary(table, rows[0])
    if _adds_up(table, first):
        raise _summary(table, len(body) - 1)


def _adds_up(table: Table, first: int) -> bool:
    """Whether a last row without the usual first cell holds a column's sum or mean."""
    body = table.body
    label = body.row(len(body) - 1).cell(first)
    if len(body) < 3 or is_numeric(label) or (label and first not in table.layout.numeric):
        return False
    above = body.find(first, ANY_NUMBER if first in table.layout.numeric else ".+")
    if sum(1 for _ in above) < len(body) - 1:
        return False
    for column in table.layout.numeric - {first}:
        with suppress(InputError):
            values = table.numbers(column, allow_empty=True)
            data = values[:-1][np.isfinite(values[:-1])]
            totals = [data.sum(), data.mean()] if len(data) > 2 else [data.sum()]
            if len(set(data)) > 1 and np.isclose(totals, values[-1], rtol=2e-3, atol=0).any():
                return True
    return False


def _summary(table: Table, row: int) -> InputError:
    record = table.body.row(row)
    return InputError(
        f"line {record.line} is a summary, by its look ({', '.join(record.cells[:3])}): leave it "
        f"out with `skip: [{record.line}]`, or say which `rows` are data"
    )
