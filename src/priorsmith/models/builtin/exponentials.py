"""The mean of d decays, y_t = (1/d) Σ θ^t, with θ = exp(-rate) in [0, 1] (Mattingly et al.)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, require_within
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.settings.model import MAX_PARAMETERS


class MeanDecay:
    """The predictions, (n, d) -> (n, m), and an exact form of their Jacobian."""

    __name__ = "mean_decay"

    def __call__(self, theta: Array, times: Array) -> Array:
        # Finite differences ask for the same few values of θ many times over.
        values, places = np.unique(theta, return_inverse=True)
        powers = values[:, None] ** times
        total = np.zeros((len(theta), len(times)))
        for column in places.reshape(theta.shape).T:
            total += powers[column]
        return total / theta.shape[1]

    def jacobian(self, theta: Array, times: Array) -> tuple[Array, Array] | None:
        """B (n, m, d) and log |det T| (n,), where the Jacobian is B T; for evenly spaced times.

        The Jacobian is then a Vandermonde matrix in φ = θ^spacing. Divided differences take out
        the product of all φ_i - φ_j, which rounding would lose once d passes about 8.
        """
        spacings = np.diff(times)
        if len(times) < 3 or times[0] <= 0 or spacings[0] <= 0 or np.ptp(spacings) > 1e-9:
            return None
        count, d = theta.shape
        theta = np.sort(theta, axis=1).clip(min=1e-300)
        phi = theta ** spacings.mean()
        basis = np.zeros((len(times), d, count))
        basis[0, 0] = 1
        for j in range(1, len(times)):
            basis[j] = basis[j - 1] * phi.T
            basis[j, 1:] += basis[j - 1, :-1]
        lower, upper = np.triu_indices(d, 1)
        with np.errstate(divide="ignore"):
            log_gaps = np.log(phi[:, upper] - phi[:, lower]).sum(axis=1)
        return (basis.T * times / d).mT, log_gaps + (times[0] - 1) * np.log(theta).sum(axis=1)


mean_decay = MeanDecay()


def build(dimension: int = 2, times: ArrayLike = (1, math.e), sigma: ArrayLike = 0.1) -> Model:
    if dimension != int(dimension) or dimension < 1:
        raise InputError(f"`dimension` must be a whole number of decays, not {dimension}")
    require_within(dimension, MAX_PARAMETERS, "parameters")
    parameters = {f"theta_{i + 1}": (0, 1) for i in range(int(dimension))}
    return Model(
        mean_decay,
        parameters,
        Gaussian(sigma),
        args={"times": finite_array(times, "`times`").ravel()},
    )
