"""Gaussian noise: additive, proportional or both, or with a covariance."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.models.continuous import Continuous
from priorsmith.models.noise.base import TINY, Outcomes, check_lengths, positive, texts

_REACH = 7.0  # standard deviations


class Gaussian(Continuous):
    """x is normal about y, of variance `sigma`² + (`relative` y)², or of the given `covariance`."""

    def __init__(
        self,
        sigma: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        relative: ArrayLike | None = None,
        detection_limit: ArrayLike | None = None,
    ) -> None:
        super().__init__(detection_limit)
        if (sigma is None and relative is None) == (covariance is None):
            raise InputError("gaussian noise needs `sigma`, `relative` or both, or a `covariance`")
        if covariance is not None and detection_limit is not None:
            raise InputError("`detection_limit` needs independent data, not a `covariance`")
        share = positive(0 if relative is None else relative, "relative", or_zero=True)
        self._share = share if share.any() else None
        self._factor = None if covariance is None else _cholesky(covariance)
        self._whitener = None if self._factor is None else np.linalg.inv(self._factor)
        if self._factor is not None:
            self._scale = np.diag(self._factor)  # each output's spread given those before it
        else:
            self._scale = positive(0 if sigma is None else sigma, "sigma", bool(share.all()))
        self.least_squares = self._share is None
        self.normal = self._share is None and self.limit is None

    @classmethod
    def arguments_for(cls, arguments: dict[str, Any], kept: Array) -> dict[str, Any]:
        if arguments.get("covariance") is None:
            return super().arguments_for(arguments, kept)
        return {"covariance": np.asarray(arguments["covariance"])[np.ix_(kept, kept)]}

    def check_outputs(self, outputs: int) -> None:
        super().check_outputs(outputs)
        key = "sigma" if self._factor is None else "covariance"
        check_lengths(outputs, relative=self._share, **{key: self._scale})

    def width(self, predictions: Array) -> Array:
        if self._share is None:
            return self._scale
        return np.sqrt(self._variances(predictions))

    def _variances(self, predictions: Array) -> Array:
        return self._scale**2 + TINY**2 + (self._share * predictions) ** 2

    def stabilised(self, predictions: Array) -> Array:
        """Under proportional noise, the integral of √(1/v + v'²/2v²) for the variance v(y)."""
        if self._whitener is not None:
            return predictions @ self._whitener.T
        if self._share is None:
            return predictions / self._scale
        share, floor = self._share + TINY, self._scale + TINY
        root = np.sqrt(1 + 2 * share**2)
        scaled = share * root * predictions
        bend = np.arctanh(np.sqrt(2) * share / root * scaled / np.hypot(floor, scaled))
        return root / share * np.arcsinh(scaled / floor) - np.sqrt(2) * bend

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return self.draw(predictions, rng.standard_normal(predictions.shape), rng)

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        if not self.normal:
            return super().draw(prediction, normals, rng)
        return prediction + self.unembed(normals)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        if self.limit is not None:
            return super().log_likelihood(data, predictions)
        if self._share is not None:
            variances = self._variances(predictions)
            terms = (data - predictions) ** 2 / variances + np.log(2 * np.pi * variances)
            return -0.5 * np.einsum("...i->...", terms)
        residuals = self.residuals(data, predictions)
        outputs = residuals.shape[-1]
        squares = np.einsum("...i,...i->...", residuals, residuals)
        return -0.5 * (squares + outputs * np.log(2 * np.pi)) - self.log_volume(outputs)

    def unembed(self, whitened: Array) -> Array:
        return whitened * self._scale if self._factor is None else whitened @ self._factor.T

    def residuals(self, data: Array, predictions: Array) -> Array:
        if not self.normal:
            return super().residuals(data, predictions)
        return self.stabilised(data - predictions)

    def log_volume(self, outputs: int) -> Any:
        """The log of the data-space volume of a whitened unit cube: ½ log det of the covariance."""
        logs = np.log(np.atleast_1d(self._scale))
        return logs.sum(axis=-1) * (outputs // logs.shape[-1])

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        if self.limit is None and (not self.normal or self._scale.ndim > 1):
            weights = np.broadcast_to(self.width(predictions) ** -2.0, predictions.shape)
            squares = weights * predictions**2
            if squares.max() < 1e7:  # or rounding would spoil the expanded square
                constants = (squares + np.log(2 * np.pi / weights)).sum(axis=1, keepdims=True)
                table = (
                    np.hstack([weights * predictions, -weights / 2]) @ np.hstack([data, data**2]).T
                )
                return (table - constants / 2).clip(min=-1e30)
            if (
                np.ndim(0 if self._share is None else self._share) > 1 or self._scale.ndim > 1
            ):  # a width for each prediction
                return np.array([self.log_likelihood(x, predictions) for x in data]).T.clip(-1e30)
        if not self.normal:
            return super().log_likelihood_table(data, predictions)
        from scipy.spatial.distance import cdist

        outputs = data.shape[1]
        table = cdist(self.embed(predictions), self.embed(data), "sqeuclidean")
        table *= -0.5
        table -= 0.5 * outputs * np.log(2 * np.pi) + self.log_volume(outputs)
        return table

    def reach(self, predictions: Array) -> tuple[Array, Array]:
        factor = self._factor
        spread = self.width(predictions) if factor is None else np.linalg.norm(factor, axis=1)
        low, high = predictions - _REACH * spread, predictions + _REACH * spread
        return self.recorded(low.min(axis=0)), self.recorded(high.max(axis=0))

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        """The trapezoid rule, for one sigma: whiten any other Gaussian noise first."""
        spacing = step * self._scale
        if not self.normal or spacing.ndim or (high - low).max() > limit * spacing:
            return None
        rules = []
        for i, (first, last) in enumerate(zip(low / spacing, high / spacing, strict=True)):
            nodes = np.arange(np.floor(first), np.ceil(last) + 1)[:, None] * spacing
            rules.append(Outcomes(slice(i, i + 1), nodes, np.full(len(nodes), np.log(spacing))))
        return rules


def _cholesky(covariance: ArrayLike) -> Array:
    if texts(covariance):
        raise InputError("`covariance` takes numbers only; `sigma` may name parameters")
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
