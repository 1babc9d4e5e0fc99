"""Sampled integrals for Gaussian noise, with one set of draws z ~ N(0, I) for every point.

In whitened coordinates, and with z and -z both drawn,

    f_KL(y) = -E_z log Σ_b w_b exp(-|y - y_b|² / 2) exp(z·y_b),

so the sum over atoms b, for all points and all draws, is one matrix product.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from priorsmith.core.arrays import Array
from priorsmith.information.geometry import local_blocks, principal_frame, squared_distances
from priorsmith.models.noise.base import Noise

_BLOCK_WIDTH = 30.0  # keeps exp(z·y) within range
_BEYOND_NEAREST = 8.0  # an atom this much farther than the nearest adds nothing
_CHUNK = 512


def sobol_normals(count: int, dimension: int, seed: int) -> Array:
    """Evenly spread standard normal draws; `count` is a power of two."""
    from scipy.stats import qmc

    uniform = qmc.Sobol(dimension, rng=np.random.default_rng(seed)).random(count)
    return ndtri(uniform + 2.0**-31)


class SharedDraws:
    """A `SampledEvaluator` for noise that is `normal`."""

    method = "sampled"
    flops = 10.0

    def __init__(self, noise: Noise) -> None:
        self._noise = noise

    def most_draws(self, points: Array) -> int:
        return 2**14

    def marginal(
        self, predictions: Array, weights: Array, draws: int, seed: int, focus: Array | None = None
    ) -> "SharedMarginal":
        return SharedMarginal(self._noise, predictions, weights, draws, seed)


class SharedMarginal:
    linearised: ClassVar[bool] = True

    def __init__(
        self, noise: Noise, predictions: Array, weights: Array, draws: int, seed: int
    ) -> None:
        self._embed, self._weights = noise.embed, np.maximum(weights, 1e-200)
        self._atoms = noise.embed(predictions)
        # Sobol's first coordinates are its most even, so they go along the widest axes.
        self._frame = principal_frame(self._atoms[:: -(-len(weights) // 2000)], 1e-3)
        half = sobol_normals(draws // 2, self._frame.axes.shape[1], seed)
        self._normals = np.concatenate([half, -half])

    def divergence(self, predictions: Array) -> Array:
        values = np.empty(len(predictions))
        for rows, _, divergence, _ in self._blocks(self._embed(predictions), shares=False):
            values[rows] = divergence
        return values

    def around(self, predictions: Array, nearby: Array) -> tuple[Array, Array]:
        """The gradient of f_KL is y less the expected posterior mean."""
        points = self._embed(predictions)
        values, gradient = np.empty(len(points)), points.copy()
        for rows, near, divergence, shares in self._blocks(points, shares=True):
            values[rows] = divergence
            gradient[rows] -= shares @ self._atoms[near]
        return values, np.einsum("nsm,nm->ns", self._embed(nearby) - points[:, None], gradient)

    def overlap(self) -> Array:
        """Row a of the expected posterior is w_b times the overlap of a and b."""
        overlap = np.zeros((len(self._atoms), len(self._atoms)))
        for rows, near, _, shares in self._blocks(self._atoms, shares=True):
            overlap[np.ix_(rows, near)] = shares / self._weights[near]
        # Of the two estimates of an entry, that from the lighter atom's draws is steadier.
        trust = self._weights / (self._weights + self._weights[:, None])
        return overlap * trust + (overlap * trust).T

    def _blocks(self, points: Array, shares: bool) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each block: its rows, the atoms near it, f_KL, and the expected posterior."""
        size = max(16, min(1000, 4_000_000 // len(self._atoms)))
        for rows in local_blocks(self._frame(points), size, _BLOCK_WIDTH):
            cost = 0.5 * squared_distances(points[rows], self._atoms) - np.log(self._weights)
            least = cost.min(axis=1)
            reach = np.sqrt(2 * least.clip(min=0)) + _BEYOND_NEAREST
            near = np.flatnonzero((2 * cost < reach[:, None] ** 2).any(axis=0))
            kernel = np.exp(np.maximum(least[:, None] - cost[:, near], -300))
            log_sum, posterior = self._average(kernel, near, shares)
            yield rows, near, least - log_sum, kernel * posterior

    def _average(self, kernel: Array, near: Array, shares: bool) -> tuple[Array, Array]:
        offsets = self._frame(self._atoms[near])
        offsets -= offsets.mean(axis=0)
        log_sum, posterior = np.zeros(len(kernel)), np.zeros(kernel.shape)
        for start in range(0, len(self._normals), _CHUNK):
            tilt = offsets @ self._normals[start : start + _CHUNK].T
            tilt = np.exp(tilt.clip(-350, 350, out=tilt), out=tilt)
            total = kernel @ tilt
            log_sum += np.log(total).sum(axis=1)
            if shares:
                posterior += np.reciprocal(total, out=total) @ tilt.T
        return log_sum / len(self._normals), posterior / len(self._normals)
