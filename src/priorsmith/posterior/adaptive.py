"""Importance sampling in normal scores, from a mixture that starts at the modes and adapts.

Markov chains do the adapting, and then test it: they wander where the mixture is thin, which the
importance weights alone cannot show.
"""

from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.logs import normalised
from priorsmith.core.points import systematic_rows
from priorsmith.nested.importance import Draws, draw, draw_until
from priorsmith.nested.mixture import Mixture, blended, fit_mixture
from priorsmith.nested.walk import Chains, LogLikelihood

SOUND_ERROR = 0.025  # in log Z
_ROUNDS = 8
_EFFICIENT, _USABLE = 0.4, 0.04  # effective samples for each draw
_WIDENING = 2.5
_SCOUTS, _SCOUTING_MOVES = 160, 6
_MEMORY, _MOST_SWEEPS = 0.15, 8


@dataclass(frozen=True, eq=False)
class Adapted:
    """The last `draws`, from `proposal`, and the `chains` that the posterior last moved."""

    proposal: Mixture
    draws: Draws
    error: float
    chains: Chains | None = None

    @property
    def sound(self) -> bool:
        return self.error < SOUND_ERROR


def adapt(
    log_likelihood: LogLikelihood, laplace: Mixture, wanted: int, rng: np.random.Generator
) -> Adapted:
    """`wanted` effective samples, unless the result is not `sound`."""
    d = laplace.means.shape[1]
    count = max(1000, 2 * d * d)
    mixture, chains, before, stalls = laplace, None, 0.0, 0
    for number in range(_ROUNDS):
        proposal = _defended(mixture, laplace)
        draws, error = draw(log_likelihood, proposal, count, rng), np.inf
        if draws.log_evidence == -np.inf:
            break
        stalled = draws.efficiency < 1.25 * before or number == _ROUNDS - 1
        if draws.efficiency > (_USABLE if stalled else _EFFICIENT):
            draws = draw_until(log_likelihood, proposal, wanted, rng, draws, _USABLE / 2)
            scouts = _resampled(log_likelihood, proposal, draws, _SCOUTS, rng)
            _scout(scouts, rng)
            error = draws.error(scouts.values + proposal.log_excess(scouts.points))
            if draws.effective_sample_size < wanted:
                error = max(error, SOUND_ERROR)
        stalls += stalled
        if error < SOUND_ERROR or stalls == 3 or number == _ROUNDS - 1:
            break
        before = max(before, draws.efficiency)
        if chains is None or draws.effective_sample_size > count / 10:
            chains = _resampled(log_likelihood, proposal, draws, count, rng)
        else:  # a few heavy draws would undo what the chains have learnt
            chains = Chains(log_likelihood, _gaussian(proposal), chains.points, chains.values)
        relax(chains, rng)
        mixture = fit_mixture(chains.points, probit=True)
    return Adapted(proposal, draws, error, chains)


def relax(chains: Chains, rng: np.random.Generator) -> None:
    """Move `chains` until they have nearly forgotten their starts."""
    size = 0.7
    for _ in range(_MOST_SWEEPS):
        chains.jump(1, rng)
        for _ in range(2):
            size = min(1.0, size * np.exp(2 * (chains.step(size, rng) - 0.3)))
        if chains.memory.mean() < _MEMORY:
            break
    chains.redraw(rng)


def _scout(chains: Chains, rng: np.random.Generator) -> None:
    for _ in range(_SCOUTING_MOVES // 2):
        chains.step(0.5, rng)
        chains.redraw(rng)


def _defended(mixture: Mixture, laplace: Mixture) -> Mixture:
    """With heavy tails, a wider copy, the first modes and the prior, so that no weight is huge."""
    d = mixture.means.shape[1]
    unit = np.eye(d)[None]
    prior = Mixture(np.ones(1), np.zeros((1, d)), unit, unit, True)
    parts = [(0.87, mixture), (0.1, mixture.widened(1 + (_WIDENING - 1) / max(d / 5, 1) ** 0.5))]
    parts += [(0.02, prior), *[(0.08, laplace)] * (mixture is not laplace)]
    return blended(parts).with_tails(d + 6)


def _gaussian(mixture: Mixture) -> Mixture:
    return replace(mixture, degrees=None)


def _resampled(
    log_likelihood: LogLikelihood,
    proposal: Mixture,
    draws: Draws,
    count: int,
    rng: np.random.Generator,
) -> Chains:
    """Chains from the posterior; or, if a few draws have all the weight, from a flattened one."""
    log_weights: Array = draws.log_weights
    weights = draws.weights
    enough = min(count, np.isfinite(log_weights).sum()) / 10
    while weights @ weights * enough > 1:
        log_weights = log_weights / 2
        weights = normalised(log_weights)[0]
    rows = systematic_rows(weights, count, rng)
    return Chains(log_likelihood, _gaussian(proposal), draws.points[rows], draws.values[rows])
