"""Sampled integrals for any noise, by importance sampling.

Data are drawn at each point of a focus, and every draw serves all the points near it. Normalising
each point's weights over the pool makes it a finite channel, whose f_KL is smooth in y.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import principal_frame
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.varying import Varying

_REACH = 7.5  # points this many noise widths apart share less than 1e-4 of their data
_POOL = 2**26  # numbers held
_CACHED = 2**17  # numbers in one table
_OVERLAP_DRAWS = 128
_OWN_DRAWS = 32


class PooledDraws:
    """A `SampledEvaluator` for any noise."""

    method = "sampled"
    flops = 200.0

    def __init__(self, noise: Noise) -> None:
        self._noise = noise

    def most_draws(self, points: Array) -> int:
        return 2 ** int(np.clip(np.log2(_POOL / (points.size + 3 * len(points))), 4, 13))

    def marginal(
        self, predictions: Array, weights: Array, draws: int, seed: int, focus: Array | None = None
    ) -> "PooledMarginal":
        return PooledMarginal(self._noise, predictions, weights, draws, seed, focus)


def spread_draws(noise: Noise, predictions: Array, draws: int, seed: int) -> Iterator[Array]:
    """(draws, m) data for each prediction, most evenly spread along the widest axes."""
    rng = generator(seed, "draws")
    axes = principal_frame(noise.embed(predictions), 1e-3, most=8).axes
    if noise.parameters:  # the embedding has more axes than there are data
        axes = principal_frame(predictions[:, : -len(noise.parameters)], most=8).axes
    along = sobol_normals(draws, axes.shape[1], seed)
    across = rng.standard_normal((2 * draws, len(axes)))
    across -= across @ axes @ axes.T
    for prediction in predictions:
        # Signs and a pairing of its own keep each point's error apart from its neighbours'.
        signs, start = rng.choice([-1, 1], axes.shape[1]), rng.integers(draws)
        yield noise.draw(prediction, along @ (axes * signs).T + across[start : start + draws], rng)


def log_mixture(table: Array, weights: Array) -> Array:
    """log Σ_b w_b exp(table_b), (K, N) and (..., K) -> (..., N)."""
    peak = table.max(axis=0)
    total = weights.astype(table.dtype) @ _exp(table - peak)
    return peak + np.log(np.maximum(total, 1e-38))


def _exp(values: Array) -> Array:
    """In place, and clear of slow denormal numbers."""
    return np.exp(values.clip(-60, 40, out=values), out=values)


def _as_gaussian(noise: Noise, forecasts: Array) -> tuple[Gaussian, Array] | None:
    """The noise and the means, if that is Gaussian of a varying width: linear in x and x²."""
    family, means = noise.split(forecasts) if isinstance(noise, Varying) else (noise, forecasts)
    plain = type(family) is Gaussian and family.limit is None and not noise.normal
    return (family, means) if plain and isinstance(family, Gaussian) else None


def _features(noise: Noise, predictions: Array) -> Array:
    """What a likelihood needs of predictions: η and -A if the family has them, else themselves."""
    if gaussian := _as_gaussian(noise, predictions):
        means = gaussian[1]
        precisions = np.broadcast_to(gaussian[0].width(means) ** -2.0, means.shape)
        normaliser = (precisions * means**2 - np.log(precisions)).sum(axis=-1, keepdims=True)
        return np.concatenate([precisions * means, -precisions / 2, -normaliser / 2], axis=-1)
    natural = noise.natural(predictions)
    if natural is None:
        return predictions
    return np.concatenate([natural[0], -natural[1][..., None]], axis=-1)


class _Source:
    """The draws from one point. Log-likelihoods are taken against that point's own, which leaves
    them small enough for single precision."""

    log_density: Array  # of the whole pool, times its size
    log_marginal: Array

    def __init__(self, noise: Noise, features: Array, data: Array, squared: bool) -> None:
        self._noise, self._features = noise, features
        self.linear = squared or (not noise.parameters and len(features) > data.shape[1])
        data = np.hstack([data, data**2]) if squared else data
        self.first = np.append(data[0], 1)
        if self.linear:
            self.data = np.vstack([(data - data[0]).T, np.ones(len(data))], dtype=np.float32)
        else:
            self.data, self._own = data, noise.log_likelihood_table(data, features[None])

    def table(self, features: Array) -> Array:
        if not self.linear:
            return self._noise.log_likelihood_table(self.data, features) - self._own
        changes = features - self._features
        changes[:, -1] = changes @ self.first
        return changes.astype(np.float32) @ self.data

    def moments(self, coefficients: Array, nearby: Array) -> Array:
        """Sums over the draws, (2, n, N) -> (2, n, ·): of (x, 1) if the log-likelihood is linear in
        that, or else of the log-likelihood itself at the (n, s, ·) `nearby` features."""
        if not self.linear:
            table = self.table(nearby.reshape(-1, nearby.shape[2])).reshape(*nearby.shape[:2], -1)
            return np.vecdot(coefficients[:, :, None], table)
        sums = (coefficients @ self.data.T).astype(float)
        sums[..., :-1] += sums[..., -1:] * self.first[:-1]
        return sums


class PooledMarginal:
    linearised: ClassVar[bool] = True

    def __init__(
        self,
        noise: Noise,
        predictions: Array,
        weights: Array,
        draws: int,
        seed: int,
        focus: Array | None,
    ) -> None:
        self._noise, self._atoms, self._weights = noise, predictions, weights
        points = predictions if focus is None else focus
        self._centres, embedded = noise.embed(points), noise.embed(predictions)
        features, atoms = _features(noise, points), _features(noise, predictions)
        # Heavy tails, or a width that varies, let data reach points that are far in `embed`.
        squared = _as_gaussian(noise, points[:1]) is not None
        light = noise.flat if squared else noise.natural(points[:1]) is not None
        self._pool, self._reach = [], _REACH if light or noise.normal else np.inf
        pool = zip(self._neighbours(points), spread_draws(noise, points, draws, seed), strict=True)
        for i, (near, data) in enumerate(pool):
            source, counts = _Source(noise, features[i], data, squared), np.full(len(near), draws)
            table = source.table(features[near])
            if focus is None:
                both = log_mixture(table, np.stack([counts, weights[near]]))
                source.log_density, source.log_marginal = both
            else:
                source.log_density = log_mixture(table, counts)
                distances = np.linalg.norm(embedded - self._centres[i], axis=1)
                near = np.flatnonzero(distances < distances.min() + self._reach)
                parts = np.array_split(near, -(-len(near) * draws // (8 * _CACHED)))
                logs = [log_mixture(source.table(atoms[part]), weights[part]) for part in parts]
                source.log_marginal = np.logaddexp.reduce(logs)
            self._pool.append(source)

    def divergence(self, predictions: Array) -> Array:
        mass, total = np.zeros((2, len(predictions)))
        for rows, _, weights, log_ratio in self._visits(predictions):
            mass[rows] += weights.sum(axis=1)
            total[rows] += np.vecdot(weights, log_ratio)
        return self._value(predictions, mass, total)

    def around(self, predictions: Array, nearby: Array) -> tuple[Array, Array]:
        """The change in f_KL is the covariance of the log-ratio with that in log-likelihood."""
        features = _features(self._noise, np.concatenate([predictions[:, None], nearby], axis=1))
        linear = self._pool[0].linear
        sums = np.zeros((2, len(predictions)))
        moments = np.zeros((*sums.shape, features.shape[2 if linear else 1]))
        for rows, source, weights, log_ratio in self._visits(predictions):
            both = np.stack([weights, weights * log_ratio])
            part = source.moments(both, features if linear else features[rows])
            moments[:, rows] += part
            sums[:, rows] += part[..., -1] if linear else both.sum(axis=2)
        mass, total = sums
        covariance = (moments[1] - (total / mass)[:, None] * moments[0]) / mass[:, None]
        if linear:
            covariance = np.einsum("nm,nsm->ns", covariance, features)
        return self._value(predictions, mass, total), covariance[:, 1:] - covariance[:, :1]

    def overlap(self) -> Array:
        overlap, few = np.zeros((len(self._atoms), len(self._atoms))), slice(_OVERLAP_DRAWS)
        features = _features(self._noise, self._atoms)
        for rows, source in zip(self._neighbours(self._atoms), self._pool, strict=True):
            middle = (source.log_density + source.log_marginal) / 2
            table = _exp(source.table(features[rows])[:, few] - middle[few]).astype(float)
            overlap[np.ix_(rows, rows)] += table @ table.T * (len(middle) / table.shape[1])
        return overlap

    def _value(self, predictions: Array, mass: Array, total: Array) -> Array:
        """A point that the pool hardly reaches gets the Gaussian divergence from its best atom.

        Where the embedding is too rough for that, it gets draws of its own.
        """
        values, lost = total / mass - np.log(mass), mass < 0.05
        if lost.any() and self._noise.flat:
            embed = self._noise.embed
            squares = cdist(embed(predictions[lost]), embed(self._atoms), "sqeuclidean")
            values[lost] = (squares / 2 - np.log(self._weights + 1e-300)).min(axis=1)
        elif lost.any():
            values[lost] = self._from_own_draws(predictions[lost])
        return values

    def _from_own_draws(self, predictions: Array) -> Array:
        noise, repeated = self._noise, predictions.repeat(_OWN_DRAWS, axis=0)
        data = noise.sample(repeated, generator(0, "own draws"))
        blocks = np.array_split(data, -(-len(data) * len(self._atoms) // (8 * _CACHED)))
        logs = [
            log_mixture(noise.log_likelihood_table(x, self._atoms), self._weights) for x in blocks
        ]
        terms = noise.log_likelihood(data, repeated) - np.concatenate(logs)
        return terms.reshape(-1, _OWN_DRAWS).mean(axis=1)

    def _neighbours(self, predictions: Array) -> list[Array]:
        """For each source of draws, the rows that it serves. Every row has its nearest."""
        distances = cdist(self._centres, self._noise.embed(predictions))
        reach = distances.min(axis=0).clip(min=self._reach)
        return [np.flatnonzero(row) for row in distances <= reach]

    def _visits(self, predictions: Array) -> Iterator[tuple[Array, _Source, Array, Array]]:
        """For each source: rows near it, the source, their weights and their log-ratios."""
        features = _features(self._noise, predictions)
        for near, source in zip(self._neighbours(predictions), self._pool, strict=True):
            size = max(_CACHED // len(source.log_density), 32)
            for rows in (near[start : start + size] for start in range(0, len(near), size)):
                table = source.table(features[rows])
                yield rows, source, _exp(table - source.log_density), table - source.log_marginal
