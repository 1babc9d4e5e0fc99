"""Samples of a posterior from its true likelihood, by methods that share no code with ours."""

from collections.abc import Callable

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space

LogLikelihood = Callable[[Array], Array]
SAMPLES = 20_000


def _in_parts(log_likelihood: LogLikelihood, theta: Array) -> Array:
    parts = np.array_split(theta, 1 + len(theta) // 500)
    return np.nan_to_num(np.concatenate([log_likelihood(part) for part in parts]), nan=-1e300)


def _resampled(theta: Array, log_weights: Array, rng: np.random.Generator) -> Array:
    return rng.choice(theta, SAMPLES, p=softmax(log_weights))


def on_grids(
    log_likelihood: LogLikelihood, space: Space, rng: np.random.Generator, *sizes: tuple[int, ...]
) -> Array:
    """Jittered grids, each over the box in which the last came within 20 nats of its best."""
    lower, upper = space.lower, space.upper
    for size in sizes:
        cells = np.indices(size).reshape(len(size), -1).T
        step = (upper - lower) / size
        theta = lower + step * (cells + rng.random(cells.shape))
        values = _in_parts(log_likelihood, theta)
        near = theta[values > values.max() - 20]
        lower = np.maximum(near.min(axis=0) - 2 * step, space.lower)
        upper = np.minimum(near.max(axis=0) + 2 * step, space.upper)
    return _resampled(theta, values, rng)


def by_importance(
    log_likelihood: LogLikelihood, space: Space, rng: np.random.Generator, count: int = 2000
) -> Array:
    """For one mode: Student's t proposals in normal scores, each fitted to the last one's draws."""

    def weigh(proposal: stats.rv_continuous, size: int) -> tuple[Array, Array, Array]:
        scores = proposal.rvs(size, random_state=rng).reshape(size, -1)
        theta = space.from_unit(stats.norm.cdf(scores))
        log_prior = stats.norm.logpdf(scores).sum(axis=1)
        return scores, theta, _in_parts(log_likelihood, theta) + log_prior - proposal.logpdf(scores)

    def effective(log_weights: Array) -> float:
        return float(np.exp(2 * logsumexp(log_weights) - logsumexp(2 * log_weights)))

    proposal, settled = stats.multivariate_t(np.zeros(space.dimension), df=6), 0
    for _ in range(40):
        scores, _, values = weigh(proposal, count)
        values = np.maximum(values - values.max(), -1e9)
        if effective(values) > count / 20:
            settled += 1
        else:
            values *= np.exp(
                brentq(lambda p, v: effective(np.exp(p) * v) - count / 20, -40, 0, (values,))
            )
        weights = softmax(values)
        proposal = stats.multivariate_t(weights @ scores, np.cov(scores.T, aweights=weights), df=6)
        if settled == 2:
            break
    _, theta, values = weigh(proposal, 5 * count)
    assert effective(values) > 300, f"only {effective(values):.0f} effective samples"
    return _resampled(theta, values, rng)
