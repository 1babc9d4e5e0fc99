"""Slow, direct calculations that share no code with the product: dense sums and scipy's search."""

import itertools

import numpy as np
from scipy import optimize, special, stats


def gaussian_table(covariance, extent, step=0.3):
    """y (n, m) -> p(x | y) on a dense grid of whitened data, times the cell's volume."""
    whiten = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(covariance)))
    white = extent @ whiten.T
    axes = [
        np.arange(a - 7.5, b + 7.5, step) for a, b in zip(white.min(0), white.max(0), strict=True)
    ]

    def table(y):
        total = np.ones((len(y), 1))
        for axis, mean in zip(axes, (y @ whiten.T).T, strict=True):
            mass = step * np.exp(-((axis - mean[:, None]) ** 2) / 2) / np.sqrt(2 * np.pi)
            total = (total[:, :, None] * mass[:, None]).reshape(len(y), -1)
        return total

    return table


def count_table(law, most):
    """For independent counts from 0 to `most`, whose probabilities are `law(count, y)`."""

    def table(y):
        total = np.ones((len(y), 1))
        for column in y.T:
            mass = law(np.arange(most + 1), column[:, None])
            total = (total[:, :, None] * mass[:, None]).reshape(len(y), -1)
        return total

    return table


def poisson_table(most):
    return count_table(stats.poisson.pmf, most)


def binomial_table(trials):
    return count_table(lambda count, y: stats.binom.pmf(count, trials, y * (y > 1e-200)), trials)


def multinomial_table(trials, outputs):
    every = itertools.product(range(trials + 1), repeat=outputs)
    counts = np.array([x for x in every if sum(x) == trials])
    log_ways = special.gammaln(trials + 1) - special.gammaln(counts + 1).sum(axis=1)
    return lambda y: np.exp(log_ways + special.xlogy(counts, y[:, None]).sum(axis=2))


def divergence(table, atoms, weights):
    """The function y (n, m) -> f_KL (n,), for the prior with `weights` on predictions `atoms`."""
    log_marginal = np.log(weights @ table(atoms) + 1e-300)

    def values(y):
        tables = (table(y[start : start + 50]) for start in range(0, len(y), 50))
        return np.concatenate([(p * (np.log(p + 1e-300) - log_marginal)).sum(1) for p in tables])

    return values


def gaussian_divergence(sigma, atoms, weights, draws, seed=0):
    """The same by plain Monte Carlo, for many outputs. Returns the values and their errors."""
    normals = np.random.default_rng(seed).standard_normal((draws // 2, atoms.shape[1]))

    def values(ys):
        rows = []
        for y in ys:
            gaps = (atoms - y) / sigma
            base, tilt = np.log(weights) - (gaps**2).sum(axis=1) / 2, normals @ gaps.T
            rows.append(-sum(special.logsumexp(base + s * tilt, axis=1) for s in (1, -1)) / 2)
        return np.mean(rows, axis=1), np.std(rows, axis=1) / np.sqrt(len(normals))

    return values


def long_search(function, bounds, points=2500, climbs=25):
    """The highest value on a full grid of the box, and on climbs from the grid's own peaks."""
    low, high = np.transpose(bounds)
    side = round(points ** (1 / len(bounds)))
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * len(bounds), indexing="ij"), -1)
    values = function(low + (high - low) * grid.reshape(-1, len(bounds))).reshape(grid.shape[:-1])
    peaks = np.ones(values.shape, dtype=bool)
    for axis in range(len(bounds)):
        rises = np.diff(values, axis=axis, prepend=-np.inf, append=-np.inf)
        peaks &= (rises.take(range(side), axis) >= 0) & (rises.take(range(1, side + 1), axis) <= 0)
    starts = grid[peaks][np.argsort(-values[peaks])]
    best = values.max()
    for start in starts[np.unique(np.linspace(0, len(starts) - 1, climbs).astype(int))]:
        found = optimize.minimize(
            lambda unit: -1e3 * function((low + (high - low) * unit)[None])[0],
            start,
            method="L-BFGS-B",
            bounds=[(0, 1)] * len(bounds),
            options={"ftol": 1e-14, "eps": 1e-7, "maxfun": 90},
        )
        best = max(best, -found.fun / 1e3)
    return best
