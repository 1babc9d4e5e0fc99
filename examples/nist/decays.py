"""Sums of exponential decays."""

import numpy as np


def decays(theta: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Σ a exp(-k x), where theta holds an amplitude a and a rate k for each term."""
    return np.einsum("nk,nkm->nm", theta[:, 0::2], np.exp(-theta[:, 1::2, None] * x))


def decays_on_constant(theta: np.ndarray, x: np.ndarray) -> np.ndarray:
    return theta[:, :1] + decays(theta[:, 1:], x)
