"""A smooth, rising map from [0, 1] onto a range, which spends most of [0, 1] where it is needed."""

import numpy as np

from priorsmith.core.arrays import Array

_SPARE = 0.15  # of [0, 1], spread evenly over the decades of distance from the centre
_TAILS = np.array([1e-4, 1e-3, 4e-3, 0.012])
_LEVELS = np.concatenate([_TAILS, np.linspace(0.03, 0.97, 33), 1 - _TAILS[::-1]])


class Warp:
    """Follows the cumulative `shares` at `values`, which rise from end to end of the range.

    The value is centre + scale × sinh(g), and the density of g is piecewise linear.
    """

    def __init__(self, values: Array, shares: Array) -> None:
        self._ends = values[0], values[-1]
        low, self._centre, high = np.interp([0.3, 0.5, 0.7], shares, values)
        self._scale = 2 * min(high - self._centre, self._centre - low) + 1e-9 * abs(self._centre)
        self._scale = np.maximum(self._scale, 1e-100)
        places = self._compressed(values)
        even = np.linspace(places[0], places[-1], 25)
        knots = np.union1d(np.interp(_LEVELS, shares, places), even)
        below = (1 - _SPARE) * np.interp(knots, places, shares)
        below += _SPARE * (knots - knots[0]) / (knots[-1] - knots[0])
        before, after = np.add.outer([-1, 1], range(len(knots))).clip(0, len(knots) - 1)
        density = (below[after] - below[before]) / (knots[after] - knots[before])
        masses = np.diff(knots) * (density[1:] + density[:-1]) / 2
        self._knots, self._density = knots, density / masses.sum()
        self._levels = np.append(0, np.cumsum(masses)) / masses.sum()
        self._rise = np.diff(self._density) / np.diff(knots)

    def __call__(self, unit: Array) -> Array:
        values = (self._centre + self._scale * np.sinh(self._solved(unit)[0])).clip(*self._ends)
        return np.where(unit <= 0, self._ends[0], np.where(unit >= 1, self._ends[1], values))

    def inverse(self, values: Array) -> Array:
        places = self._compressed(values)
        i = np.searchsorted(self._knots[1:-1], places)
        past = places - self._knots[i]
        unit = (self._levels[i] + past * (self._density[i] + self._rise[i] * past / 2)).clip(0, 1)
        return np.where(values <= self._ends[0], 0.0, np.where(values >= self._ends[1], 1.0, unit))

    def log_slope(self, unit: Array) -> Array:
        places, density = self._solved(unit)
        return np.log(self._scale * np.cosh(places) / density)

    def _compressed(self, values: Array) -> Array:
        return np.arcsinh((values - self._centre) / self._scale)

    def _solved(self, unit: Array) -> tuple[Array, Array]:
        """g, and its density there."""
        i = np.searchsorted(self._levels[1:-1], unit)
        mass, start = unit - self._levels[i], self._density[i]
        density = np.sqrt(np.maximum(start**2 + 2 * self._rise[i] * mass, 1e-300))
        return self._knots[i] + 2 * mass / (start + density), density
