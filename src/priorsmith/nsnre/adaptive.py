"""A quick sampler for one of many posteriors. It hands hard ones to nested sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp, ndtr, ndtri, softmax

from priorsmith.core.arrays import Array
from priorsmith.nested.integrate import integrate

DEGREES = 7.0
MOST_STEPS = 12
LEADERS = 40  # the cloud's best points, which seed the search and must lie on its slopes
LEAST_EFFICIENCY = 0.15


@dataclass(frozen=True, eq=False)
class CubePosterior:
    unit: Array  # (n, d)
    log_ratios: Array  # (n,)
    weights: Array  # (n,)
    log_integral: float
    warnings: tuple[str, ...] = ()


def sample_one(
    log_ratio: Callable[[Array], Array],
    cloud: Array,
    values: Array,
    samples: int,
    rng: np.random.Generator,
) -> CubePosterior:
    """The posterior on the unit cube, from `values` of `log_ratio` at a `cloud` of prior draws.

    Student's t proposals in normal scores close in on it, each fitted to the last one's draws.
    """
    dimension = cloud.shape[1]
    fitted, count = max(LEADERS, 8 * dimension), 200 + 60 * dimension
    leaders = np.argsort(-values)[: 20 * fitted]
    scores, log_weights = ndtri(cloud[leaders]), values[leaders]
    for _ in range(MOST_STEPS):
        centre, factor = _moments(scores, _tempered(log_weights, fitted))
        scores, log_ratios, log_weights = _draw(log_ratio, centre, factor, count, rng)
        if _effective(log_weights) > 0.25 * count:
            break
    centre, factor = _moments(scores, _tempered(log_weights, fitted))
    if _effective(log_weights) > LEAST_EFFICIENCY * count:
        count = int(samples / max(_effective(log_weights) / count, 0.6))
        scores, log_ratios, log_weights = _draw(log_ratio, centre, factor, count, rng)
        leaders = leaders[:LEADERS]
        between = log_ratio((cloud[leaders] + ndtr(centre)) / 2)
        dips = between < np.minimum(values[leaders], np.median(log_ratios)) - 2
        rivals = dips & (values[leaders] >= values[leaders[LEADERS // 8]])
        if _effective(log_weights) > LEAST_EFFICIENCY * count and not rivals.any():
            total = float(logsumexp(log_weights) - np.log(count))
            return CubePosterior(ndtr(scores), log_ratios, softmax(log_weights), total)
    found = integrate(log_ratio, dimension, seed=int(rng.integers(2**32)))
    return CubePosterior(
        found.points, found.log_likelihoods, found.weights, found.log_evidence, found.warnings
    )


def _effective(log_weights: Array) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def _tempered(log_weights: Array, wanted: int) -> Array:
    """Weights, to the highest power up to one that leaves `wanted` effective samples."""
    values = (log_weights - log_weights.max()).clip(min=-1e30)
    power = min(1.0, 8 / (1e-9 - np.sort(values)[-wanted]))
    while _effective(power * values) < wanted and power > 1e-40:
        power *= 0.7
    return softmax(power * values)


def _moments(scores: Array, weights: Array) -> tuple[Array, Array]:
    centred = scores - weights @ scores
    covariance = centred.T @ (centred * weights[:, None])
    covariance += np.diag(1e-10 * covariance.diagonal() + 1e-28)
    return weights @ scores, np.linalg.cholesky(covariance)


def _draw(
    log_ratio: Callable[[Array], Array],
    centre: Array,
    factor: Array,
    count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Normal scores, their log-ratios, and their log importance weights."""
    dimension = len(centre)
    white = rng.standard_normal((count, dimension))
    white /= np.sqrt(rng.chisquare(DEGREES, (count, 1)) / DEGREES)
    scores, half = centre + white @ factor.T, (DEGREES + dimension) / 2
    log_proposal = gammaln(half) - gammaln(DEGREES / 2) - dimension / 2 * np.log(DEGREES / 2)
    log_proposal -= np.log(factor.diagonal()).sum() + half * np.log1p((white**2).sum(1) / DEGREES)
    values = log_ratio(ndtr(scores)).clip(min=-1e30)
    return scores, values, values - (scores**2).sum(axis=1) / 2 - log_proposal
