"""Laplace noise: the best fit has the least absolute errors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from priorsmith.core.arrays import Array
from priorsmith.models.continuous import Continuous, StandardNormal
from priorsmith.models.noise.base import check_lengths, positive


class StandardLaplace(StandardNormal):
    reach = 30.0

    def log_density(self, z: Array) -> Array:
        return -np.abs(z) - np.log(2)

    def log_below(self, z: Array) -> Array:
        return np.where(z < 0, z - np.log(2), np.log1p(-np.exp(-np.abs(z)) / 2))

    def deviance(self, z: Array) -> Array:
        return np.sign(z) * np.sqrt(2 * np.abs(z))

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.laplace(size=shape)

    def from_normals(self, normals: Array) -> Array:
        return -np.sign(normals) * (log_ndtr(-np.abs(normals)) + np.log(2))


class Laplace(Continuous):
    """The density of x is exp(-|x - y| / `sigma`) / 2 `sigma`."""

    law = StandardLaplace()

    def __init__(self, sigma: ArrayLike, detection_limit: ArrayLike | None = None) -> None:
        super().__init__(detection_limit)
        self.sigma = positive(sigma, "sigma")

    def check_outputs(self, outputs: int) -> None:
        super().check_outputs(outputs)
        check_lengths(outputs, sigma=self.sigma)

    def width(self, predictions: Array) -> Array:
        return self.sigma
