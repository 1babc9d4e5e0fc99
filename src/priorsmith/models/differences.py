"""Finite differences of any function of the parameters, for many points at once.

Steps are sized by what the function does. The bounds only say on which side a step can go.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array

# (k,) rows of the points, and (k, s, d) places near each -> (k, s, r)
Nearby = Callable[[Array, Array], Array]

_LEAST_CHANGE, _MOST_CHANGE = 1e-5, 1e-3  # noise widths, for a forward difference
_RETRIES = 5


def shifted(points: Array, offsets: Array) -> Array:
    """(n, d) points, each moved along one axis at a time by `offsets` (n, d) -> (n, d, d)."""
    return points[:, None, :] + offsets[:, :, None] * np.eye(points.shape[1])


def moved_along(points: Array, axes: Array, offsets: Array) -> Array:
    """(k, d) points, each moved along its one of `axes` (k,) by `offsets` (k, s) -> (k, s, d)."""
    places = np.repeat(points[:, None], offsets.shape[1], axis=1)
    places[np.arange(len(points)), :, axes] += offsets
    return places


def first_steps(points: Array, share: float, lower: Array, upper: Array) -> Array:
    """A `share` of each value, or of 1 where it is 0; and never much of the range."""
    return share * np.minimum(np.where(points == 0, 1.0, np.abs(points)), upper - lower)


def forward_slopes(
    function: Nearby,
    points: Array,
    values: Array,
    lower: Array,
    upper: Array,
    steps: Array | None = None,
) -> tuple[Array, Array]:
    """(n, d, r) derivatives of a `function` in noise widths, whose `values` (n, r) are known.

    They cost d calls for each point, and are good to about four digits. Also returns steps (n, d)
    to pass for points nearby. A step that proves far too long or too short is taken again.
    """
    longest = np.minimum(1e-3 * (upper - lower), 1e12 * (np.abs(points) + 1))
    shortest = np.minimum(1e-10 * np.abs(points) + 1e-150, longest)
    steps = first_steps(points, 1e-6, lower, upper) if steps is None else steps
    steps = steps.clip(shortest, longest)
    offsets = _forward(points, steps, upper)
    changes = function(np.arange(len(points)), shifted(points, offsets)) - values[:, None]
    for retry in range(_RETRIES + 1):
        sizes = np.sqrt(np.vecdot(changes, changes))
        reach = steps / np.maximum(sizes, 1e-9)  # the step that would move one noise width
        wanted = np.clip(1e-4 * np.abs(points), _LEAST_CHANGE * reach, _MOST_CHANGE * reach)
        wanted = wanted.clip(shortest, longest)
        rows, axes = np.nonzero((wanted < steps / 300) | (wanted > 300 * steps))
        if not len(rows) or retry == _RETRIES:
            break
        here, step = points[rows, axes], wanted[rows, axes]
        offset = _forward(here, step, upper[axes])
        found = function(rows, moved_along(points[rows], axes, offset[:, None]))[:, 0]
        steps[rows, axes], offsets[rows, axes] = step, offset
        changes[rows, axes] = found - values[rows]
    return changes / offsets[:, :, None], wanted


def secants(
    function: Nearby, unit: Array, steps: Array, change: float, entries: Array
) -> tuple[Array, Array]:
    """Slopes (n, d, r) on the unit box, by steps that give a `function` of about the size `change`.

    Such a step sees past a fold or a flat stretch, where the derivative would say nothing. Only
    the `entries` (n, d) are taken; the rest are zero. Also returns steps to pass for points nearby.
    """
    steps, (rows, axes), slopes = steps.copy(), np.nonzero(entries), None
    for _ in range(_RETRIES + 1):
        tried = steps[rows, axes]
        offsets = _forward(unit[rows, axes], tried, 1.0)[:, None]
        found = function(rows, moved_along(unit[rows], axes, offsets))[:, 0]
        slopes = np.zeros((*unit.shape, found.shape[1])) if slopes is None else slopes
        slopes[rows, axes] = found / offsets
        ratio = change / (np.sqrt(np.vecdot(found, found)) + 1e-300)
        wanted = (tried * np.minimum(ratio, 1e4) ** np.where(ratio > 1, 0.5, 0.8)).clip(1e-14, 0.3)
        steps[rows, axes], again = wanted, (wanted < tried / 8) | (wanted > 8 * tried)
        rows, axes = rows[again], axes[again]
        if not len(rows):
            break
    assert slopes is not None
    return slopes, steps


def _forward(points: Array, steps: Array, upper: Array | float) -> Array:
    """Offsets that rounding leaves exact, backward where there is no room."""
    return (points + np.where(points + steps > upper, -steps, steps)) - points


@dataclass(frozen=True, eq=False)
class Stencil:
    """Two more points along each axis: on either side, or both inward near a bound."""

    first: Array  # (n, d) offsets
    second: Array

    @classmethod
    def within(cls, steps: Array, points: Array, lower: Array, upper: Array) -> "Stencil":
        below, above = points - lower, upper - points
        first = (points + np.where(below < above, steps, -steps)) - points
        second = np.where(np.minimum(below, above) >= steps, -first, 2 * first)
        return cls(first, (points + second) - points)

    def around(self, points: Array) -> Array:
        """(n, 2d, d) the points at the first offsets, and then at the second."""
        return np.concatenate([shifted(points, self.first), shifted(points, self.second)], axis=1)

    def slope(self, changes: Array) -> Array:
        """First derivatives (n, d, ...) from the changes (n, 2d, ...) at the points `around`."""
        a, b, at_a, at_b = self._parts(changes)
        return (b / a * at_a - a / b * at_b) / (b - a)

    def bend(self, changes: Array) -> Array:
        """Second derivatives along each axis."""
        a, b, at_a, at_b = self._parts(changes)
        return 2 * (at_a / a - at_b / b) / (a - b)

    def _parts(self, changes: Array) -> tuple[Array, Array, Array, Array]:
        d = self.first.shape[1]
        shape = self.first.shape + (1,) * (changes.ndim - 2)
        return self.first.reshape(shape), self.second.reshape(shape), changes[:, :d], changes[:, d:]
