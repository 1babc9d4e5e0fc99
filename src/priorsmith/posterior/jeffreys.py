"""The Jeffreys prior as a tilt of plain distributions, for the evidence."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.marginals import Marginal
from priorsmith.core.space import Space
from priorsmith.emulation.searches import emulated
from priorsmith.models.chart import chart_of
from priorsmith.models.jacobian import log_jeffreys_density
from priorsmith.models.model import Model
from priorsmith.models.symmetry import interchangeable
from priorsmith.models.warp import Warp


def covering_space(model: Model) -> Space:
    """Distributions that cover each range, and have weight wherever the predictions move."""
    space = model.space
    warps = dict(chart_of(emulated(model)).warps)
    for components in interchangeable(model) if warps and space.independent else ():
        for first, *others in components.T.tolist():  # equal distributions keep the symmetry
            if found := [warps[i] for i in (first, *others) if i in warps]:
                warps |= dict.fromkeys((first, *others), found[0])
    flat = np.flatnonzero(np.isfinite(space.upper - space.lower) & ~space.log_scaled).tolist()
    ranges = {i: (space.lower[i], space.upper[i]) for i in flat}
    return space.replaced(
        {space.names[i]: _Warped(warps[i], *r) if i in warps else r for i, r in ranges.items()}
    )


def log_tilt(model: Model, space: Space, log_volume: float, theta: Array) -> Array:
    """The Jeffreys prior over the distributions of `space`; -inf outside a constraint."""
    log_priors, tilts = space.log_prior(theta), np.full(len(theta), -np.inf)
    if (inside := log_priors > -np.inf).any():
        tilts[inside] = log_jeffreys_density(model, theta[inside]) - log_priors[inside]
    return tilts - log_volume


class _Warped(Marginal):
    """The distribution that is even on a chart."""

    def __init__(self, warp: Warp, lower: float, upper: float) -> None:
        self._warp, self.lower, self.upper = warp, lower, upper

    def quantile(self, below: Array) -> Array:
        return self._warp(below)

    def upper_quantile(self, above: Array) -> Array:
        return self._warp(1 - above)

    def below(self, values: Array) -> Array:
        return self._warp.inverse(values)

    def above(self, values: Array) -> Array:
        return 1 - self._warp.inverse(values)

    def log_density(self, values: Array) -> Array:
        return -self._warp.log_slope(self._warp.inverse(values))
