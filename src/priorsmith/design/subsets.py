"""Criteria for a choice among simulated columns."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma, ndtri
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.design.choices import positions
from priorsmith.design.criteria import Criterion
from priorsmith.design.simulations import Simulations
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian

_NEIGHBOURS, _POINTS = 6, 6000
_MOST_COLUMNS = 8  # past which nearest neighbours are too far apart to tell anything


class SubsetCriterion(Criterion):
    """Its features are the positions of the chosen values in the list, so that they pass for
    independent measurements however their noise is linked."""

    exact_gains = False

    def __init__(self, simulations: Simulations) -> None:
        super().__init__(self._positions)
        self._simulations, self._values = simulations, dict[tuple[int, ...], float]()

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
        firsts = positions(np.atleast_1d(values).tolist(), self._simulations.listed)
        return Gaussian(1.0), np.array(firsts, dtype=float)[None, None]


class Learnt(SubsetCriterion):
    """A `criterion` of the learnt likelihood, as a function of the argument `name`."""

    def __init__(self, simulations: Simulations, name: str, criterion: Criterion) -> None:
        super().__init__(simulations)
        self._name, self._criterion, self.resolution = name, criterion, criterion.resolution

    def of_columns(self, columns: tuple[int, ...]) -> float:
        values, criterion = [self._simulations.listed[i] for i in columns], self._criterion
        return criterion.value(criterion.embed(*criterion.forecaster({self._name: values})))


class Neighbours(SubsetCriterion):
    """Kraskov, Stögbauer and Grassberger's (2004) estimate, which assumes no family of noise.

    `target` (n, k) is what should be learnt, at each of the simulations.
    """

    def __init__(self, simulations: Simulations, target: Array, seed: int) -> None:
        super().__init__(simulations)
        rng, rows = generator(seed, "ties"), simulations.working("learn")[:_POINTS]
        self._target, self._data = _scores(target[rows], rng), _scores(simulations.data[rows], rng)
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


def _scores(values: Array, rng: np.random.Generator) -> Array:
    """Normal scores of each column, with ties broken at random."""
    ranks = rankdata(values, axis=0) + rng.uniform(-0.01, 0.01, values.shape)
    return ndtri(ranks / (len(values) + 1))
