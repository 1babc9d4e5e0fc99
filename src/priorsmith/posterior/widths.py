"""Widths of the noise, integrated out of the evidence at no further call of the model.

For a width σ that n data share, L ∝ σ⁻ⁿ exp(-G), where the misfit G falls as σ^-q: q is 2 for
normal noise and 1 for Laplace's. Under a flat or log-flat prior, G has a gamma distribution, cut
off by the bounds of σ. Sampled instead, σ makes a funnel from the good fits out to the worst.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.models.fit import BLOCK
from priorsmith.models.model import Model

_PROBES = 16
_UNDERFLOW = 1e-280


@dataclass(frozen=True, eq=False)
class Width:
    """The `column` of θ, and its `place` in a forecast. It scales the noise of `rows`."""

    column: int
    place: int
    rows: Array
    power: int


def noise_widths(model: Model, data: Array, peak: Array) -> list[Width]:
    """The parameters that do nothing but scale some noise, at `peak` (d,) and at random points."""
    space, noise = model.space, model.noise
    flat = np.isin(space.families, ("uniform", "loguniform")) & ~space.coupled & ~space.periodic
    named = np.isin(space.names, noise.parameters) & flat & (space.lower >= 0)
    if not named.any():
        return []
    theta = np.vstack([peak, space.sample(_PROBES, generator(0, "widths"))])
    theta[:, named] = np.where(peak > 0, peak, space.typical)[named]
    forecasts, worked = model.attempt(theta)
    theta, forecasts = theta[worked], forecasts[worked]
    misfits, values = (
        noise.residuals(data, forecasts) ** 2 / 2,
        noise.log_likelihood(data, forecasts),
    )
    found = []
    for column in np.flatnonzero(named).tolist():
        place = model.outputs + noise.parameters.index(space.names[column])
        other, expected = theta.copy(), forecasts.copy()
        other[:, column] = expected[:, place] = space.typical[column] * 1.1
        if not np.array_equal(model.forecast(other), expected):
            continue
        ratio = theta[0, column] / other[0, column]
        changed = noise.residuals(data, expected) ** 2 / 2
        rows = (changed != misfits).any(axis=0)
        gains = rows.sum() * np.log(ratio) + (misfits - changed).sum(axis=1)
        sizes = 1 + (misfits + changed).sum(axis=1)
        exact = np.abs(noise.log_likelihood(data, expected) - values - gains) < 1e-9 * sizes
        found += [
            Width(column, place, rows, power)
            for power in (1, 2)
            if rows.sum() > 1
            and exact.all()
            and np.allclose(changed[:, rows], ratio**power * misfits[:, rows], rtol=1e-9, atol=0)
        ]
    shared = np.sum([width.rows for width in found], axis=0) > 1
    return [width for width in found if not (width.rows & shared).any()]


class WidthPart:
    """The likelihood of `data` as a function of the other parameters' normal scores."""

    def __init__(self, model: Model, data: Array, widths: list[Width]) -> None:
        self.model, self.space, self.data = model, model.space, data
        self.columns = [width.column for width in widths]
        self.others = [i for i in range(self.space.dimension) if i not in self.columns]
        self._places = [width.place for width in widths]
        self._rows = np.array([width.rows for width in widths], dtype=float).T
        self._powers = np.array([width.power for width in widths])
        self._lower, self._upper = self.space.lower[self.columns], self.space.upper[self.columns]
        self._flat = ~self.space.log_scaled[self.columns]
        self._shapes = (self._rows.sum(axis=0) - self._flat) / self._powers
        with np.errstate(divide="ignore"):
            spans = np.where(
                self._flat, self._upper - self._lower, np.log(self._upper / self._lower)
            )
        self._log_span = np.log(spans * self._powers).sum()

    def envelope(self, scores: Array) -> Array:
        """(n,) log ∫ L dπ over the widths."""
        size = max(BLOCK // 10 // len(self.data), 1)
        blocks = (self._log_mass(scores[i : i + size]) for i in range(0, len(scores), size))
        return np.concatenate([np.empty(0), *blocks])

    def complete(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Whole points θ (n, d) with widths from their exact distribution, and so no weights."""
        theta, size = self._theta(scores), max(BLOCK // len(self.data), 1)
        for first in range(0, len(theta), size):
            block = theta[first : first + size]
            gamma = self._gamma(self.model.forecast(block))
            block[:, self.columns] = self._widths(gamma, gamma.draw(rng))
        return theta, np.zeros(len(theta))

    def typical(self, scores: Array) -> Array:
        theta = self._theta(scores)
        gamma = self._gamma(self.model.forecast(theta))
        theta[:, self.columns] = self._widths(gamma, gamma.top)
        return theta

    def _theta(self, scores: Array) -> Array:
        whole = np.zeros((len(scores), self.space.dimension))
        whole[:, self.others] = scores
        return self.space.from_scores(whole)

    def _log_mass(self, scores: Array) -> Array:
        theta = self._theta(scores)
        forecasts, worked = self.model.attempt(theta)
        gamma = self._gamma(forecasts)
        forecasts[:, self._places] = best = self._widths(gamma, gamma.top)
        values = self.model.noise.log_likelihood(self.data, forecasts) - self._log_span
        values += (gamma.log_breadth() + self._flat * np.log(best)).sum(axis=1)
        return np.where(worked & self.space.allowed(theta), values, -np.inf)

    def _gamma(self, forecasts: Array) -> "_CutGamma":
        forecasts = forecasts.copy()
        forecasts[:, self._places] = self._upper
        residuals = self.model.noise.residuals(self.data, forecasts).clip(-1e100, 1e100)
        least = (residuals**2 @ self._rows / 2).clip(min=1e-200)
        with np.errstate(divide="ignore", over="ignore"):
            return _CutGamma(
                self._shapes, least, least * (self._upper / self._lower) ** self._powers
            )

    def _widths(self, gamma: "_CutGamma", misfits: Array) -> Array:
        widths = self._upper * (gamma.low / misfits) ** (1 / self._powers)
        return widths.clip(self._lower, self._upper)


class _CutGamma:
    """G of this `shape`, between `low` and `high`. The density of log G is highest at `top`.

    So far out in a tail that its mass underflows, that density is exponential.
    """

    def __init__(self, shape: Array, low: Array, high: Array) -> None:
        self.shape, self.low, self.top = shape, low, np.clip(shape, low, high)
        self._above = low > shape  # where the upper tail keeps the digits
        ends = np.array([low, high])
        self._ends = np.where(
            self._above, special.gammaincc(shape, ends), special.gammainc(shape, ends)
        )
        self._mass = np.abs(self._ends[1] - self._ends[0]).clip(min=_UNDERFLOW)
        self._far = self._mass == _UNDERFLOW
        self._slope = np.where(self._far, shape - self.top, 1)

    def log_breadth(self) -> Array:
        """The log of the mass, over the density at `top`."""
        density = self.shape * np.log(self.top) - self.top - special.gammaln(self.shape)
        return np.where(self._far, -np.log(np.abs(self._slope)), np.log(self._mass) - density)

    def draw(self, rng: np.random.Generator) -> Array:
        share = 1 - rng.random(self.top.shape)
        level = self._ends[0] + share * (self._ends[1] - self._ends[0])
        upper, lower = (f(self.shape, level) for f in (special.gammainccinv, special.gammaincinv))
        far = self.top * share ** (1 / self._slope)
        return np.where(self._far, far, np.where(self._above, upper, lower))
