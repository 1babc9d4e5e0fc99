"""Poisson noise: independent counts."""

import numpy as np
from scipy.special import gammaln, xlogy

from priorsmith.core.arrays import Array
from priorsmith.models.counts import ROUNDING, Counts, deviance, finite_log


class Poisson(Counts):
    """x ~ Poisson(y) for each output."""

    expects = "expected counts, finite and not negative"

    def accepts(self, predictions: Array) -> Array:
        return np.all((predictions >= -ROUNDING) & (predictions < 1e18), axis=-1)

    def clean(self, predictions: Array) -> Array:
        return predictions.clip(min=0)

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(predictions).astype(float)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        return (xlogy(data, predictions) - predictions).sum(axis=-1) + self.log_base(data)

    def embed(self, predictions: Array) -> Array:
        return 2 * np.sqrt(predictions)

    def unembed(self, embedded: Array) -> Array:
        return embedded**2 / 4

    def residuals(self, data: Array, predictions: Array) -> Array:
        return np.sign(data - predictions) * np.sqrt(deviance(data, predictions))

    def natural(self, predictions: Array) -> tuple[Array, Array]:
        return finite_log(predictions), predictions.sum(axis=-1)

    def log_base(self, data: Array) -> Array:
        return -gammaln(data + 1).sum(axis=-1)
