import numpy as np


def predict(theta: np.ndarray, doses: np.ndarray) -> np.ndarray:
    """The chance of a response at each dose, (n, 2) -> (n, doses)."""
    midpoint, steepness = theta[:, :1], theta[:, 1:]
    return 1 / (1 + (midpoint / doses) ** steepness)
