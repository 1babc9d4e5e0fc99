from itertools import combinations

import numpy as np
from scipy import stats

import priorsmith as ps

TIMES = np.linspace(0.25, 3, 12)


def basis(times):
    return np.array([np.exp(-times), np.sin(2 * times)])


def noise_covariance(times):
    """An offset that all the data share makes two readings worth more than twice one."""
    return 0.2**2 * np.eye(len(times)) + 0.5**2


def exact(times):
    fisher = basis(times) @ np.linalg.solve(noise_covariance(times), basis(times).T)
    return np.linalg.slogdet(np.eye(2) + fisher)[1] / 2


def test_three_of_twelve_times_are_chosen_from_one_batch_of_simulations():
    asked = []

    def simulate(theta, rng, times):
        asked.append((len(theta), len(times)))
        noise = rng.multivariate_normal(0 * times, noise_covariance(times), len(theta))
        return theta @ basis(times) + noise

    simulator = ps.Simulator(simulate, dict.fromkeys("ab", stats.norm()))
    choice = {"arg": "times", "count": 3, "among": TIMES, "counts": []}
    design = ps.optimize_design(simulator, prior="given", simulations=3000, **choice)
    best = max(exact(np.array(times)) for times in combinations(TIMES, 3))
    assert exact(design.values) > best - 0.05
    assert abs(design.mutual_information - exact(design.values)) < 3 * design.standard_error
    assert sum(count for count, _ in asked) == 3000
    assert {width for _, width in asked} == {12}
