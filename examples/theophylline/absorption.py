"""One compartment with first-order absorption, after a single oral dose."""

import numpy as np
from numpy.typing import NDArray


def concentration(theta: NDArray, time: NDArray, dose: NDArray) -> NDArray:
    absorption, clearance, volume = theta.T[:3, :, None]
    elimination = clearance / volume
    scale = dose * absorption / (volume * (absorption - elimination))
    return scale * (np.exp(-elimination * time) - np.exp(-absorption * time))


def half_life(theta: NDArray) -> NDArray:
    return np.log(2) * theta[:, 2] / theta[:, 1]
