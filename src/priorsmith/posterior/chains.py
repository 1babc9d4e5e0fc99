"""Many Markov chains at once, for posteriors that no mixture fits well enough to weigh.

The chains form two teams, and each moves by a mixture fitted to the other. One fitted to its own
points would make them look likelier than they are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from priorsmith.core.arrays import Array
from priorsmith.nested.importance import draw
from priorsmith.nested.mixture import Mixture, fit_mixture
from priorsmith.nested.walk import Chains, LogLikelihood

_FORGOTTEN = 0.1  # the squared correlation with the last sample, at which the next is taken
_MOST_SWEEPS = 100
_FEWEST_WARMINGS, _MOST_WARMINGS = 5, 14
_DRIFT = 3.7  # standard errors
_POORLY_MIXED = 0.5  # added to the error of log Z
_DOUBT = (
    "the Markov chains mixed poorly, so the samples are fewer than they seem and may miss part of "
    "the posterior. Parameters that the data decide separately would help"
)


@dataclass(frozen=True, eq=False)
class Samples:
    """Each team's nearly independent `points` (2, n, d) in normal scores, and their `values`."""

    points: Array
    values: Array
    mixtures: list[Mixture]
    warnings: tuple[str, ...]


def run_chains(
    log_likelihood: LogLikelihood, starts: Array, wanted: int, rng: np.random.Generator
) -> Samples:
    """Move and refit until the chains stop drifting; then sample with the moves held fixed."""
    d, half = starts.shape[1], len(starts) // 2
    points = starts[: 2 * half].reshape(2, half, d)
    values, size = log_likelihood(points.reshape(-1, d)).reshape(2, half), 0.5
    centre, history = np.median(starts, axis=0), []
    while True:
        mixtures = [fit_mixture(np.unique(own, axis=0), True).with_tails(d + 6) for own in points]
        teams = [Chains(log_likelihood, mixtures[1 - i], points[i], values[i]) for i in range(2)]
        history.append(_statistics(teams, centre))
        size, mixed = _decorrelate(teams, centre, size, rng)
        points, values = _gathered(teams)
        before, after = history[(len(history) - 1) // 2], _statistics(teams, centre)
        errors = np.sqrt((before.var(axis=0) + after.var(axis=0)) / len(after))
        steady = bool((np.abs((after - before).mean(axis=0)) <= _DRIFT * errors).all())
        if len(history) >= (_FEWEST_WARMINGS if steady or not mixed else _MOST_WARMINGS):
            break
    kept = [(points, values)]
    while 2 * half * len(kept) < wanted:
        size, mixed = _decorrelate(teams, centre, size, rng)
        kept.append(_gathered(teams))
    points, values = (np.concatenate(parts, axis=1) for parts in zip(*kept, strict=True))
    return Samples(points, values, mixtures[::-1], () if steady and mixed else (_DOUBT,))


def bridged(
    log_likelihood: LogLikelihood, samples: Samples, rng: np.random.Generator
) -> tuple[float, float]:
    """log Z and its error, from each team by itself."""
    teams = zip(samples.points, samples.values, samples.mixtures, strict=True)
    values, errors = np.array([_bridge(log_likelihood, *team, rng) for team in teams]).T
    # Chains that have yet to fill a faint tail lower log Z by more than their noise shows.
    error = max(np.linalg.norm(errors), np.ptp(values))
    return float(values.mean()), float(error + _POORLY_MIXED * bool(samples.warnings))


def _bridge(
    log_likelihood: LogLikelihood,
    points: Array,
    values: Array,
    mixture: Mixture,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The optimal bridge of Meng and Wong (1996), between the posterior and `mixture`."""
    from scipy.optimize import brentq

    own = values + mixture.log_excess(points)
    drawn = draw(log_likelihood, mixture, 10 * len(own), rng).log_weights

    def chances(log_evidence: float) -> tuple[Array, Array]:
        """That each point is of the other kind."""
        odds = np.log(len(drawn) / len(own)) + log_evidence
        return expit(odds - own), expit(drawn - odds)

    top = max(own.max(), drawn.max()) + 50
    value = brentq(lambda z: np.subtract(*map(np.sum, chances(z))), own.min() - 1e3, top)
    variance = sum(part.var() / (part.mean() ** 2 * len(part) + 1e-300) for part in chances(value))
    return value, float(np.sqrt(variance))


def _gathered(teams: list[Chains]) -> tuple[Array, Array]:
    return np.array([team.points for team in teams]), np.array([team.values for team in teams])


def _statistics(teams: list[Chains], centre: Array) -> Array:
    """(n, 2d + 2) what must settle, and be forgotten from one sample to the next."""
    points, values = map(np.concatenate, _gathered(teams))
    distances = np.abs(points - centre)
    return np.column_stack([values, distances.sum(axis=1), points, distances])


def _decorrelate(
    teams: list[Chains], centre: Array, size: float, rng: np.random.Generator
) -> tuple[float, bool]:
    """The tuned step size, and whether the chains forgot where they were."""
    before = _statistics(teams, centre)
    before = (before - before.mean(axis=0)) / (before.std(axis=0) + 1e-300)
    for _ in range(_MOST_SWEEPS):
        for team in teams:
            team.jump(1, rng)
            team.redraw(rng)
            for _ in range(5):
                team.stretch(centre, rng)
                size = min(1.0, size * np.exp((team.step(size, rng) - 0.3) / 2))
        after = _statistics(teams, centre)
        correlations = (before * after).mean(axis=0) / (after.std(axis=0) + 1e-300)
        if correlations.max() ** 2 < _FORGOTTEN:
            return size, True
    return size, False
