"""The mean of d decays, y_t = (1/d) Σ θ^t, with θ = exp(-rate) in [0, 1] (Mattingly et al.)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian


def mean_decay(theta: Array, times: Array) -> Array:
    total = np.zeros((len(theta), len(times)))
    for column in theta.T:
        total += column[:, None] ** times
    return total / theta.shape[1]


def build(dimension: int = 2, times: ArrayLike = (1, math.e), sigma: ArrayLike = 0.1) -> Model:
    if dimension != int(dimension) or dimension < 1:
        raise InputError(f"`dimension` must be a whole number of decays, not {dimension}")
    parameters = {f"theta_{i + 1}": (0, 1) for i in range(int(dimension))}
    return Model(
        mean_decay,
        parameters,
        Gaussian(sigma),
        args={"times": finite_array(times, "`times`").ravel()},
    )
