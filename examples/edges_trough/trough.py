"""A simulator to copy: a signal, and the noise on it."""

import numpy as np

from priorsmith.models.builtin.global_21cm import flattened_trough


def simulate(
    theta: np.ndarray, rng: np.random.Generator, frequencies: np.ndarray, sigma: float
) -> np.ndarray:
    """One spectrum in kelvin for each row of (amplitude, centre, width, flattening)."""
    return rng.normal(flattened_trough(theta, frequencies), sigma)
