"""Local searches for the best fit, whether or not the model has residuals."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.climb import climb
from priorsmith.core.marginals import FARTHEST_SCORE
from priorsmith.core.space import Space
from priorsmith.emulation.searches import emulated
from priorsmith.models.fit import BLOCK, local_fits
from priorsmith.models.likelihood import Fittable, Likelihood

_LOOSE = 0.05  # of a score's pull on a bounded parameter, which keeps it from sticking at a bound
_AT_A_BOUND = 8.0
_LONG_CLIMBS = (40, 100, 260)  # iterations
_HOPE = 10  # a climb goes on if so many times its last gain would put it in the lead


def log_likelihoods(model: Fittable, data: Array, theta: Array) -> Array:
    """`model.log_likelihood` in blocks, so that long data stay in the cache."""
    size = max(BLOCK // 10 // max(len(data), 25), 1)
    blocks = [model.log_likelihood(data, theta[i : i + size]) for i in range(0, len(theta), size)]
    return np.concatenate([np.empty(0), *blocks])


def scores_of(space: Space, theta: Array) -> Array:
    """Normal scores, with a point on a bound put just inside it."""
    scores = np.nan_to_num(space.to_scores(theta))
    bounded = np.isfinite(np.where(scores < 0, space.lower, space.upper))
    on_bound = bounded & (np.abs(scores) >= FARTHEST_SCORE)
    return np.where(on_bound, _AT_A_BOUND * np.sign(scores), scores)


def explore(model: Fittable, data: Array, starts: Array) -> tuple[Array, Array]:
    """Where climbs from `starts` end, and their merits.

    The merit is the log-likelihood, less the pull of any unbounded priors: those keep the model
    from being called where nobody meant it to be.
    """
    space = model.space
    unbounded = ~np.isfinite(space.upper - space.lower)
    if isinstance(model, Likelihood):
        pull = np.where(unbounded, 1, _LOOSE) / 2
        found = climb(
            lambda z: log_likelihoods(model, data, space.from_scores(z)) - z**2 @ pull,
            scores_of(space, starts),
            tolerance=0.003,
            iterations=60,
        )
        return space.from_scores(found.points), found.values

    def merits(theta: Array, values: Array) -> Array:
        pulled = space.to_scores(theta)[:, unbounded] if unbounded.any() else theta[:, :0]
        return values - np.vecdot(pulled, pulled) / 2

    # A short climb for all, then a long one for the best quarter.
    quick = emulated(model)
    points, values = local_fits(quick, data, starts, tolerance=1e-5, iterations=40, tethered=True)
    values = merits(points, values if quick is model else log_likelihoods(model, data, points))
    best = np.argsort(-values)[: max(len(starts) // 4, 1)]
    for iterations in _LONG_CLIMBS:
        points[best], reached = local_fits(
            model, data, points[best], tolerance=1e-9, iterations=iterations, tethered=True
        )
        reached = merits(points[best], reached).clip(min=-1e300)
        gains, values[best] = reached - values[best], reached
        best = best[(gains > 1e-5) & (values[best] + _HOPE * gains > values.max())]
        if not len(best):
            break
    return points, values


def polish(
    model: Fittable, data: Array, starts: Array, held: int | None = None, tolerance: float = 1e-9
) -> tuple[Array, Array]:
    """The likelihood's own maxima near `starts`, and their values. Column `held` does not move."""
    space, tolerance = model.space, tolerance if held is None else 1e-4
    moving = np.arange(space.dimension) != held
    if not isinstance(model, Likelihood):
        fixed = np.broadcast_to(~moving, starts.shape)
        return local_fits(model, data, starts, tolerance=tolerance, iterations=100, held=fixed)
    if not moving.any():
        return starts, log_likelihoods(model, data, starts)
    if held is not None and len(starts) > 1:
        each = [polish(model, data, start[None], held) for start in starts]
        return np.vstack([point for point, _ in each]), np.hstack([value for _, value in each])
    first = scores_of(space, starts)

    def place(scores: Array) -> Array:
        whole = np.repeat(first[:1], len(scores), axis=0)
        whole[:, moving] = scores
        theta = np.where(moving, space.from_scores(whole), starts[0])
        return space.constraint.onto_edge(theta) if space.constraint else theta

    found = climb(
        lambda scores: log_likelihoods(model, data, place(scores)),
        first[:, moving],
        tolerance=max(tolerance, 1e-7),
        step=0.005,
    )
    return place(found.points), found.values
