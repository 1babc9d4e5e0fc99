"""Gaussian process regression of many outputs that share one kernel.

The kernel is an inverse multiquadric plus a quadratic trend. It acts on asinh(θ / knee), so each
parameter's scale is learnt too: linear for a large knee, and logarithmic for a small one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array

_JITTER = 2e-14  # of a point's own variance, which keeps the factorisation above rounding
_BLOCK = 60_000  # kernel entries at a time, so that they stay in the cache
_THINNEST = 1e-10  # eigenvalue of the correlations that is whitened
_UPSET = 3.0  # nats for each call that a climb gains, if new calls have overturned the kernel
_MOST_SLACK = 0.3


@dataclass(frozen=True, eq=False)
class Cells:
    """Each point belongs to the nearest of `centres` (k, d), in units of `gauge` (d,)."""

    centres: Array
    gauge: Array

    def distances(self, theta: Array) -> Array:
        return np.asarray(cdist(theta / self.gauge, self.centres / self.gauge))

    def of(self, theta: Array) -> Array:
        return np.asarray(self.distances(theta).argmin(axis=1))


@dataclass(frozen=True, eq=False)
class Kernel:
    """`lengths` (d,) are in standard deviations of `cloud` (k, d), after the map `turn` (d, d).

    A call that lies a distance D from all that matters gets a noise of hypot(`floor`, `slack` × D).
    Points in different `cells` are independent, and each cell is centred on its part of the cloud.
    """

    cloud: Array
    turn: Array
    lengths: Array
    knees: Array
    height: float
    trend: float
    floor: float
    slack: float
    cells: Cells | None = None

    @classmethod
    def first(cls, knees: Array, size: float) -> "Kernel":
        """For values of about this `size`. It needs a frame: see `about`."""
        d, height = len(knees), size + 1e-3
        lengths = np.full(d, 3 * d**0.5)
        return cls(np.empty((0, d)), np.eye(d), lengths, knees, height, height / 3, 1e-3, 0.03)

    def about(self, cloud: Array, whitened: bool, cells: Cells | None = None) -> "Kernel":
        """In the frame of another cloud: along the parameters' axes, or with no correlation."""
        cloud = np.vstack([cloud, cells.centres]) if cells else cloud
        moved = replace(self, cloud=cloud, turn=np.eye(cloud.shape[1]), cells=cells)
        if not whitened:
            return moved
        scores = moved.standard(cloud)
        sizes, axes = np.linalg.eigh(scores.T @ scores / len(cloud))
        return replace(moved, turn=axes / np.sqrt(sizes.clip(min=_THINNEST)) @ axes.T)

    def _cell(self, theta: Array) -> Array:
        return self.cells.of(theta) if self.cells else np.zeros(len(theta), dtype=int)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        bent, cell = np.arcsinh(self.cloud / self.knees), self._cell(self.cloud)
        centres = np.array([bent[cell == k].mean(axis=0) for k in range(cell.max() + 1)])
        spread = (bent - centres[cell]).std(axis=0)
        return centres, np.where(spread > 1e-14 * np.abs(bent).max(axis=0), spread, 1)

    def standard(self, theta: Array) -> Array:
        centres, spread = self._moments
        return (np.arcsinh(theta / self.knees) - centres[self._cell(theta)]) / spread

    def chart(self, theta: Array) -> Array:
        """Coordinates in which to measure what is near, whatever the cell."""
        return np.arcsinh(theta / self.knees) / self._moments[1] @ self.turn

    def places(self, theta: Array) -> Array:
        """(n, d + 1): coordinates within the cell, and then its number."""
        return np.column_stack([self.standard(theta) @ self.turn, self._cell(theta)])

    def terms(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The multiquadric, and the root of the trend, between two sets of `places`."""
        a, b = first[:, :-1] / self.lengths, second[:, :-1] / self.lengths
        near = (-2 * a) @ b.T
        near += 1 + np.vecdot(a, a)[:, None]
        near += np.vecdot(b, b)
        np.reciprocal(np.sqrt(np.maximum(near, 1, out=near), out=near), out=near)
        linear = (first[:, :-1] / len(self.lengths)) @ second[:, :-1].T
        linear += 1
        if self.cells:
            together = first[:, -1:] == second[:, -1]
            return near * together, linear * together
        return near, linear

    def between(self, first: Array, second: Array) -> Array:
        near, linear = self.terms(first, second)
        near *= self.height**2
        linear *= linear
        linear *= self.trend**2
        near += linear
        return near

    def own(self, places: Array) -> Array:
        """The diagonal of `between`."""
        return self.height**2 + (self.trend * (1 + (places[:, :-1] ** 2).mean(axis=1))) ** 2

    def noise(self, places: Array, distances: Array) -> tuple[Array, Array]:
        """Variances (n,): the part that rounding calls for, and the whole."""
        # A squared distance is a difference of squares, and carries their rounding.
        far = self.height**2 * ((places[:, :-1] / self.lengths) ** 2).sum(axis=1) / 10
        jitter = _JITTER * len(places) ** 0.5 * (self.own(places) + far)
        return jitter, jitter + self.floor**2 + (self.slack * distances) ** 2

    def numbers(self) -> Array:
        return np.log([*self.lengths, *self.knees, self.height, self.trend, self.floor, self.slack])

    def with_numbers(self, numbers: Array) -> "Kernel":
        lengths, knees, rest = np.split(np.exp(numbers), [len(self.knees), 2 * len(self.knees)])
        sizes = dict(zip(("height", "trend", "floor", "slack"), rest.tolist(), strict=True))
        return replace(self, lengths=lengths, knees=knees, **sizes)


def _factor(matrix: Array, noise: Array) -> Array:
    """The lower Cholesky factor, with more noise if rounding still defeats it."""
    diagonal = matrix.diagonal().copy()
    for extra in (0, 1e-11, 1e-9, 1e-6, 1e-3):
        np.fill_diagonal(matrix, diagonal * (1 + extra) + noise)
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=True)
        if not failed:
            break
    return np.asarray(factor)


class Process:
    """Conditioned on `values` (n, k) at `theta` (n, d). A variance is the sum over the outputs."""

    def __init__(self, kernel: Kernel, theta: Array, values: Array, distances: Array) -> None:
        self.kernel, self.places = kernel, kernel.places(theta)
        matrix = kernel.between(self.places, self.places)
        self._factor = _factor(matrix, kernel.noise(self.places, distances)[1])
        self._weights = lapack.dpotrs(self._factor, values, lower=True)[0]

    @cached_property
    def _whitener(self) -> Array:
        return np.asarray(lapack.dtrtri(self._factor, lower=True)[0])

    def _whitened(self, rows: Array) -> Array:
        return np.asarray(blas.dtrmm(1.0, self._whitener, rows.T, lower=True)).T

    def _blocks(self, theta: Array) -> list[Array]:
        places, size = self.kernel.places(theta), max(_BLOCK // len(self.places), 32)
        return [places[i : i + size] for i in range(0, max(len(places), 1), size)]

    def mean(self, theta: Array) -> Array:
        rows = (self.kernel.between(block, self.places) for block in self._blocks(theta))
        return np.concatenate([row @ self._weights for row in rows])

    def mean_and_deviation(self, theta: Array) -> tuple[Array, Array]:
        means, variances = [], []
        for block in self._blocks(theta):
            rows = self.kernel.between(block, self.places)
            means.append(rows @ self._weights)
            known = self._whitened(rows)
            variances.append(self.kernel.own(block) - np.vecdot(known, known))
        return np.concatenate(means), np.sqrt(np.concatenate(variances).clip(min=1e-300))

    def left_out(self) -> tuple[Array, Array]:
        """Each call's error (n, k) as the others predict it, and the deviation (n,) they expect."""
        precisions = np.vecdot(self._whitener.T, self._whitener.T)
        return self._weights / precisions[:, None], precisions**-0.5

    def most_telling(self, pool: Array, weights: Array, count: int) -> Array:
        """Rows of `pool`: each has the largest weighted deviation, given those before it."""
        places = self.kernel.places(pool)
        known = self._whitened(self.kernel.between(places, self.places))
        covariance = self.kernel.between(places, places) - known @ known.T
        covariance[np.diag_indices(len(pool))] += 10 * _JITTER * self.kernel.own(places)
        covariance *= weights * weights[:, None]
        order = lapack.dpstrf(covariance.T, lower=True, tol=0, overwrite_a=True)[1]
        return np.asarray(order[:count] - 1)


def likeliest(
    kernel: Kernel, theta: Array, values: Array, distances: Array, knees: Array, afresh: bool
) -> Kernel:
    """`kernel`, moved toward the top of the marginal likelihood; `knees` are the usual ones.

    `afresh` also climbs from short lengths: from long ones, wiggles are soon taken for noise.
    """
    d, size = theta.shape[1], np.abs(values).max() + 1e-6
    usual = np.log([*np.full(d, 3 * d**0.5), *knees, size, size, 1e-3, 0.03])
    widths = np.array([*[2] * d, *[3] * d, 8, 8, 4, 4])
    lower = usual - [*[9] * d, *[25] * d, 30, 30, 5, 12]
    upper = np.array([*usual[: 2 * d] + 9, *usual[2 * d : -2] + 12, np.log(size) + 7, 0])
    upper[-1] = np.log(_MOST_SLACK)

    def cost(numbers: Array) -> tuple[float, Array]:
        value, slopes = _surprise(kernel.with_numbers(numbers), theta, values, distances)
        pull = (numbers - usual) / widths
        return (value + pull @ pull / 2) / len(theta), (slopes + pull / widths) / len(theta)

    def climbed(start: Array, steps: int) -> tuple[float, Array]:
        options = {"maxfun": steps, "maxiter": steps, "maxls": 5, "ftol": 1e-4, "gtol": 1e-3}
        limits, start = np.column_stack([lower, upper]), start.clip(lower, upper)
        found = minimize(cost, start, jac=True, bounds=limits, method="L-BFGS-B", options=options)
        return found.fun, found.x

    ends = [climbed(kernel.numbers(), 30 if afresh else 12)]
    if afresh or cost(kernel.numbers().clip(lower, upper))[0] > ends[0][0] + _UPSET:
        height = np.log(np.median(np.linalg.norm(values, axis=1)) + 1e-6)
        ends.append(
            climbed(np.array([*np.zeros(d), *np.log(knees), height, height - 1, -7, -6]), 30)
        )
    return kernel.with_numbers(min(ends, key=lambda end: end[0])[1])


def _surprise(kernel: Kernel, theta: Array, values: Array, distances: Array) -> tuple[float, Array]:
    """Minus the log marginal likelihood, and its slopes in `kernel.numbers()`."""
    d, located = theta.shape[1], kernel.places(theta)
    places, height, trend = located[:, :-1], kernel.height**2, kernel.trend**2
    near, linear = kernel.terms(located, located)
    jitter, noise = kernel.noise(located, distances)
    squared = linear * linear
    factor = _factor(height * near + trend * squared, noise)
    weights = lapack.dpotrs(factor, values, lower=True)[0]
    value = np.vdot(weights, values) / 2 + np.log(factor.diagonal()).sum()
    half = blas.dsyrk(-1.0, weights, 1.0, lapack.dpotri(factor, lower=True)[0], lower=True)
    # Twice the slope in each entry of the covariance matrix.
    slope, diagonal = half + half.T, half.diagonal()
    np.fill_diagonal(slope, diagonal)
    scaled, bends = places / kernel.lengths, slope * near
    share = height / kernel.own(located)
    sizes = [
        height * bends.sum() + diagonal @ (jitter * share),
        trend * np.vdot(slope, squared) + diagonal @ (jitter * (1 - share)),
        kernel.floor**2 * diagonal.sum(),
        kernel.slack**2 * diagonal @ distances**2,
    ]
    bends *= near
    bends *= near
    by_scaled = height * (bends @ scaled - bends.sum(axis=1)[:, None] * scaled)
    by_places = by_scaled / kernel.lengths + 2 * trend / d * ((slope * linear) @ places)
    up, down = (replace(kernel, knees=kernel.knees * np.exp(h)) for h in (1e-3, -1e-3))
    moves = (up.standard(theta) - down.standard(theta)) / 2e-3
    by_knees = ((by_places @ kernel.turn.T) * moves).sum(axis=0)
    return float(value), np.array([*-(by_scaled * scaled).sum(axis=0), *by_knees, *sizes])
