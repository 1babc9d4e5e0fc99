"""Dependence between parameters, as a mixture of Gaussians over their normal scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError


@dataclass(frozen=True, eq=False)
class ScoreMixture:
    """K Gaussians over the scores of the parameters `names`. A correlation is the case K = 1."""

    names: tuple[str, ...]
    weights: Array  # (K,)
    means: Array  # (K, d)
    covariances: Array  # (K, d, d)

    @cached_property
    def _factors(self) -> Array:
        return np.linalg.cholesky(self.covariances)

    def among(self, names: dict[str, str]) -> "ScoreMixture":
        """The marginal of the parameters that are the values of `names`, called by its keys."""
        kept = [self.names.index(name) for name in names.values()]
        covariances = self.covariances[:, kept][:, :, kept]
        return ScoreMixture(tuple(names), self.weights, self.means[:, kept], covariances)

    def log_components(self, scores: Array) -> Array:
        """(n, d) -> (K, n), each one's weight times its density, less the usual powers of 2π."""
        white = (scores - self.means[:, None]) @ np.linalg.inv(self._factors).mT
        log_scales = np.log(self.weights) - np.log(self._factors.diagonal(0, 1, 2)).sum(axis=1)
        return log_scales[:, None] - np.vecdot(white, white) / 2

    def log_excess(self, scores: Array) -> Array:
        """(n, d) -> (n,), the log of its density over that of independent standard normals."""
        return np.logaddexp.reduce(self.log_components(scores)) + np.vecdot(scores, scores) / 2

    def couple(self, independent: Array) -> Array:
        """Standard normals (n, d) -> draws of the mixture, by Rosenblatt's map."""
        if len(self.weights) == 1:
            return self.means[0] + independent @ self._factors[0].T
        return self._in_turn(independent, forward=True)

    def uncouple(self, scores: Array) -> Array:
        return self._in_turn(scores, forward=False)

    def _in_turn(self, given: Array, forward: bool) -> Array:
        """Given the columns before it, each column is a mixture of K normals."""
        result, white = np.empty(given.shape), np.zeros((len(self.weights), *given.shape))
        log_weights = np.repeat(np.log(self.weights)[:, None], len(given), axis=1)
        for i, column in enumerate(given.T):
            means = self.means[:, i, None] + np.vecdot(white, self._factors[:, None, i])
            widths = self._factors[:, i, i, None]
            log_weights -= np.logaddexp.reduce(log_weights, axis=0)
            mixture = log_weights, means, widths
            result[:, i] = _quantile(column, *mixture) if forward else _score(column, *mixture)
            white[:, :, i] = ((result[:, i] if forward else column) - means) / widths
            log_weights = log_weights - white[:, :, i] ** 2 / 2 - np.log(widths)
        return result


def correlated(names: tuple[str, ...], correlation: ArrayLike) -> ScoreMixture | None:
    """The copula of those parameters that `correlation` (d, d) links to another."""
    matrix, count = finite_array(correlation, "`correlation`"), len(names)
    if matrix.shape != (count, count):
        raise InputError(
            f"`correlation` needs a row and a column for each of the {count} parameters, "
            f"but has the shape {matrix.shape}"
        )
    if np.abs(matrix - matrix.T).max() > 1e-8 or np.abs(matrix.diagonal() - 1).max() > 1e-8:
        raise InputError("`correlation` must be symmetric, with ones on its diagonal")
    if np.linalg.eigvalsh(matrix)[0] < 1e-12:
        raise InputError("`correlation` must be positive definite")
    linked = [name for name, row in zip(names, matrix, strict=True) if np.count_nonzero(row) > 1]
    whole = ScoreMixture(names, np.ones(1), np.zeros((1, count)), matrix[None])
    return whole.among({name: name for name in linked}) if linked else None


def _score(values: Array, log_weights: Array, means: Array, widths: Array) -> Array:
    """The normal score of `values` (n,) in a mixture of K normals, from the nearer tail."""
    white = (values - means) / widths
    below, above = (np.logaddexp.reduce(log_weights + log_ndtr(z)) for z in (white, -white))
    return np.sign(above - below) * ndtri_exp(np.minimum(below, above))


def _quantile(scores: Array, *mixture: Any) -> Array:
    """The inverse of `_score`, by Newton's method within the components' own quantiles."""
    log_weights, means, widths = mixture
    each = means + widths * scores
    low, high, values = each.min(0), each.max(0), (np.exp(log_weights) * each).sum(axis=0)
    for _ in range(100):
        reached = _score(values, *mixture)
        miss = reached - scores
        if np.abs(miss).max(initial=0) < 1e-11:
            break
        low, high = np.where(miss < 0, values, low), np.where(miss > 0, values, high)
        terms = log_weights - ((values - means) / widths) ** 2 / 2 - np.log(widths)
        slope = np.exp((np.logaddexp.reduce(terms) + reached**2 / 2).clip(-300, 300))
        step = values - miss / slope
        settled = np.abs(miss) < 1e-11
        inside = np.where((step > low) & (step < high), step, (low + high) / 2)
        values = np.where(settled, values, inside)
    return values
