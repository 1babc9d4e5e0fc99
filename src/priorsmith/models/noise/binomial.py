"""Binomial noise: independent counts of successes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlog1py, xlogy

from priorsmith.core.arrays import Array
from priorsmith.models.counts import ROUNDING, Counts, checked_trials, deviance, finite_log
from priorsmith.models.noise.base import check_lengths


class Binomial(Counts):
    """x ~ Binomial(`trials`, y) for each output."""

    expects = "probabilities in [0, 1]"

    def __init__(self, trials: ArrayLike) -> None:
        self.trials = self.most = checked_trials(trials)

    def accepts(self, predictions: Array) -> Array:
        return np.all(np.abs(predictions - 0.5) <= 0.5 + ROUNDING, axis=-1)

    def clean(self, predictions: Array) -> Array:
        return predictions.clip(0, 1)

    def check_outputs(self, outputs: int) -> None:
        check_lengths(outputs, trials=np.asarray(self.trials))

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(self.trials, predictions).astype(float)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        terms = xlogy(data, predictions) + xlog1py(self.trials - data, -predictions)
        return terms.sum(axis=-1) + self.log_base(data)

    def embed(self, predictions: Array) -> Array:
        return 2 * np.sqrt(self.trials) * np.arcsin(np.sqrt(predictions))

    def unembed(self, embedded: Array) -> Array:
        return np.sin(embedded / (2 * np.sqrt(self.trials))) ** 2

    def residuals(self, data: Array, predictions: Array) -> Array:
        mean = self.mean(predictions)
        squares = deviance(data, mean) + deviance(self.trials - data, self.trials - mean)
        return np.sign(data - mean) * np.sqrt(squares)

    def mean(self, predictions: Array) -> Array:
        return self.trials * predictions

    def natural(self, predictions: Array) -> tuple[Array, Array]:
        log_failure = finite_log(1 - predictions)
        return finite_log(predictions) - log_failure, -(self.trials * log_failure).sum(axis=-1)

    def log_base(self, data: Array) -> Array:
        ways = gammaln(self.trials + 1) - gammaln(data + 1) - gammaln(self.trials - data + 1)
        return ways.sum(axis=-1)
