"""Michaelis–Menten kinetics, where puromycin may change the top rate or the affinity."""

import numpy as np
from numpy.typing import NDArray


def rate(theta: NDArray, conc: NDArray, state: NDArray) -> NDArray:
    top, half, gain, shift = theta.T[:4, :, None]
    treated = state == "treated"
    return (top + gain * treated) * conc / (half * np.exp(shift * treated) + conc)


def treated_top_rate(theta: NDArray) -> NDArray:
    return theta[:, 0] + theta[:, 2]
