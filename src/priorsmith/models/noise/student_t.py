"""Student's t noise: like Gaussian noise, but with outliers."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, ndtr, stdtr, stdtrit

from priorsmith.core.arrays import Array
from priorsmith.models.continuous import Continuous, StandardNormal
from priorsmith.models.counts import finite_log
from priorsmith.models.noise.base import check_lengths, positive


class StudentT(Continuous):
    """x = y + `sigma` × Student's t of `degrees` degrees of freedom."""

    def __init__(
        self, sigma: ArrayLike, degrees: ArrayLike = 4, detection_limit: ArrayLike | None = None
    ) -> None:
        super().__init__(detection_limit)
        self.sigma = positive(sigma, "sigma")
        self.law = _StandardT(positive(degrees, "degrees"))

    def check_outputs(self, outputs: int) -> None:
        super().check_outputs(outputs)
        check_lengths(outputs, sigma=self.sigma, degrees=self.law.shape)

    def width(self, predictions: Array) -> Array:
        return self.sigma


class _StandardT(StandardNormal):
    reach = 1e5
    shape: Array

    def __init__(self, degrees: Array) -> None:
        self.shape = degrees
        self.location_information = (degrees + 1) / (degrees + 3)

    def log_density(self, z: Array) -> Array:
        log_peak = -betaln(0.5, self.shape / 2) - np.log(self.shape) / 2
        return log_peak - (self.shape + 1) / 2 * np.log1p(z * z / self.shape)

    def log_below(self, z: Array) -> Array:
        return finite_log(stdtr(self.shape, z))

    def deviance(self, z: Array) -> Array:
        return np.sign(z) * np.sqrt((self.shape + 1) * np.log1p(z * z / self.shape))

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.standard_t(self.shape, shape)

    def from_normals(self, normals: Array) -> Array:
        return -np.sign(normals) * stdtrit(self.shape, ndtr(-np.abs(normals)))

    def stretched(self, factor: float) -> StandardNormal:
        return _StandardT(self.shape * factor)
