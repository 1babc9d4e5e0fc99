"""Profile likelihoods: the best fit with one parameter held at each of many values."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.models.likelihood import Fittable
from priorsmith.posterior.climbs import polish

DROP_95 = 1.920729  # half of χ²'s 95% point for one degree of freedom
_INNER, _OUTER = 15, 8  # values on each side: across the posterior, and from there to the bound
_PASSES = 3


@dataclass(frozen=True, eq=False)
class Profile:
    """`points` (n, d), in rising order of `values` (n,), are the best fits at those."""

    name: str
    values: Array
    log_likelihoods: Array
    points: Array

    @property
    def interval_95(self) -> list[float | None]:
        """The outermost values within 1.92 of the top; None where the range ends first."""
        roots = np.sqrt(self.log_likelihoods.max() - self.log_likelihoods.clip(min=-1e300))
        level = np.sqrt(DROP_95)
        inside = np.flatnonzero(roots <= level)
        pairs = ([inside[0], inside[0] - 1], [inside[-1], inside[-1] + 1])
        return [
            float(np.interp(level, roots[pair], self.values[pair]))
            if 0 <= pair[1] < len(roots)
            else None
            for pair in pairs
        ]


def profile(
    model: Fittable, data: Array, name: str, best: Array, posterior: WeightedPoints
) -> Profile:
    """Each value is climbed from the posterior's nearest sample, and then from its neighbours."""
    column = model.space.index(name)
    samples = np.vstack([best, posterior.resample(2000, generator(0, "profile"))])
    values = _values(model, column, samples[:, column])
    points = samples[np.abs(samples[:, column] - values[:, None]).argmin(axis=1)]

    def climbed(starts: Array, rows: Array) -> tuple[Array, Array]:
        starts[:, column] = values[rows]
        reached, heights = polish(model, data, _allowed(model, starts, samples, column), column)
        stayed = np.isclose(reached[:, column], values[rows], rtol=1e-6, atol=0)
        return reached, np.where(stayed, heights, -np.inf)

    rows = np.arange(len(values))
    points, heights = climbed(points, rows)
    changed = np.ones(len(values), dtype=bool)
    for _ in range(_PASSES):
        before = heights.copy()
        for step in (1, -1):
            sources = rows[changed & (rows + step >= 0) & (rows + step < len(rows))]
            if len(sources):
                reached, found = climbed(points[sources], sources + step)
                better = found > heights[sources + step]
                targets = sources[better] + step
                points[targets], heights[targets] = reached[better], found[better]
        if not (changed := heights > before + 0.01).any():
            break
    return Profile(name, values, heights, points)


def _values(model: Fittable, column: int, sampled: Array) -> Array:
    """Even steps across the samples, of which the first is the best fit; then growing ones."""
    space, best = model.space, sampled[0]
    far = space.from_scores(np.outer([-6, 6], np.ones(space.dimension)))[:, column]
    bounds = np.array([space.lower[column], space.upper[column]])
    near = np.array([sampled.min(), sampled.max()])
    bounds = np.where(np.isfinite(bounds), bounds, np.sort([*far, *near])[[0, -1]])
    parts = []
    for edge, bound in zip(near, bounds, strict=True):
        parts.append(np.linspace(best, edge, _INNER + 1))
        step, room = max(np.ptp(near) / _INNER, 1e-300), abs(bound - edge)
        if room > step:
            parts.append(edge + np.sign(bound - edge) * np.geomspace(step, room, _OUTER)[:-1])
        parts.append(np.array([bound]))
    return np.unique(np.concatenate(parts))


def _allowed(model: Fittable, starts: Array, samples: Array, column: int) -> Array:
    """A start that a constraint forbids takes the other parameters from a point that it allows."""
    space = model.space
    for row in np.flatnonzero(~space.allowed(starts)):
        others = np.vstack([samples, space.sample(2000, generator(0, "allowed"))])
        others[:, column] = starts[row, column]
        starts[row] = others[space.allowed(others).argmax()]
    return starts
