"""One exponential decay."""

import numpy as np


def predict(theta: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(n, 2) amplitudes and rates -> (n, m) signals at the m `times`."""
    amplitude, rate = theta[:, :1], theta[:, 1:]
    return amplitude * np.exp(-rate * np.asarray(times))
