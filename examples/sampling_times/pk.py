import numpy as np


def concentration(theta: np.ndarray, times: np.ndarray) -> np.ndarray:
    """One compartment after an oral dose of 400."""
    ke, ka, volume = theta.T[:, :, None]
    return 400 / volume * ka * (np.exp(-ke * times) - np.exp(-ka * times)) / (ka - ke)
