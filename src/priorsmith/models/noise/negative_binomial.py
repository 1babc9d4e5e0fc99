"""Negative binomial noise: counts that scatter more than Poisson's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, xlogy

from priorsmith.core.arrays import Array
from priorsmith.models.counts import check_counts, finite_log
from priorsmith.models.noise.base import Noise, check_lengths, positive
from priorsmith.models.noise.poisson import Poisson

_LOG_TIMES = np.arange(-30, 4.5, 0.5)


class NegativeBinomial(Noise):
    """Independent counts of mean y and variance y + y² / `dispersion`."""

    expects = Poisson.expects

    def __init__(self, dispersion: ArrayLike) -> None:
        self.dispersion = positive(dispersion, "dispersion")

    def accepts(self, predictions: Array) -> Array:
        return Poisson().accepts(predictions)

    def clean(self, predictions: Array) -> Array:
        return predictions.clip(min=0)

    def check_outputs(self, outputs: int) -> None:
        check_lengths(outputs, dispersion=self.dispersion)

    def check_data(self, data: Array) -> None:
        check_counts(data)

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        rates = rng.gamma(self.dispersion, predictions / self.dispersion)
        return rng.poisson(rates.clip(max=1e18)).astype(float)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        k = self.dispersion
        log_ways = -betaln(k, data + 1) - np.log(k + data)
        odds = xlogy(data, predictions / (predictions + k)) - k * np.log1p(predictions / k)
        return (log_ways + odds).sum(axis=-1)

    def natural(self, predictions: Array) -> tuple[Array, Array]:
        k = self.dispersion
        return finite_log(predictions / (predictions + k)), (k * np.log1p(predictions / k)).sum(-1)

    def embed(self, predictions: Array) -> Array:
        return 2 * np.sqrt(self.dispersion) * np.arcsinh(np.sqrt(predictions / self.dispersion))

    def embed_beside(self, predictions: Array, other: Any, nearby: Array) -> Array:
        """The mean and the dispersion are orthogonal."""
        if other is self:
            return self.embed(nearby)
        root = np.sqrt(_dispersion_information(predictions, self.dispersion))
        parts = self.embed(nearby), root * (other.dispersion - self.dispersion)
        return np.concatenate(np.broadcast_arrays(*parts), axis=-1)

    def residuals(self, data: Array, predictions: Array) -> Array:
        k = self.dispersion
        loss = xlogy(data, data) - data * finite_log(predictions)
        loss = loss - (data + k) * np.log1p((data - predictions) / (predictions + k))
        return np.sign(data - predictions) * np.sqrt(2 * np.maximum(loss, 0))


def _dispersion_information(mean: Array, k: Array) -> Array:
    """E[ψ'(k) - ψ'(k + x)] - y / k(k + y), with ψ' as its integral over exp(-zt).

    The mean of exp(-xt) is then known. The second term is taken inside, where it cancels.
    """
    total = np.zeros(np.broadcast_shapes(mean.shape, k.shape))
    for log_time in _LOG_TIMES:
        time = np.exp(log_time) / k
        step = -np.expm1(-time)
        spread = time / step * -np.expm1(-k * np.log1p(mean * step / k))
        total += 0.5 * time * np.exp(-k * time) * (spread + np.expm1(-mean * time))
    return total.clip(min=0)
