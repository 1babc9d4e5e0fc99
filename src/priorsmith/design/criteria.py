"""Fast, smooth stand-ins for the information, which steer the search. They report nothing.

Both see an experiment as `features` (n, r, s): for each of n points of the prior, r coordinates in
noise widths. Independent measurements put their coordinates side by side.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.information.geometry import squared_distances
from priorsmith.models.noise.base import Noise

Forecaster = Callable[[dict[str, Any]], tuple[Noise, Array]]  # arguments -> noise, (n, s, w)

_SHARPNESS = 0.4  # with it, Overlap is within 0.04 nats of a linear model's I, up to 2.5 nats
_HEADROOM = 2.0  # nats below the log of the number of draws
_COARSE = 32
_CONTRASTS = 24
_REWEIGHTINGS = 40
_KIN = 0.08  # the share of the points that count as having one value of the target


class Criterion(ABC):
    """`forecaster` gives the forecasts at the criterion's own points."""

    exact_gains = True
    resolution = 0.002  # nats by which it must prefer a design, for that to be worth a score

    def __init__(self, forecaster: Forecaster) -> None:
        self.forecaster = forecaster

    @abstractmethod
    def embed(self, noise: Noise, forecasts: Array) -> Array:
        """(n, s, w) -> (n, r, s')."""

    @abstractmethod
    def value(self, features: Array) -> float: ...

    def coarse(self) -> "Criterion":
        """A quicker likeness, to sort out the starts of a search."""
        return self

    def slope(self, features: Array) -> Array:
        """The derivative of `value` by each feature, which only values within bounds need."""
        raise NotImplementedError

    @abstractmethod
    def with_each(self, features: Array, pieces: Array) -> Array:
        """(C,) about the value with each of `pieces` (n, C, r, s) beside `features`."""


class Fisher(Criterion):
    """The mean of ½ log det(1 + F) in normal scores: exact for a linear Gaussian model.

    `steps` (d,) are those of the forecasts' stencil. With `gradients` (n, q, d) of some quantities,
    what would be learnt if they were known is taken off. With `log_volumes` (n,), the mean is of
    the number of distinguishable points instead of its log, which stands for the capacity.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        steps: Array,
        gradients: Array | None = None,
        log_volumes: Array | None = None,
    ) -> None:
        super().__init__(forecaster)
        self._steps, self._gradients, self._log_volumes = steps, gradients, log_volumes
        # Each term sees the directions that its frame spans, in which the prior is 1 wide.
        self._frames: list[tuple[int, Array]] = [(1, np.eye(len(steps)))]
        if gradients is not None:
            self._frames.append((-1, np.eye(len(steps)) - np.linalg.pinv(gradients) @ gradients))

    def embed(self, noise: Noise, forecasts: Array) -> Array:
        embedded = noise.embed_smoothly(forecasts[:, 0], forecasts)
        return (embedded[:, 1:] - embedded[:, :1]).mT / self._steps

    def coarse(self) -> "Fisher":
        """At the first points alone, which are evenly spread too."""

        def forecaster(arguments: dict[str, Any]) -> tuple[Noise, Array]:
            noise, forecasts = self.forecaster(arguments)
            return noise, forecasts[:_COARSE]

        gradients, volumes = (
            None if part is None else part[:_COARSE]
            for part in (self._gradients, self._log_volumes)
        )
        return Fisher(forecaster, self._steps, gradients, volumes)

    def local(self, features: Array) -> Array:
        """(n,) the information about each point's surroundings."""
        return np.sum([sign * size for sign, size, _ in self._terms(features, False)], axis=0)

    def value(self, features: Array) -> float:
        return float(self._mean(self.local(features)[:, None])[0])

    def slope(self, features: Array) -> Array:
        weights = np.full(len(features), 1 / len(features))
        if self._log_volumes is not None:
            weights = softmax(self.local(features) + self._log_volumes)
        slopes = [sign * (features @ root) @ root.mT for sign, _, root in self._terms(features)]
        return weights[:, None, None] * np.sum(slopes, axis=0)

    def with_each(self, features: Array, pieces: Array) -> Array:
        local = np.zeros(pieces.shape[:2])
        for sign, size, root in self._terms(features):
            # With the options innermost in memory, the sums over the few parameters are quick.
            news = (root.mT @ pieces.reshape(len(pieces), -1, pieces.shape[3]).mT).mT
            local += sign * (size[:, None] + _half_log_det(news.reshape(pieces.shape)))
        return self._mean(local)

    def _terms(self, features: Array, roots: bool = True) -> list[tuple[int, Array, Array]]:
        """For each frame: its sign, ½ log det of the precision, and a root of the covariance."""
        count, _, d = features.shape
        prior, terms = np.broadcast_to(np.eye(d), (count, d, d)), []
        for sign, frame in self._frames:
            seen = features if sign > 0 else features @ frame
            factor = np.asarray(np.linalg.qr(np.concatenate([seen, prior], axis=1), mode="r"))
            size = np.log(np.abs(np.diagonal(factor, axis1=1, axis2=2))).sum(axis=1)
            terms.append((sign, size, frame @ np.linalg.inv(factor) if roots else factor))
        return terms

    def _mean(self, local: Array) -> Array:
        if self._log_volumes is None:
            return local.mean(axis=0)
        return logsumexp(local + self._log_volumes[:, None], axis=0)


class Overlap(Criterion):
    """-Σ w log Σ w' exp(-a |y - y'|² / 2), after Kolchinsky and Tracey (2017).

    It sees what Fisher's metric cannot: distant points that give the same data. With `kinship`
    (n, n), the weight of each point given the target's value at another, the same sum under those
    weights is taken off.
    """

    exact_gains = False

    def __init__(
        self, forecaster: Forecaster, weights: Array, kinship: Array | None = None
    ) -> None:
        super().__init__(forecaster)
        self._weights, self._sharpness = weights, _SHARPNESS
        self._priors = [(1, weights[None].astype(np.float32))]
        if kinship is not None:
            self._priors.append((-1, (kinship / kinship.sum(axis=1)[:, None]).astype(np.float32)))

    def blur_until_unsaturated(self, features: Array) -> None:
        """Widen the noise until the draws overlap, as a density's do.

        The best design for wider noise is another one, so only a large gain then means anything.
        """
        for _ in range(60):
            kernel = self._kernel(features)
            shares = [(kernel * prior).sum(axis=1) / prior.max(axis=1) for _, prior in self._priors]
            if min(self._weights @ np.log(share) for share in shares) > _HEADROOM:
                break
            self._sharpness /= 2
        if self._sharpness < _SHARPNESS / 10:
            self.resolution = 0.1

    def embed(self, noise: Noise, forecasts: Array) -> Array:
        return noise.embed(forecasts[:, 0])[:, :, None]

    def value(self, features: Array) -> float:
        kernel = self._kernel(features)
        totals = [(sign, np.vecdot(kernel, prior).astype(float)) for sign, prior in self._priors]
        return -sum(sign * float(self._weights @ np.log(total)) for sign, total in totals)

    def slope(self, features: Array) -> Array:
        kernel, points = self._kernel(features), features[:, :, 0] - features[:, :, 0].mean(axis=0)
        pulls = np.zeros(kernel.shape)
        for sign, prior in self._priors:
            pulls += kernel * prior * (sign * self._weights / np.vecdot(kernel, prior))[:, None]
        ties = pulls.sum(axis=0) + pulls.sum(axis=1)
        slopes = ties[:, None] * points - pulls @ points - pulls.T @ points
        return self._sharpness * slopes[:, :, None]

    def with_each(self, features: Array, pieces: Array) -> Array:
        """Each point meets only a few others, picked by their overlap with it."""
        kernel, count = self._kernel(features), len(features)
        points = pieces[..., 0] - pieces[..., 0].mean(axis=0)
        points = (points * np.sqrt(self._sharpness / 2)).astype(np.float32)
        rows, values = np.arange(count), np.zeros(pieces.shape[1])
        for sign, prior in self._priors:
            overlaps = kernel * prior
            own = overlaps[rows, rows].copy()
            overlaps[rows, rows] = 0
            running = overlaps.cumsum(axis=1)
            rest = running[:, -1]
            # One search serves all rows, as each is lifted above the one before.
            lifted = (running / (rest[:, None] + 1e-30) + 2.0 * rows[:, None]).ravel()
            total = np.zeros(pieces.shape[:2], dtype=np.float32)
            for k in range(_CONTRASTS):
                positions = 2.0 * rows + (k + (0.618034 * rows + 0.5) % 1) / _CONTRASTS
                others = (np.searchsorted(lifted, positions) - rows * count).clip(0, count - 1)
                gaps = points[others] - points
                total += np.exp(-np.einsum("ncr,ncr->nc", gaps, gaps).clip(max=60))
            values -= (
                sign * self._weights @ np.log(own[:, None] + rest[:, None] * total / _CONTRASTS)
            )
        return values

    def _kernel(self, features: Array) -> Array:
        points = (features[:, :, 0] - features[:, :, 0].mean(axis=0)) * np.sqrt(self._sharpness / 2)
        kernel = squared_distances(points, points).astype(np.float32).clip(0, 60)
        np.fill_diagonal(kernel, 0)
        return np.exp(np.negative(kernel, out=kernel), out=kernel)


class Diversity(Overlap):
    """The log of the greatest diversity of the points, -log Σ w w' exp(-a |y - y'|² / 2), over
    their weights (Leinster and Meckes 2016). On a segment that is close to the capacity.

    The points must cover all that the model can predict, its edges too.
    """

    def __init__(self, forecaster: Forecaster, count: int) -> None:
        super().__init__(forecaster, np.full(count, 1 / count))

    def value(self, features: Array) -> float:
        kernel = self._kernel(features)
        weights = self._reweighted(kernel, _REWEIGHTINGS)
        return -float(np.log(weights @ kernel @ weights))

    def slope(self, features: Array) -> Array:
        self._reweighted(self._kernel(features), _REWEIGHTINGS)
        return super().slope(features)

    def with_each(self, features: Array, pieces: Array) -> Array:
        """The best weights would leave out the very points that a new measurement tells apart."""
        self._reweighted(self._kernel(features), 1)
        return super().with_each(features, pieces)

    def _reweighted(self, kernel: Array, steps: int) -> Array:
        weights = np.full(len(kernel), 1 / len(kernel), dtype=np.float32)
        for _ in range(steps):
            weights = (weights / (kernel @ weights)).clip(min=1e-9)
            weights /= weights.sum()
        self._weights, self._priors = weights, [(1, weights[None])]
        return weights


def kinship_of(values: Array) -> Array:
    """(n, q) -> (n, n): how nearly each pair of points have the same target."""
    ranks = rankdata(values, axis=0) / len(values)
    width = _KIN ** (1 / values.shape[1]) / np.sqrt(2 * np.pi)
    return np.exp(-(squared_distances(ranks, ranks) / (2 * width**2)).clip(max=60))


def _half_log_det(rows: Array) -> Array:
    """½ log det(1 + A Aᵀ) for many small A (..., r, d), by elimination across all at once."""
    rows = rows.mT if rows.shape[-2] > rows.shape[-1] else rows
    size = rows.shape[-2]
    if size == 1:
        return np.log1p(np.einsum("...rd,...rd->...", rows, rows)) / 2
    if size > 4:
        return np.linalg.slogdet(np.eye(size) + rows @ rows.mT)[1] / 2
    gram = {
        (i, j): np.einsum("...d,...d->...", rows[..., i, :], rows[..., j, :]) + (i == j)
        for i in range(size)
        for j in range(i, size)
    }
    determinant = np.ones(rows.shape[:-2])
    for k in range(size):
        pivot = np.maximum(gram[k, k], 1)
        determinant *= pivot
        for i, j in gram:
            if i > k:
                gram[i, j] = gram[i, j] - gram[k, i] * gram[k, j] / pivot
    return np.log(determinant) / 2
