"""Sampled integrals for any noise, by importance sampling.

Data are drawn at each point of a focus, and every draw serves all the points near it. Normalising
each point's weights over the pool makes it a finite channel, whose f_KL is smooth in y.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import principal_frame
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.models.noise.base import Noise

_REACH = 7.5  # points this many noise widths apart share less than 1e-4 of their data
_POOL = 2**25  # numbers held
_OVERLAP_DRAWS = 128


class PooledDraws:
    """A `SampledEvaluator` for any noise."""

    method = "sampled"

    def __init__(self, noise: Noise) -> None:
        self._noise = noise

    def most_draws(self, points: Array) -> int:
        return 2 ** int(np.clip(np.log2(_POOL / points.size), 4, 12))

    def marginal(
        self, predictions: Array, weights: Array, draws: int, seed: int, focus: Array | None = None
    ) -> "PooledMarginal":
        return PooledMarginal(self._noise, predictions, weights, draws, seed, focus)


def spread_draws(noise: Noise, predictions: Array, draws: int, seed: int) -> Iterator[Array]:
    """(draws, m) data for each prediction, most evenly spread along the widest axes."""
    rng, outputs = generator(seed, "draws"), predictions.shape[1]
    axes = principal_frame(noise.embed(predictions), 1e-3, most=8).axes
    uniform = ndtr(sobol_normals(draws, axes.shape[1], seed))
    for prediction in predictions:
        # A shift of its own, folded back on itself, makes each point's error independent.
        folded = np.abs(2 * ((uniform + rng.random(axes.shape[1])) % 1) - 1)
        normals = rng.standard_normal((draws, outputs))
        normals += (ndtri(folded.clip(1e-12, 1 - 1e-12)) - normals @ axes) @ axes.T
        yield noise.draw(prediction, normals, rng)


def log_mixture(table: Array, weights: Array) -> Array:
    """log Σ_b w_b exp(table_b), (K, N) and (K,) -> (N,)."""
    peak = table.max(axis=0)
    return peak + np.log(weights @ _exp(table - peak) + 1e-300)


def _exp(values: Array) -> Array:
    """In place, and clear of slow denormal numbers."""
    return np.exp(np.maximum(values, -300, out=values), out=values)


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
        self._noise, self._atoms = noise, predictions
        sources = predictions if focus is None else focus
        self._centres = noise.embed(sources)
        near_sources = self._neighbours(sources)
        held = np.flatnonzero(weights > 0)
        distances = cdist(self._centres, noise.embed(predictions[held]))
        self._pool = []
        for i, data in enumerate(spread_draws(noise, sources, draws, seed)):
            table = noise.log_likelihood_table(data, sources[near_sources[i]])
            log_density = log_mixture(table, np.full(len(table), float(draws)))
            near = held[distances[i] < distances[i].min() + _REACH]
            table = noise.log_likelihood_table(data, predictions[near])
            self._pool.append((data, log_density, log_mixture(table, weights[near])))

    def divergence(self, predictions: Array) -> Array:
        mass, total = np.zeros((2, len(predictions)))
        for rows, _, weights, log_ratio in self._visits(predictions):
            mass[rows] += weights.sum(axis=1)
            total[rows] += np.einsum("ni,ni->n", weights, log_ratio)
        return total / mass - np.log(mass)

    def around(self, predictions: Array, nearby: Array) -> tuple[Array, Array]:
        """The change in f_KL is the covariance of the log-ratio with that in log-likelihood."""
        points = np.concatenate([predictions[:, None], nearby], axis=1)
        natural = self._noise.natural(points)
        mass, total = np.zeros((2, len(points)))
        moments = np.zeros((len(points), 2, points.shape[1 if natural is None else 2]))
        for rows, data, weights, log_ratio in self._visits(predictions):
            log_ratio *= weights
            mass[rows] += weights.sum(axis=1)
            total[rows] += log_ratio.sum(axis=1)
            if natural is None:
                flat = points[rows].reshape(-1, points.shape[2])
                table = self._noise.log_likelihood_table(data, flat).reshape(
                    len(rows), -1, len(data)
                )
                moments[rows] += np.stack([weights, log_ratio], axis=1) @ table.mT
            else:
                moments[rows, 0] += weights @ data
                moments[rows, 1] += log_ratio @ data
        mean = total / mass
        covariance = (moments[:, 1] - mean[:, None] * moments[:, 0]) / mass[:, None]
        if natural is not None:
            covariance = np.einsum("nm,nsm->ns", covariance, natural[0])
        return mean - np.log(mass), covariance[:, 1:] - covariance[:, :1]

    def overlap(self) -> Array:
        overlap = np.zeros((len(self._atoms), len(self._atoms)))
        for rows, (data, log_density, log_marginal) in zip(
            self._neighbours(self._atoms), self._pool, strict=True
        ):
            few = slice(_OVERLAP_DRAWS)
            table = self._noise.log_likelihood_table(data[few], self._atoms[rows])
            table = _exp(np.minimum(table - (log_density + log_marginal)[few] / 2, 100))
            overlap[np.ix_(rows, rows)] += table @ table.T * (len(data) / table.shape[1])
        return overlap

    def _neighbours(self, predictions: Array) -> list[Array]:
        """For each source of draws, the rows that it serves. Every row has its nearest."""
        distances = cdist(self._centres, self._noise.embed(predictions))
        return [np.flatnonzero(row) for row in distances <= distances.min(axis=0).clip(min=_REACH)]

    def _visits(self, predictions: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each source: the rows near it, its data, their weights and their log-ratios."""
        for rows, (data, log_density, log_marginal) in zip(
            self._neighbours(predictions), self._pool, strict=True
        ):
            if len(rows):
                table = self._noise.log_likelihood_table(data, predictions[rows])
                weights = _exp(table - log_density)
                table -= log_marginal
                yield rows, data, weights, table
