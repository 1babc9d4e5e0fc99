"""A gene that switches on and off at random, seen by counting its mRNA in a few cells.

Each cell starts silent and empty. Times and rates are in units of the mRNA's lifetime.
"""

import numpy as np


def counts(theta: np.ndarray, rng: np.random.Generator, time: float) -> np.ndarray:
    """One cell's count for each row of (on, off, transcription) rates, by exact simulation.

    Given when the gene was on, the molecules that survive until `time` are Poisson.
    """
    on, off, transcription = theta.T
    clock, surviving, active = np.zeros(len(theta)), np.zeros(len(theta)), False
    while (clock < time).any():
        switch = np.minimum(clock + rng.exponential(1 / (off if active else on)), time)
        surviving += active * (np.exp(switch - time) - np.exp(clock - time))
        clock, active = switch, not active
    return rng.poisson(transcription * surviving)


def simulate(theta: np.ndarray, rng: np.random.Generator, time: float, cells: int) -> np.ndarray:
    """Three summaries of `cells` cells: the mean and spread of √count, and the share of zeros."""
    found = counts(np.repeat(theta, cells, axis=0), rng, time).reshape(len(theta), cells)
    roots = np.sqrt(found)
    return np.column_stack([roots.mean(axis=1), roots.std(axis=1), (found == 0).mean(axis=1)])
