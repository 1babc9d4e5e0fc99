"""Importance sampling in normal scores, from a mixture that starts at the modes and adapts.

Markov chains do the adapting, and then test it: they wander where the mixture is thin, which the
importance weights alone cannot show. Both aim at a flattened posterior, in which a faint tail
weighs enough to be noticed.
"""

from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.logs import log_sum_exp, normalised
from priorsmith.core.points import systematic_rows
from priorsmith.nested.importance import Draws, draw, draw_until
from priorsmith.nested.integrate import HEAVIEST_DRAW
from priorsmith.nested.mixture import Mixture, blended, fit_mixture
from priorsmith.nested.walk import Chains, LogLikelihood
from priorsmith.posterior.modes import Modes

SOUND_ERROR = 0.025  # in log Z
_FLATTENED_ERROR = 0.04
_ROUNDS, _MOST_STALLS = 10, 3
_EFFICIENT, _USABLE = 0.3, 0.04  # effective samples for each draw
_SCOUTS, _SCOUTING_SWEEPS = 200, 2
_MEMORY, _MOST_SWEEPS = 0.15, 8


@dataclass(frozen=True, eq=False)
class Adapted:
    """The last `draws`, from `proposal`, and `points` (n, d) that are roughly of the posterior."""

    proposal: Mixture
    draws: Draws
    error: float
    points: Array | None

    @property
    def sound(self) -> bool:
        return self.error < SOUND_ERROR


class _Flattened:
    """The posterior with its fall from the `top` made gentler, as far down as it has any weight."""

    def __init__(self, log_likelihood: LogLikelihood, top: float, dimension: int) -> None:
        self._log_likelihood, self._top = log_likelihood, top
        self._depth = dimension / 2 + 2 * dimension**0.5 + 4
        self._share = 1 - 1 / (1 + 2 / dimension**0.75)

    def __call__(self, scores: Array) -> Array:
        values = self._log_likelihood(scores)
        return values + self.lift(scores, values)

    def lift(self, scores: Array, values: Array) -> Array:
        fall = self._top - values + np.vecdot(scores, scores) / 2
        return self._share * fall.clip(0, self._depth)

    def lift_of(self, chains: Chains) -> Array:
        """`lift`, from the flattened values."""
        fall = self._top - chains.values + np.vecdot(chains.points, chains.points) / 2
        return self._share * (fall / (1 - self._share)).clip(0, self._depth)

    def draws(self, draws: Draws) -> Draws:
        lift = self.lift(draws.points, draws.values)
        return Draws(draws.points, draws.values + lift, draws.log_weights + lift)


def adapt(
    log_likelihood: LogLikelihood,
    modes: Modes,
    ends: Array,
    heights: Array,
    wanted: int,
    rng: np.random.Generator,
) -> Adapted:
    """`wanted` effective samples, unless the result is not `sound`.

    The mixture must reach the `ends` (k, d) of the searches, whose log-likelihoods are `heights`:
    they lie all along any ridge.
    """
    d, laplace = ends.shape[1], modes.mixture()
    flattened = _Flattened(log_likelihood, modes.summits.values[modes.log_masses.argmax()], d)
    heights, count = heights + flattened.lift(ends, heights), max(1000, 2 * d * d)
    mixture, chains, before, stalls = laplace, None, 0.0, 0
    for number in range(_ROUNDS):
        proposal = _defended(mixture, laplace)
        draws, error = draw(log_likelihood, proposal, count, rng), np.inf
        if draws.log_evidence == -np.inf:
            break
        flat, last = flattened.draws(draws), stalls == _MOST_STALLS or number == _ROUNDS - 1
        efficiency = min(draws.efficiency, flat.efficiency)
        stalled = efficiency < 1.25 * before or last
        beyond = heights + proposal.log_excess(ends) - flat.log_evidence > np.log(HEAVIEST_DRAW)
        if efficiency > (_USABLE if stalled else _EFFICIENT) and not beyond.any():
            # Efficiency that keeps falling is the sign of a tail that the mixture lacks.
            bar = max(_USABLE / 2, 0.5 * draws.efficiency * (not last))
            draws = draw_until(log_likelihood, proposal, wanted, rng, draws, bar)
            flat = flattened.draws(draws)
            if draws.effective_sample_size >= wanted:
                error = _scouted(flattened, proposal, draws, flat, rng)
        if error < SOUND_ERROR or last:
            break
        before, stalls = max(before, min(efficiency, flat.efficiency)), stalls + stalled
        if chains is None or flat.effective_sample_size > count / 10:
            chains = _resampled(flattened, proposal, flat, count, rng)
        points, values = chains.points, chains.values  # else heavy draws would undo their work
        if beyond.any():
            rows = rng.choice(count, min(10 * beyond.sum() + 2 * d, count // 5), replace=False)
            points[rows] = np.resize(ends[beyond], (len(rows), d))
            values[rows] = np.resize(heights[beyond], len(rows))
        chains = Chains(flattened, proposal, points, values)
        _relax(chains, rng)
        mixture = _refitted(chains.points, normalised(-flattened.lift_of(chains))[0])
    if chains is None:
        return Adapted(proposal, draws, error, None)
    rows = systematic_rows(normalised(-flattened.lift_of(chains))[0], count, rng)
    return Adapted(proposal, draws, error, chains.points[rows])


def _relax(chains: Chains, rng: np.random.Generator) -> None:
    """Move `chains` until they have nearly forgotten their starts."""
    size = 0.7
    for _ in range(_MOST_SWEEPS):
        chains.jump(1, rng)
        for _ in range(2):
            size = min(1.0, size * np.exp(2 * (chains.step(size, rng) - 0.3)))
        if chains.memory.mean() < _MEMORY:
            break
    chains.redraw(rng)


def _refitted(points: Array, weights: Array) -> Mixture:
    """Shaped by flattened `points`; but half of its weight goes by the posterior's `weights`."""
    mixture = fit_mixture(points, probit=True)
    terms = mixture.log_components(points)
    shares = np.exp(terms - log_sum_exp(terms)) @ weights
    return replace(mixture, weights=(mixture.weights + shares) / 2)


def _scouted(
    flattened: _Flattened, proposal: Mixture, draws: Draws, flat: Draws, rng: np.random.Generator
) -> float:
    """The error of `draws`, or infinity if chains that start among them find what they miss."""
    scouts = _resampled(flattened, proposal, flat, _SCOUTS, rng)
    for _ in range(_SCOUTING_SWEEPS):
        scouts.step(0.7, rng)
        scouts.step(0.3, rng)
        scouts.redraw(rng)
    log_weights = scouts.values + proposal.log_excess(scouts.points)
    lifts = flattened.lift_of(scouts)
    if flat.error(log_weights) > _FLATTENED_ERROR:
        return np.inf
    rows = systematic_rows(normalised(-lifts)[0], _SCOUTS, rng)
    return draws.error((log_weights - lifts)[rows])


def _defended(mixture: Mixture, laplace: Mixture) -> Mixture:
    """With heavy tails, a wider copy, the first modes and the prior, so that no weight is huge."""
    d = mixture.means.shape[1]
    unit = np.eye(d)[None]
    prior = Mixture(np.ones(1), np.zeros((1, d)), unit, unit, True)
    parts = [(0.85, mixture), (0.13, mixture.widened(1 + min(1.2, 2.5 / d**0.5))), (0.02, prior)]
    return blended(parts + [(0.08, laplace)] * (mixture is not laplace)).with_tails(d + 6)


def _resampled(
    target: LogLikelihood, proposal: Mixture, draws: Draws, count: int, rng: np.random.Generator
) -> Chains:
    """Chains from `draws`, whose weights are evened out if a few have nearly all."""
    log_weights, weights = draws.log_weights, draws.weights
    enough = min(count, np.isfinite(log_weights).sum()) / 10
    while weights @ weights * enough > 1:
        log_weights = log_weights / 2
        weights = normalised(log_weights)[0]
    rows = systematic_rows(weights, count, rng)
    return Chains(target, proposal, draws.points[rows], draws.values[rows])
