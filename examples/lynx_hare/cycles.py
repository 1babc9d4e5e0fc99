"""Lotka and Volterra's predator and prey, solved for all points at once."""

import numpy as np
from numpy.typing import NDArray

STEP = 0.1  # years


def pelts(theta: NDArray, year: NDArray, species: NDArray) -> NDArray:
    """Runge-Kutta steps on the logarithms, which keeps both populations above zero."""
    growth, predation, death, conversion = theta.T[:4]

    def slopes(logs: NDArray) -> NDArray:
        hare, lynx = np.exp(logs.clip(max=20))
        return np.array([growth - predation * lynx, conversion * hare - death])

    times, row = np.unique(np.append(year, 1900) - 1900, return_inverse=True)
    logs, path = np.log(theta.T[4:6]), []
    for span in np.diff(times, prepend=0):
        steps = int(np.ceil(span / STEP))
        for _ in range(steps):
            h = span / steps
            a = slopes(logs)
            b = slopes(logs + h / 2 * a)
            c = slopes(logs + h / 2 * b)
            logs = logs + h / 6 * (a + 2 * b + 2 * c + slopes(logs + h * c))
        path.append(logs)
    return np.exp(np.array(path)[row[:-1], (species == "lynx").astype(int)].T.clip(-50, 50))
