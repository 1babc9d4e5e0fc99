"""What the families of counts share: each has log p(x | y) = x·η(y) - A(y) + h(x)."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.noise.base import Noise, Outcomes, numbers

ROUNDING = 1e-9  # how far outside its range a prediction may stray
_SMALL = 64  # counts up to this are always summed one by one
_FARTHEST = 6.5  # standard deviations
_WIDEST_TABLE = 100_000


class Counts(Noise):
    """Whole numbers from 0 to `most`. Outputs are independent unless a subclass says otherwise."""

    most: Any = np.inf  # one number, or one for each output

    @abstractmethod
    def natural(self, predictions: Array) -> tuple[Array, Array]:
        """η (..., m) and A (...), both finite."""

    @abstractmethod
    def log_base(self, data: Array) -> Array:
        """h, (..., m) -> (...)."""

    @abstractmethod
    def unembed(self, embedded: Array) -> Array:
        """The inverse of `embed`."""

    def check_data(self, data: Array) -> None:
        check_counts(data, self.most)

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        natural, normaliser = self.natural(predictions)
        left = np.column_stack([natural, -normaliser, np.ones(len(natural))])
        return left @ np.column_stack([data, np.ones(len(data)), self.log_base(data)]).T

    def reach(self, predictions: Array) -> tuple[Array, Array]:
        mean = self.mean(predictions)
        margin = 7 * np.sqrt(mean * (1 - mean / self.most)) + 12
        low, high = np.floor((mean - margin).min(axis=0)), np.ceil((mean + margin).max(axis=0))
        return low.clip(min=0), high.clip(max=self.most)

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        """The quantiles of each output at Φ(normals)."""
        low, high = self.reach(prediction[None])
        width = int((high - low).max()) + 1
        if width > _WIDEST_TABLE or np.ndim(self.most):
            return super().draw(prediction, normals, rng)
        counts = low[:, None] + np.arange(width)
        mass = np.exp(
            self.log_likelihood(counts.clip(max=self.most)[..., None], prediction[:, None, None])
        )
        levels = np.cumsum(mass * (counts <= self.most), axis=1)
        edges = ndtri(levels / levels[:, -1:])
        return low + _edges_passed(edges, normals, 0.7 / np.sqrt(high.max()))

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        if np.ndim(self.most):
            return None
        scale = self.mean(np.ones(1))
        first, last = self.embed(low / scale), self.embed(high / scale)
        if (last - first).max() > limit * step:
            return None
        rules = []
        for i in range(len(low)):
            if high[i] - low[i] <= 3 * _SMALL:
                nodes = np.arange(low[i], high[i] + 1)
                weights = np.ones(len(nodes))
            else:
                embedded = np.arange(np.ceil(first[i] / step), last[i] / step) * step
                nodes, weights = self._thinned(scale * self.unembed(embedded), step)
            kept = (nodes >= low[i]) & (nodes <= high[i]) & (weights > 1e-13)
            rules.append(Outcomes(slice(i, i + 1), nodes[kept, None], np.log(weights[kept])))
        return rules

    def _thinned(self, smooth: Array, step: float) -> tuple[Array, Array]:
        """A sum over large counts equals an integral, which needs far fewer nodes.

        A smooth partition of unity hands the counts near either end to the plain sum.
        """
        whole = np.arange(_SMALL + 1.0)
        if np.isfinite(self.most):
            whole = np.concatenate([whole, self.most - whole])

        def plain_share(counts: Array) -> Array:
            return ndtr((_SMALL / 2 - np.minimum(counts, self.most - counts)) / (_SMALL / 15))

        spacing = step * np.sqrt(smooth * (1 - smooth / self.most))
        nodes = np.concatenate([whole, smooth])
        weights = np.concatenate([plain_share(whole), spacing * (1 - plain_share(smooth))])
        order = np.argsort(nodes)
        return nodes[order], weights[order]


def _edges_passed(edges: Array, normals: Array, cell: float) -> Array:
    """How many of each output's `edges` (m, w) lie below each of its `normals` (N, m).

    Edges are more than `cell` apart, so a look-up and one comparison replace a binary search.
    """
    outputs, cells = len(edges), int(2 * _FARTHEST / cell) + 3
    starts = np.arange(outputs)
    places = ((edges + _FARTHEST) / cell + 1).clip(0, cells - 1).astype(int)
    inside = np.bincount((places + cells * starts[:, None]).ravel(), minlength=outputs * cells)
    before = np.cumsum(inside) - inside
    normals = normals.clip(-_FARTHEST, _FARTHEST)
    passed = before[(normals / cell + (_FARTHEST / cell + 1 + cells * starts)).astype(int)]
    return passed + (edges.ravel()[passed] < normals) - edges.shape[1] * starts


def check_counts(data: Array, most: Any = np.inf) -> None:
    wrong = (data < 0) | (data > most) | (data != np.round(data))
    if wrong.any():
        row = int(np.argmax(wrong))
        top = np.broadcast_to(most, data.shape)[row]
        limit = "" if np.isinf(top) else f" to {top:.0f}"
        raise InputError(
            f"the observation must hold whole counts from 0{limit}, "
            f"but entry {row + 1} is {data[row]:g}"
        )


def checked_trials(trials: Any) -> Any:
    """A whole number, or an array of them."""
    values = numbers(trials, "trials")
    if isinstance(trials, bool) or ((values < 1) | (values > 1e12) | (values % 1 > 0)).any():
        raise InputError(f"`trials` must be a whole number from 1 to 1e12, not {trials}")
    whole = np.nan_to_num(values, nan=1).astype(np.int64)
    return whole if whole.ndim else int(whole)


def finite_log(values: Array) -> Array:
    """The logarithm, floored so that a count of zero times log 0 is zero in a matrix product."""
    return np.log(np.maximum(values, 1e-300))


def deviance(counts: Array, means: Array) -> Array:
    """Twice the Poisson log-likelihood that `means` lose against means equal to the counts."""
    loss = xlogy(counts, counts) - counts * finite_log(means) - counts + means
    return 2 * np.maximum(loss, 0)
