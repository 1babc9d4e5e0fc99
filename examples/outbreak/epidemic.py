"""An epidemic of susceptible, infected and recovered people. It stands in for a slower model."""

import numpy as np
from scipy.integrate import solve_ivp


def reported_cases(theta: np.ndarray, days: np.ndarray) -> np.ndarray:
    contact, recovery, first, reported = theta

    def slope(_: float, logs: np.ndarray) -> list[float]:
        susceptible, infected = np.exp(logs)
        return [-contact * infected, contact * susceptible - recovery]

    start = np.log([1 - first, first])
    solved = solve_ivp(slope, (0, days[-1]), start, t_eval=days, rtol=1e-8, atol=1e-8)
    return 5000 * reported * np.exp(solved.y[1])
