import numpy as np


def concentration(theta: np.ndarray, times: np.ndarray, dose: float) -> np.ndarray:
    """In mg/L, for a dose in mg/kg and times in hours."""
    ka, clearance, volume = theta.T[:, :, None]
    ke = clearance / volume
    return dose / volume * ka * (np.exp(-ke * times) - np.exp(-ka * times)) / (ka - ke)
