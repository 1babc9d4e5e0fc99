"""Sequential Monte Carlo: draws from a density on the unit box, reached by tempering."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.points import systematic_rows

LogDensity = Callable[[Array], Array]

_EDGE = 1e-12
_MOST_STAGES = 300


@dataclass(frozen=True, eq=False)
class Stage:
    """Draws (n, d) from base × tilt^power, whose mass is exp(log_mass) times the base's."""

    power: float
    log_mass: float
    unit: Array


def temper(
    log_base: LogDensity, log_tilt: LogDensity, unit: Array, moves: int, rng: np.random.Generator
) -> Iterator[Stage]:
    """Carry `unit`, drawn from the base density, to base × tilt in stages of half its weight."""
    power, log_mass, scale = 0.0, 0.0, 0.5
    tilt = log_tilt(unit)
    for stage in range(_MOST_STAGES):
        rise = 1 - power if stage == _MOST_STAGES - 1 else _rise(tilt, 1 - power)
        log_mass += float(logsumexp(rise * tilt) - np.log(len(unit)))
        power = 1.0 if rise == 1 - power else power + rise
        chosen = systematic_rows(softmax(rise * tilt), len(unit), rng)
        unit, tilt = unit[chosen].clip(_EDGE, 1 - _EDGE), tilt[chosen]
        rest = log_base(unit) + np.log(unit * (1 - unit)).sum(axis=1)
        for _ in range(moves):
            proposal = _proposal(unit, scale, rng)
            new_tilt = log_tilt(proposal)
            new_rest = log_base(proposal) + np.log(proposal * (1 - proposal)).sum(axis=1)
            taken = new_rest + power * new_tilt > rest + power * tilt - rng.exponential(
                size=len(unit)
            )
            unit = np.where(taken[:, None], proposal, unit)
            tilt, rest = np.where(taken, new_tilt, tilt), np.where(taken, new_rest, rest)
            scale *= np.exp(taken.mean() - 0.3)
        yield Stage(power, log_mass, unit)
        if power == 1:
            return


def _rise(tilt: Array, most: float) -> float:
    possible = tilt[np.isfinite(tilt)]

    def excess(rise: float) -> float:
        weights = softmax(rise * possible)
        return float(1 / (weights @ weights) - len(possible) / 2)

    return (
        most if excess(most) >= 0 else max(brentq(excess, 0, most, xtol=1e-300, rtol=1e-3), 1e-300)
    )


def _proposal(unit: Array, scale: float, rng: np.random.Generator) -> Array:
    """A symmetric step in the logits: along some of the axes, or along the cloud's own shape."""
    logits = logit(unit)
    count, d = unit.shape
    moved = rng.random(unit.shape) < (2 / d) ** rng.random((count, 1))
    plain = moved * rng.standard_normal(unit.shape) * logits.std(axis=0)
    plain /= np.sqrt(moved.sum(axis=1, keepdims=True).clip(min=1))
    shaped = (logits[rng.permutation(count)] - logits[rng.permutation(count)]) / np.sqrt(2 * d)
    step = np.where(rng.random((count, 1)) < 0.7, plain, shaped)
    return expit(logits + scale * step * 3 ** rng.uniform(-1, 1, (count, 1))).clip(_EDGE, 1 - _EDGE)
