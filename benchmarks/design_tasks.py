"""Design problems with known answers, and scores of them that use nothing of priorsmith's."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import ndtri

Array = NDArray[np.float64]

# Ryan et al. (2014), and the design of Overstall and Woods (2017).
MEDIANS, SPREAD = np.array([0.1, 1, 20]), np.sqrt(0.05)
PUBLISHED = np.array([
    0.185, 0.439, 0.692, 0.942, 1.216, 4.513, 4.764, 5.015, 5.890, 12.769,
    20.566, 22.067, 23.248, 23.498, 23.949,
])  # fmt: skip
DRUG = {
    name: stats.lognorm(SPREAD, scale=median)
    for name, median in zip(("ke", "ka", "volume"), MEDIANS, strict=True)
}
# Atkinson, Chaloner, Herzberg and Juritz (1993).
ATKINSON = {"a": 0.05884, "b": 4.298, "s": 21.8}
ATKINSON_TIMES = np.array([0.2288, 1.3886, 18.417])


def concentration(theta: Array, times: Array) -> Array:
    ke, ka, volume = theta.T[:, :, None]
    return 400 / volume * ka * (np.exp(-ke * times) - np.exp(-ka * times)) / (ka - ke)


def assay(theta: Array, rng: np.random.Generator, times: Array) -> Array:
    mean = concentration(theta, times)
    return rng.normal(mean, np.sqrt(0.1 + 0.01 * mean**2))


def counted(theta: Array, rng: np.random.Generator, times: Array) -> Array:
    return rng.poisson(counts(theta, times))


def counts(theta: Array, times: Array) -> Array:
    amplitude, rate, background = theta.T[:, :, None]
    return amplitude * np.exp(-rate * times) + background


def two_exponentials(theta: Array, times: Array) -> Array:
    a, b, s = theta.T[:, :, None]
    return s * (np.exp(-a * times) - np.exp(-b * times))


def polynomial(theta: Array, x: Array) -> Array:
    return theta @ np.polynomial.legendre.legvander(x, theta.shape[1] - 1).T


def linear_information(x: Array, terms: int, sigma: float, about: list[int]) -> float:
    """Of `polynomial`, with standard normal coefficients."""
    basis = polynomial(np.eye(terms), x) / sigma
    posterior = np.linalg.inv(np.eye(terms) + basis @ basis.T)
    return -np.linalg.slogdet(posterior[np.ix_(about, about)])[1] / 2


def normals(count: int, columns: int, seed: int) -> Array:
    return ndtri(stats.qmc.Sobol(columns, rng=seed).random(count))


def drug_gains(times: Array, outer: int = 4096, inner: int = 16384) -> Array:
    """Each data set's divergence of the posterior from the prior, by a sum over `inner` draws.

    All designs of one size share their draws.
    """
    scores = normals(outer, 3 + len(times), 0)
    mean = concentration(MEDIANS * np.exp(SPREAD * scores[:, :3]), times)
    data = mean + np.sqrt(0.1 + 0.01 * mean**2) * scores[:, 3:]
    mean = concentration(MEDIANS * np.exp(SPREAD * normals(inner, 3, 1)), times)
    precision = 1 / (0.1 + 0.01 * mean**2)
    constant = (np.log(precision) - precision * mean**2).sum(axis=1, keepdims=True) / 2
    weights, gains = np.hstack([precision * mean, -precision / 2, constant]), []
    for x in np.array_split(data, outer // 32):
        logs = np.hstack([x, x**2, np.ones((len(x), 1))]) @ weights.T
        logs = (logs - logs.max(axis=1, keepdims=True)).astype(np.float32).clip(min=-50)
        likelihood = np.exp(logs)
        total = likelihood.sum(axis=1)
        gains.append(np.vecdot(likelihood, logs) / total - np.log(total / inner))
    return np.concatenate(gains).astype(float)


def all_triples(logs: Array, own: Array) -> dict[tuple[int, ...], float]:
    """The information of every three columns, from log-likelihoods of n data sets.

    `logs` (columns, n, L) are at draws of the prior, and `own` (columns, n) at the truth, or
    averaged over the nuisances.
    """
    ratios, found = np.exp((logs - own[:, :, None]).clip(-25, 25)).astype(np.float32), {}
    for i, j in combinations(range(len(logs)), 2):
        pair = ratios[i] * ratios[j]
        for k in range(j + 1, len(logs)):
            mean = (np.vecdot(pair, ratios[k]) + 0.5) / (logs.shape[2] + 0.5)
            found[i, j, k] = -float(np.log(mean).mean())
    return found
