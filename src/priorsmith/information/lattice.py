"""A lattice of data, and tables of p(x | y) on it.

Independent outputs make p(x | y) an outer product of two short tables. Gaussian noise is first
whitened and turned to the predictions' principal axes.
"""

import math
from functools import reduce

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import LimitError
from priorsmith.information.geometry import Frame, local_blocks, principal_frame
from priorsmith.information.rules import factors_of, rule_for
from priorsmith.models.noise.base import Noise, Outcomes
from priorsmith.models.noise.gaussian import Gaussian

MOST_NODES = 6_000_000
MOST_NODES_PER_RULE = 60_000
MOST_NORMAL_AXES = 3
_STEPS = (0.2, 0.4, 0.45)  # in noise widths, for one, two and more axes
_SUMMED_ROWS = 64  # at least, since each block of a mixture passes over the whole lattice
_FLAT = 1e-4  # an axis this thin holds less than 1e-8 nats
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
        axes = points.shape[1] - len(noise.parameters)
        if self.frame is not None and axes > MOST_NORMAL_AXES:
            raise NoQuadratureError(
                f"the predictions span {axes} dimensions, past the limit of {MOST_NORMAL_AXES}"
            )
        self.low, self.high = noise.reach(points)
        spacing = step or _STEPS[min(axes, len(_STEPS)) - 1] / fineness
        rules = noise.outcomes(self.low, self.high, spacing, MOST_NODES_PER_RULE)
        self._factors = None if rules else factors_of(noise, axes)
        if self._factors:
            found = [rule_for(f, points, spacing, MOST_NODES_PER_RULE) for f in self._factors]
            rules = None if None in found else list(filter(None, found))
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
        self._half = (len(rules) + 1) // 2
        self.width = math.prod(self.shape[: self._half]) + math.prod(self.shape[self._half :])
        self._block_rows = min(400, 1_000_000 // self.width)
        self.whole = tuple(slice(None) for _ in rules)

    def coordinates(self, predictions: Array) -> Array:
        return predictions if self.frame is None else self.frame(self._embed(predictions))

    def covers(self, predictions: Array) -> bool:
        if self._factors:  # their rules reach into the tails of all that the probes predict
            return True
        points = self.coordinates(predictions)
        if self.frame is not None and points.shape[1] < predictions.shape[1]:
            beside = self._embed(predictions) - self.frame.origin - points @ self.frame.axes.T
            if np.abs(beside).max() > 10 * _FLAT:
                return False
        low, high = self.noise.reach(points)
        return bool((low >= self.low - 0.3).all() and (high <= self.high + 0.3).all())

    def window(self, points: Array) -> tuple[slice, ...]:
        """The part of the lattice that data from these coordinates reach."""
        if self._factors:
            return self.whole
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
        half = self._half
        right = reduce(_outer, tables[half:]) if tables[half:] else np.ones((len(points), 1))
        return reduce(_outer, tables[:half]), right, entropy

    def blocks(self, points: Array, copies: int = 1) -> list[Array]:
        """Sets of neighbouring rows whose tables, `copies` times over, stay in the cache."""
        return list(local_blocks(points, max(1, self._block_rows // copies)))

    def mixture(self, predictions: Array, weights: Array) -> Array:
        """p(x) on the whole lattice."""
        points, total = self.coordinates(predictions), np.zeros(self.shape)
        for rows in local_blocks(points, max(self._block_rows, _SUMMED_ROWS)):
            left, right, _ = self.tables(points[rows], self.whole)
            total += (left.T @ (right * weights[rows, None])).reshape(self.shape)
        return total

    def _log_table(self, rule: Outcomes, part: slice, points: Array) -> Array:
        own = self._factors[rule.columns.start] if self._factors else (self.noise, rule.columns)
        table = own[0].log_likelihood_table(rule.nodes[part], points[:, own[1]])
        table += rule.log_weights[part]
        return np.maximum(table, _FAINTEST, out=table)


def _outer(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
