"""The nearest predictions with some parameters held fixed."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.information.geometry import squared_distances
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import Places

_PROBES = 256


def nearest_fixed(
    projector: Projector,
    fixes: Array,
    owners: Array,
    starts: Places,
    targets: Array,
    width: float,
    enough: Array | float,
) -> tuple[Places, Array]:
    """For each target (n, a), the nearest point under its row `owners` (n,) of `fixes` (c, d).

    A fix has values on the unit box, and NaN for free parameters. Also returns the squared
    distances. Where one is above `enough`, the search starts again from the best of many points.
    """
    surface, fixed = projector.surface, fixes[owners]
    held = ~np.isnan(fixed)
    moved = surface.at(np.where(held, fixed, starts.unit), width, starts.steps, held)
    places, squares = projector.descend(moved, targets, width, held)
    rows = np.flatnonzero(squares > enough)
    if not len(rows):
        return places, squares
    known = np.unique(starts.unit, axis=0)
    pool = np.vstack([some[:: -(-len(some) // _PROBES)] for some in (known, surface.probes)])
    pool += 0.003 * (surface.probes[-1] - pool)  # on a fold there is no slope to follow
    unit = np.empty((len(rows), surface.dimension))
    for owner in np.unique(owners[rows]):
        own, points = owners[rows] == owner, np.where(np.isnan(fixes[owner]), pool, fixes[owner])
        position = surface.position(surface.forecast(points))[:, : targets.shape[1]]
        table = squared_distances(targets[rows[own]], position)
        table[:, ~surface.keeps(points, ~np.isnan(fixes[owner]))] = np.inf
        unit[own] = points[table.argmin(axis=1)]
    fresh = surface.at(unit, width, held=held[rows])
    others, reached = projector.descend(fresh, targets[rows], width, held[rows])
    better = reached < squares[rows]
    places[rows[better]], squares[rows[better]] = others[better], reached[better]
    return places, squares
