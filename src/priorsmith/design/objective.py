"""A criterion as a function of the chosen values, with the short cuts that measurements allow."""

from collections.abc import Callable

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.design.choices import Choices, Values
from priorsmith.design.criteria import Criterion
from priorsmith.design.measurements import Measurements, candidate_rows, side_by_side


class Objective:
    """Any `function` of the values. Every trial is a call of it."""

    measurements: Measurements | None = None

    def __init__(self, choices: Choices, function: Callable[[Values], float]) -> None:
        self.choices, self._function = choices, function

    def __call__(self, values: Values) -> float:
        return self._function(self.tidy(values))

    def tidy(self, values: Values) -> Values:
        """In the order in which the model takes them."""
        each = self.choices.each
        tidied = {name: np.sort(v) if each[name].ordered else v for name, v in values.items()}
        if self.measurements:
            rows = self.measurements.rows(values)
            return self.measurements.with_rows(tidied, rows[np.lexsort(rows.T[::-1])])
        return tidied

    def moved(self, values: Values, name: str, places: Array) -> Array:
        """(k, p) the objective when entry i of `name` alone moves to each of `places` (k, p)."""
        found = np.empty(places.shape)
        for slot, column in np.ndindex(places.shape):
            changed = values[name].copy()
            changed[slot] = places[slot, column]
            found[slot, column] = self(values | {name: changed})
        return found

    def rise(self, values: Values, name: str, below: Array, above: Array) -> Array:
        """(k,) the change as each entry of `name` alone goes from just `below` to just `above`."""
        return np.diff(self.moved(values, name, np.column_stack([below, above])))[:, 0]


class MeasuredObjective(Objective):
    """A criterion of independent `measurements`, whose features are worked out one by one."""

    measurements: Measurements

    def __init__(self, choices: Choices, criterion: Criterion, measurements: Measurements) -> None:
        super().__init__(choices, self._value)
        self.criterion, self.measurements = criterion, measurements
        self.options = candidate_rows(choices, measurements.names, measurements.size)
        self._table: tuple[bytes, Array] | None = None

    def pieces(self, values: Values, rows: Array | None = None) -> Array:
        rows = self.measurements.rows(values) if rows is None else rows
        return self.measurements.pieces(self.criterion, self.choices, self.tidy(values), rows)

    def table(self, values: Values) -> Array:
        """The pieces of all the `options`, which change only with the other arguments."""
        others = (v for name, v in values.items() if name not in self.measurements.names)
        key = b"".join(entry.tobytes() for entry in others)
        if self._table is None or self._table[0] != key:
            self._table = key, np.ascontiguousarray(self.pieces(values, self.options))
        return self._table[1]

    def moved(self, values: Values, name: str, places: Array) -> Array:
        if name not in self.measurements.names:
            return super().moved(values, name, places)
        criterion, pieces, found = self.criterion, self.pieces(values), np.empty(places.shape)
        for slot, row in enumerate(self.measurements.rows(values)):
            rows = np.tile(row, (places.shape[1], 1))
            rows[:, self.measurements.names.index(name)] = places[slot]
            rest, trials = side_by_side(np.delete(pieces, slot, axis=1)), self.pieces(values, rows)
            if criterion.exact_gains:
                found[slot] = criterion.with_each(rest, trials)
            else:
                found[slot] = [criterion.value(np.hstack([rest, t])) for t in trials.swapaxes(0, 1)]
        return found

    def rise(self, values: Values, name: str, below: Array, above: Array) -> Array:
        if name not in self.measurements.names:
            return super().rise(values, name, below, above)
        change = self.pieces(values | {name: above}) - self.pieces(values | {name: below})
        slope = self.criterion.slope(side_by_side(self.pieces(values))).reshape(change.shape)
        return np.einsum("nkrs,nkrs->k", slope, change)

    def _value(self, values: Values) -> float:
        return self.criterion.value(side_by_side(self.pieces(values)))


def objective_of(
    criterion: Criterion, choices: Choices, measurements: Measurements | None
) -> Objective:
    if measurements:
        return MeasuredObjective(choices, criterion, measurements)

    def whole(values: Values) -> float:
        return criterion.value(criterion.embed(*criterion.forecaster(choices.arguments(values))))

    return Objective(choices, whole)
