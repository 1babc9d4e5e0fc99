"""Starting points for the search for a best fit."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.emulation.searches import emulated
from priorsmith.models.chart import Chart, chart_of
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.posterior.climbs import log_likelihoods

_RANKED = 8  # points that compete for each likely start
_MOST_RANKED = 2000


def scattered(model: Fittable, count: int, charted: bool, rng: np.random.Generator) -> Array:
    """Prior draws, with half of them moved to every scale of the ranges.

    If `charted`, those go where the predictions are found to move, which costs calls.
    """
    space, theta = model.space, model.space.sample(count, rng)
    boxed = np.isfinite(space.upper - space.lower)
    if charted:
        moved = chart_of(model.curve if isinstance(model, Likelihood) else emulated(model))
    else:
        ends = np.where(boxed, [space.lower, space.upper], [theta.min(axis=0), theta.max(axis=0)])
        moved = Chart(ends[0], ends[1], space.log_scaled, {}, theta[:0])
    other = moved.scatter(count, rng)
    # With many parameters, one or another would always be left huge; so some rows shrink whole.
    anchor, whole = np.clip(0, space.lower, space.upper), slice(1, None, 8)
    largest = np.abs(theta - anchor)[whole, boxed].max(axis=1, initial=1, keepdims=True)
    factors = (100 * largest) ** -rng.random(largest.shape)
    other[whole] = anchor + (theta[whole] - anchor) * np.where(space.log_scaled, 1, factors)
    other = np.where(boxed | np.isin(range(space.dimension), list(moved.warps)), other, theta)
    share = np.arange(count) % (4 if charted and moved.warps else 2) > 0
    return np.where((share & space.allowed(other))[:, None], other, theta)


def chosen_starts(
    model: Fittable,
    data: Array,
    pool: Array,
    count: int,
    leader: Array | None,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Half are likely points of `pool` that lie far from any likelier one, and half are blind.

    Once there is a `leader`, the blind ones keep most of its values: a fit often has all but one
    component right. Also returns which starts owe it nothing.
    """
    values = log_likelihoods(
        model if isinstance(model, Likelihood) else emulated(model), data, pool
    )
    order, half = np.argsort(-values), (count + 1) // 2
    possible = max(int((values > -np.inf).sum()), 1)
    top = order[: min(max(min(_RANKED * half, _MOST_RANKED), half), possible)]
    ranks = pool[top].argsort(axis=0).argsort(axis=0).astype(float)
    squares = np.vecdot(ranks, ranks)
    apart = squares[:, None] + squares - 2 * ranks @ ranks.T
    apart = np.where(np.tri(len(top), k=-1, dtype=bool), apart, np.inf).min(axis=1)
    apart[: half // 4] = np.inf
    likely = pool[top[np.argsort(-apart, kind="stable")[:half]]]
    blind = pool[np.sort(order[:possible])[: count // 2]]
    if leader is not None:
        fresh = rng.random(blind.shape) < 0.4
        fresh[np.arange(len(blind)), rng.integers(blind.shape[1], size=len(blind))] = True
        mixed = np.where(fresh, blind, leader)
        blind = np.where(model.space.allowed(mixed)[:, None], mixed, blind)
    own = np.arange(len(likely) + len(blind)) < (count if leader is None else len(likely))
    return np.vstack([likely, blind]), own
