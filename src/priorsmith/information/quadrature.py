"""Integrals over the data as sums on a lattice, where p(x) and f_KL are matrix products."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.linalg import blas

from priorsmith.core.arrays import Array
from priorsmith.information.banded import Banded
from priorsmith.information.lattice import Lattice
from priorsmith.models.noise.base import Noise

_GRAM_STEP = 0.7  # noise widths
_TINY = 1e-300


class Quadrature:
    """A `SummedEvaluator`. Its lattice grows when a prediction falls outside it."""

    method = "quadrature"

    def __init__(self, noise: Noise, extent: Array, fineness: float = 1.0) -> None:
        self._noise, self._fineness = noise, fineness
        self._span(extent)

    def _span(self, extent: Array) -> None:
        self._extent = extent
        self.lattice = Lattice(self._noise, extent, None, self._fineness)
        self.coarse = Lattice(self._noise, extent, _GRAM_STEP, 1.0)

    def covering(self, predictions: Array) -> Lattice:
        if not self.lattice.covers(predictions):
            self._span(np.concatenate([self._extent, predictions]))
        return self.lattice

    def refined(self) -> "Quadrature":
        return Quadrature(self._noise, self._extent, 1.4 * self._fineness)

    def position(self, predictions: Array) -> Array:
        return self.lattice.coordinates(predictions)[:, 0]

    def marginal(self, predictions: Array, weights: Array) -> "LatticeMarginal":
        self.covering(predictions)
        return LatticeMarginal(self, predictions, weights)

    def channel(self, predictions: Array) -> Callable[[Array], Array]:
        """On the coarse lattice, which is right to about 1e-4 and serves for warm starts."""
        self.covering(predictions)
        lattice = self.coarse
        left, right, entropy = lattice.tables(lattice.coordinates(predictions), lattice.whole)

        def divergence(weights: Array) -> Array:
            log_mixture = np.log(left.T @ (right * weights[:, None]) + _TINY)
            return -entropy - np.einsum("nb,nb->n", left @ log_mixture, right)

        return divergence


class LatticeMarginal:
    linearised: ClassVar[bool] = False

    def __init__(self, quadrature: Quadrature, predictions: Array, weights: Array) -> None:
        self._quadrature, self._prior = quadrature, (predictions, weights)
        self._lattice: Lattice | None = None

    def divergence(self, predictions: Array) -> Array:
        return self.around(predictions, predictions[:, None, :][:, :0])[0]

    def around(self, predictions: Array, nearby: Array) -> tuple[Array, Array]:
        lattice = self._quadrature.covering(predictions)
        if lattice is not self._lattice:
            self._lattice = lattice
            self._log_mixture = np.log(lattice.mixture(*self._prior) + _TINY)
        points = lattice.coordinates(np.concatenate([predictions[:, None], nearby], axis=1))
        values = np.empty(points.shape[:2])
        # A point and its neighbours share one window, so its edges cancel in their differences.
        for rows in lattice.blocks(points[:, 0], points.shape[1]):
            window = lattice.window(points[rows, 0])
            left, right, entropy = lattice.tables(points[rows].reshape(-1, points.shape[2]), window)
            log_mixture = self._log_mixture[window].reshape(left.shape[1], -1)
            cross = np.einsum("nb,nb->n", left @ log_mixture, right)
            values[rows] = -(entropy + cross).reshape(len(rows), -1)
        return values[:, 0], values[:, 1:] - values[:, :1]

    def gram(self, predictions: Array, base: Array) -> Banded:
        """Summed slab by slab of the coarse lattice, over the rows that reach each slab."""
        lattice = self._quadrature.coarse
        left, right, _ = lattice.tables(lattice.coordinates(predictions), lattice.whole)
        mixture = lattice.mixture(*self._prior).reshape(left.shape[1], -1)
        own = base == np.arange(len(base))
        reached = (left > 1e-5 * left.max(axis=1, keepdims=True))[base]
        peak = mixture[left[own].argmax(axis=1), right[own].argmax(axis=1)].min()
        first, second = np.nonzero(mixture > max(1e-6 * peak, 1e-12 * mixture.max()))
        slabs = []
        for part in np.array_split(np.arange(len(first)), _slab_count(len(first), len(base))):
            near = np.flatnonzero(reached[:, first[part[0]] : first[part[-1]] + 1].any(axis=1))
            if len(near):
                slabs.append((first[part], second[part], slice(near[0], near[-1] + 1)))
        width = max(rows.stop - rows.start for *_, rows in slabs)
        gram = Banded(np.zeros((len(base), width)))
        for i, j, rows in slabs:
            table = left[rows].take(i, axis=1) * right[rows].take(j, axis=1)
            shifted = np.flatnonzero(~own[rows])
            table[shifted] -= table[base[rows][shifted] - rows.start]
            table /= np.sqrt(mixture[i, j])
            gram.add_block(rows.start, blas.dsyrk(1.0, table.T, trans=1))
        return gram


def _slab_count(nodes: int, rows: int) -> int:
    return min(nodes, max(1, rows // 60, nodes // 1500))
