"""Gaussian noise: one sigma, a sigma for each output, or a covariance."""

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.models.noise.base import Noise, Outcomes

_REACH = 7.0  # standard deviations


class Gaussian(Noise):
    """x = y + noise of standard deviation `sigma`, or of the given `covariance`."""

    normal = True

    def __init__(self, sigma: ArrayLike | None = None, covariance: ArrayLike | None = None) -> None:
        if (sigma is None) == (covariance is None):
            raise InputError("gaussian noise needs exactly one of `sigma` and `covariance`")
        self._factor = None if covariance is None else _cholesky(covariance)
        self._whitener = None if self._factor is None else np.linalg.inv(self._factor)
        # With a covariance, this is each output's spread given the outputs before it.
        self._scale = np.diag(self._factor) if self._factor is not None else _positive(sigma)

    def check_outputs(self, outputs: int) -> None:
        if self._scale.ndim and len(self._scale) != outputs:
            key = "sigma" if self._factor is None else "covariance"
            raise InputError(
                f"`{key}` is for {len(self._scale)} outputs, but the model gives {outputs}"
            )

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return predictions + self.unembed(rng.standard_normal(predictions.shape))

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        residuals = self.residuals(data, predictions)
        outputs = residuals.shape[-1]
        squares = np.einsum("...i,...i->...", residuals, residuals)
        return -0.5 * (squares + outputs * np.log(2 * np.pi)) - self.log_volume(outputs)

    def embed(self, predictions: Array) -> Array:
        return (
            predictions / self._scale if self._whitener is None else predictions @ self._whitener.T
        )

    def unembed(self, whitened: Array) -> Array:
        return whitened * self._scale if self._factor is None else whitened @ self._factor.T

    def residuals(self, data: Array, predictions: Array) -> Array:
        return self.embed(data - predictions)

    def log_volume(self, outputs: int) -> float:
        """The log of the data-space volume of a whitened unit cube: ½ log det of the covariance."""
        return float(np.log(np.broadcast_to(self._scale, outputs)).sum())

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        from scipy.spatial.distance import cdist

        outputs = data.shape[1]
        table = cdist(self.embed(predictions), self.embed(data), "sqeuclidean")
        table *= -0.5
        table -= 0.5 * outputs * np.log(2 * np.pi) + self.log_volume(outputs)
        return table

    def reach(self, predictions: Array) -> tuple[Array, Array]:
        spread = self._scale if self._factor is None else np.linalg.norm(self._factor, axis=1)
        return predictions.min(axis=0) - _REACH * spread, predictions.max(axis=0) + _REACH * spread

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        """The trapezoid rule, for one sigma: whiten any other Gaussian noise first."""
        spacing = step * self._scale
        if spacing.ndim or (high - low).max() > limit * spacing:
            return None
        rules = []
        for i, (first, last) in enumerate(zip(low / spacing, high / spacing, strict=True)):
            nodes = np.arange(np.floor(first), np.ceil(last) + 1)[:, None] * spacing
            rules.append(Outcomes(slice(i, i + 1), nodes, np.full(len(nodes), np.log(spacing))))
        return rules


def _positive(sigma: ArrayLike | None) -> Array:
    values = finite_array(np.asarray(sigma), "`sigma`")
    if values.ndim > 1 or (values <= 0).any():
        raise InputError("`sigma` must be a number above zero, or a list of them")
    return values


def _cholesky(covariance: ArrayLike) -> Array:
    matrix = finite_array(covariance, "`covariance`")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"`covariance` must be a square matrix, not of shape {matrix.shape}")
    scale = np.sqrt(np.abs(np.diag(matrix)))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(scale, scale)).any():
        raise InputError("`covariance` must be symmetric")
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError as error:
        raise InputError("`covariance` must be positive definite") from error
