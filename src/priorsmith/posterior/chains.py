"""Many Markov chains at once, for posteriors that no mixture fits well enough to weigh."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from priorsmith.core.arrays import Array
from priorsmith.nested.importance import draw
from priorsmith.nested.mixture import Mixture, fit_mixture
from priorsmith.nested.walk import Chains, LogLikelihood

_FORGOTTEN = 0.1  # the squared correlation with the last sample, at which the next is taken
_SWEEP, _MOST_SWEEPS = 8, 150
_MOST_WARMINGS = 12
_DRIFT = 4.0  # standard errors


@dataclass(frozen=True, eq=False)
class Samples:
    """Nearly independent `points` (n, d) in normal scores, and a `mixture` fitted to others."""

    points: Array
    values: Array
    mixture: Mixture
    warnings: tuple[str, ...]


def chains_at(log_likelihood: LogLikelihood, points: Array, rng: np.random.Generator) -> Chains:
    """Chains from `points` of the posterior, which may repeat."""
    mixture = fit_mixture(np.unique(points, axis=0), probit=True)
    return Chains(log_likelihood, mixture, points, log_likelihood(points))


def run_chains(chains: Chains, wanted: int, rng: np.random.Generator) -> Samples:
    """Move and refit until the chains stop drifting; then sample with the moves held fixed."""
    size, settled, mixed = 0.5, False, True
    for _ in range(_MOST_WARMINGS):
        before = _statistics(chains)
        size, mixed = _decorrelate(chains, size, rng)
        after = _statistics(chains)
        errors = np.sqrt((before.var(axis=0) + after.var(axis=0)) / len(after))
        settled = bool((np.abs((after - before).mean(axis=0)) <= _DRIFT * errors).all())
        mixture = fit_mixture(chains.points, probit=True)
        chains = Chains(chains.log_likelihood, mixture, chains.points, chains.values)
        if settled or not mixed:
            break
    points: list[Array] = []
    values = []
    while len(points) * len(chains.values) < wanted:
        size, mixed = _decorrelate(chains, size, rng)
        points.append(chains.points.copy())
        values.append(chains.values.copy())
    doubt = (
        "the Markov chains mixed poorly, so the samples are fewer than they seem and may miss part "
        "of the posterior. Parameters that the data decide separately would help"
    )
    warnings = () if settled and mixed else (doubt,)
    return Samples(np.vstack(points), np.hstack(values), chains.mixture, warnings)


def bridged(
    log_likelihood: LogLikelihood, samples: Samples, rng: np.random.Generator
) -> tuple[Array, Array, float, float, str, tuple[str, ...]]:
    """The fields of an `Integral`, with log Z by the optimal bridge of Meng and Wong (1996)."""
    from scipy.optimize import brentq

    count, mixture = len(samples.values), samples.mixture
    own = samples.values + mixture.log_excess(samples.points)
    drawn = draw(log_likelihood, mixture, 10 * count, rng).log_weights

    def terms(log_evidence: float) -> tuple[Array, Array]:
        """The chance that each point is of the other kind."""
        odds = np.log(len(drawn) / count) + log_evidence
        return expit(odds - own), expit(drawn - odds)

    value = brentq(lambda z: np.subtract(*map(np.sum, terms(z))), own.min() - 1e3, own.max() + 50)
    one, other = terms(value)
    variance = 2 * one.var() / one.mean() ** 2 / count  # samples count for half, to be safe
    variance += other.var() / other.mean() ** 2 / len(other)
    error = float(np.sqrt(variance) + 0.5 * bool(samples.warnings))
    method = "Markov chains from the modes, and bridge sampling"
    return samples.points, np.full(count, 1 / count), value, error, method, samples.warnings


def _statistics(chains: Chains) -> Array:
    centred = chains.points - chains.mixture.weights @ chains.mixture.means
    return np.column_stack([chains.values, centred, np.abs(centred)])


def _decorrelate(chains: Chains, size: float, rng: np.random.Generator) -> tuple[float, bool]:
    """The tuned step size, and whether the chains forgot where they were."""
    before = _statistics(chains)
    before = (before - before.mean(axis=0)) / (before.std(axis=0) + 1e-300)
    for _ in range(_MOST_SWEEPS):
        chains.jump(1, rng)
        chains.redraw(rng)
        for _ in range(_SWEEP):
            size = min(1.0, size * np.exp((chains.step(size, rng) - 0.3) / 2))
        after = _statistics(chains)
        correlations = (before * after).mean(axis=0) / (after.std(axis=0) + 1e-300)
        if correlations.max() ** 2 < _FORGOTTEN:
            return size, True
    return size, False
