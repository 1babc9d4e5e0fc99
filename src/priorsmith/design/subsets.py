"""Criteria for a choice among simulated columns, which are quick enough to try many subsets."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma, ndtri
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.design.criteria import Criterion, kinship_of
from priorsmith.design.simulations import Simulations
from priorsmith.learned.bound import guarded
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.simulator import failed_rows

_DATA = 1536
_NEIGHBOURS, _POINTS = 6, 6000
_MOST_COLUMNS = 8  # past which nearest neighbours are too far apart to tell anything


class SubsetCriterion(Criterion):
    """Its features are the positions of the chosen values in the list. `known` (n, k) is what
    should be learnt, at each of the simulations."""

    exact_gains = False

    def __init__(self, simulations: Simulations, known: Array) -> None:
        super().__init__(self._positions)
        self._simulations, self._values = simulations, dict[tuple[int, ...], float]()
        rows = np.arange(len(known))[simulations.rows("learn")]
        rows = rows[~failed_rows(simulations.data[rows].reshape(len(rows), -1))]
        self._theta, self._data = simulations.theta[rows], simulations.data[rows]
        self._target = known[rows]

    @abstractmethod
    def of_columns(self, columns: tuple[int, ...]) -> float: ...

    def embed(self, noise: Noise, forecasts: Array) -> Array:
        return forecasts.mT

    def value(self, features: Array) -> float:
        columns = self._simulations.columns(features.astype(int).ravel().tolist())
        if columns not in self._values:
            self._values[columns] = self.of_columns(columns)
        return self._values[columns]

    def with_each(self, features: Array, pieces: Array) -> Array:
        return np.array([self.value(np.hstack([features, p])) for p in pieces.swapaxes(0, 1)])

    def _positions(self, arguments: dict[str, Any]) -> tuple[Noise, Array]:
        [values] = arguments.values()
        firsts = self._simulations.firsts(np.atleast_1d(values).tolist())
        return Gaussian(1.0), np.array(firsts, dtype=float)[None, None]


class Synthetic(SubsetCriterion):
    """The contrastive bound of a normal likelihood, with a learnt mean and width for each column
    and one matrix of correlations. Any subset's likelihood is a marginal of it."""

    def __init__(self, simulations: Simulations, known: Array, partial: bool, seed: int) -> None:
        super().__init__(simulations, known)
        data = self._data.reshape(len(self._data), -1)
        means = _learnt_mean(self._theta, data, seed)
        gaps = np.abs(data - means)
        widths = 1.25 * _learnt_mean(self._theta, gaps, seed)
        widths = np.maximum(
            widths, 0.2 * np.median(gaps, axis=0) + 1e-3 * data.std(axis=0) + 1e-100
        )
        standard = ((data - means) / widths).clip(-6, 6)
        self._covariance = standard.T @ standard / len(data) + 0.01 * np.eye(data.shape[1])
        centre, scale = data.mean(axis=0), np.median(widths, axis=0)
        rows = slice(-_DATA, None)  # which the fits held out
        self._seen, self._means = ((part[rows] - centre) / scale for part in (data, means))
        self._widths = widths[rows] / scale
        self._log_kin = np.log(kinship_of(self._target[rows])) if partial else None

    def of_columns(self, columns: tuple[int, ...]) -> float:
        size = self._data.shape[2]
        picked = (np.array(columns)[:, None] * size + np.arange(size)).ravel()
        x, means, widths = self._seen[:, picked], self._means[:, picked], self._widths[:, picked]
        precision = np.linalg.inv(self._covariance[np.ix_(picked, picked)])
        curved = precision / (widths[:, :, None] * widths[:, None])
        linear = (curved @ means[:, :, None])[:, :, 0]
        table = x @ linear.T - (x[:, :, None] * x[:, None]).reshape(len(x), -1) @ (
            curved.reshape(len(x), -1).T / 2
        )
        table -= np.vecdot(linear, means) / 2 + np.log(widths).sum(axis=1)
        own = np.diagonal(table)
        if self._log_kin is not None:
            own = _log_sum(table + self._log_kin) - _log_sum(self._log_kin)
        return float(guarded(own - _log_sum(table) + np.log(len(x))).mean())


class Neighbours(SubsetCriterion):
    """Kraskov, Stögbauer and Grassberger's (2004) estimate, which assumes no family of noise."""

    def __init__(self, simulations: Simulations, known: Array, seed: int) -> None:
        super().__init__(simulations, known)
        rng = generator(seed, "ties")
        self._target, self._data = (_scores(p[:_POINTS], rng) for p in (self._target, self._data))
        self._tree = KDTree(self._target)

    @staticmethod
    def serves(data: int, targets: int) -> bool:
        return data + targets <= _MOST_COLUMNS

    def of_columns(self, columns: tuple[int, ...]) -> float:
        data = self._data[:, list(columns)].reshape(len(self._data), -1)
        joint, some = np.hstack([self._target, data]), slice(len(data) // 3)
        radii = KDTree(joint).query(joint[some], [_NEIGHBOURS + 1], p=np.inf)[0][:, 0] * (1 - 1e-9)
        counts = [
            tree.query_ball_point(tree.data[some], radii, p=np.inf, return_length=True)
            for tree in (self._tree, KDTree(data))
        ]
        return float(digamma(_NEIGHBOURS) + digamma(len(data)) - digamma(counts).mean(1).sum())


def _learnt_mean(theta: Array, data: Array, seed: int) -> Array:
    from priorsmith.ratio.gaussian import GaussianFit
    from priorsmith.ratio.layers import repeatable

    unit = rankdata(theta, axis=0) / (len(theta) + 1)
    inputs, varying = np.hstack([3 * (unit - 0.5), ndtri(unit)]), np.ptp(data, axis=0) > 0
    means, training = data.copy(), max(len(data) - _DATA, 3 * len(data) // 4)
    with repeatable(child_seed(seed, "mean")):
        fit = GaussianFit(inputs, data[:, varying], training, generator(seed, "mean"))
    means[:, varying] = fit.means(inputs)
    return means


def _scores(values: Array, rng: np.random.Generator) -> Array:
    """Normal scores of each column, with ties broken at random."""
    ranks = rankdata(values, axis=0) + rng.uniform(-0.01, 0.01, values.shape)
    return ndtri(ranks / (len(values) + 1))


def _log_sum(table: Array) -> Array:
    largest = table.max(axis=1)
    shifted = (table - largest[:, None]).astype(np.float32).clip(min=-60)
    return largest + np.log(np.exp(shifted).sum(axis=1))
