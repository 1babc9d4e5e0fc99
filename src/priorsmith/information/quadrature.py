"""Integrals over the data as sums on a lattice, for few outputs.

Independent outputs make p(x | y) an outer product of two short tables, so p(x) and f_KL are
matrix products. Gaussian noise is first whitened and turned to the predictions' principal axes.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import ClassVar

import numpy as np
from scipy.linalg import blas

from priorsmith.core.arrays import Array
from priorsmith.core.errors import LimitError
from priorsmith.information.banded import Banded
from priorsmith.information.geometry import Frame, local_blocks, principal_frame
from priorsmith.models.noise.base import Noise, Outcomes
from priorsmith.models.noise.gaussian import Gaussian

MOST_NODES = 6_000_000
MOST_NODES_PER_RULE = 60_000
MOST_NORMAL_AXES = 3
_STEPS = (0.2, 0.4, 0.45)  # in noise widths, for one, two and more axes
_GRAM_STEP = 0.7
_FLAT = 1e-4  # an axis this thin holds less than 1e-8 nats
_TINY = 1e-300
_FAINTEST = -150.0  # log-probabilities stop here, as denormal numbers are slow


class NoQuadratureError(LimitError):
    """The data are too many, or range too widely, to be summed over."""


class Lattice:
    """Nodes that reach all data from `extent`, and the tables of p(x | y) on them."""

    def __init__(self, noise: Noise, extent: Array, step: float | None, fineness: float) -> None:
        self._embed = noise.embed
        self.frame: Frame | None = None
        if noise.normal:
            self.frame, noise = principal_frame(noise.embed(extent), _FLAT), Gaussian(1.0)
        self.noise = noise
        points = self.coordinates(extent)
        axes = points.shape[1]
        if self.frame is not None and axes > MOST_NORMAL_AXES:
            raise NoQuadratureError(
                f"the predictions span {axes} dimensions, past the limit of {MOST_NORMAL_AXES}"
            )
        self.low, self.high = noise.reach(points)
        spacing = step or _STEPS[min(axes, len(_STEPS)) - 1] / fineness
        rules = noise.outcomes(self.low, self.high, spacing, MOST_NODES_PER_RULE)
        if rules is None:
            raise NoQuadratureError(
                f"this noise has no rule within {MOST_NODES_PER_RULE:,} nodes for these predictions"
            )
        self.rules = rules
        self.shape = tuple(len(rule.nodes) for rule in rules)
        self.size = math.prod(self.shape)
        limit = MOST_NODES * min(fineness, 1.5) ** 3
        if self.size > limit:
            count = f"1e{math.log10(self.size):.1f}"
            raise NoQuadratureError(f"about {count} nodes is past the limit of {limit:,.0f}")
        self.whole = tuple(slice(None) for _ in rules)

    def coordinates(self, predictions: Array) -> Array:
        return predictions if self.frame is None else self.frame(self._embed(predictions))

    def covers(self, predictions: Array) -> bool:
        points = self.coordinates(predictions)
        if self.frame is not None and points.shape[1] < predictions.shape[1]:
            beside = self._embed(predictions) - self.frame.origin - points @ self.frame.axes.T
            if np.abs(beside).max() > 10 * _FLAT:
                return False
        low, high = self.noise.reach(points)
        return bool((low >= self.low - 0.3).all() and (high <= self.high + 0.3).all())

    def window(self, points: Array) -> tuple[slice, ...]:
        """The part of the lattice that data from these coordinates reach."""
        low, high = self.noise.reach(points)
        return tuple(
            slice(
                np.searchsorted(rule.nodes[:, 0], low[rule.columns][0]),
                np.searchsorted(rule.nodes[:, 0], high[rule.columns][0], side="right"),
            )
            for rule in self.rules
        )

    def tables(self, points: Array, window: tuple[slice, ...]) -> tuple[Array, Array, Array]:
        """p(x | y) on the window as left (n, A) ⊗ right (n, B), and its entropy (n,)."""
        tables, entropy = [], np.zeros(len(points))
        for rule, part in zip(self.rules, window, strict=True):
            log_table = self._log_table(rule, part, points)
            tables.append(np.exp(log_table))
            entropy -= np.einsum("ni,ni->n", tables[-1], log_table)
        half = (len(tables) + 1) // 2
        right = reduce(_outer, tables[half:]) if tables[half:] else np.ones((len(points), 1))
        return reduce(_outer, tables[:half]), right, entropy

    def blocks(self, points: Array, copies: int = 1) -> list[Array]:
        """Sets of neighbouring rows whose tables, `copies` times over, stay in the cache."""
        half = (len(self.shape) + 1) // 2
        width = math.prod(self.shape[:half]) + math.prod(self.shape[half:])
        return list(local_blocks(points, max(1, min(400, 1_000_000 // width) // copies)))

    def mixture(self, predictions: Array, weights: Array) -> Array:
        """p(x) on the whole lattice."""
        points, total = self.coordinates(predictions), np.zeros(self.shape)
        for rows in self.blocks(points):
            left, right, _ = self.tables(points[rows], self.whole)
            total += (left.T @ (right * weights[rows, None])).reshape(self.shape)
        return total

    def _log_table(self, rule: Outcomes, part: slice, points: Array) -> Array:
        table = self.noise.log_likelihood_table(rule.nodes[part], points[:, rule.columns])
        table += rule.log_weights[part]
        return np.maximum(table, _FAINTEST, out=table)


def _outer(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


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
            rows = np.flatnonzero(reached[:, first[part[0]] : first[part[-1]] + 1].any(axis=1))
            if len(rows):
                slabs.append((first[part], second[part], slice(rows[0], rows[-1] + 1)))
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
