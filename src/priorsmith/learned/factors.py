"""Bayes factors from a classifier of simulations, and how far held-out ones bear them out."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaincinv, log_softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.learned.calibration import Calibration, calibrate
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.classifier import cross_classify
from priorsmith.ratio.encoding import Encoder
from priorsmith.ratio.folds import FOLDS

METHOD = "classifier; relative to the best candidate"
_FEWEST_RIVALS = 5  # simulations of the loser near the observation, for a factor to be measured
_ALWAYS_GIVEN = 3.0  # a smaller log factor is given with its error, however large that is
_GUESS_FLOOR = -12.0


@dataclass(frozen=True, eq=False)
class Factors:
    log_factors: list[Estimate]
    calibration: Calibration
    warnings: list[str]


def bayes_factors(
    names: list[str], data: Array, labels: Array, observation: Array, guess: Array, seed: int
) -> Factors:
    """`data` (n, m) came from the candidates `labels`. `guess` (n + 1, K) are the log evidences
    under a learnt likelihood, of each row and then of the observation."""
    features = Encoder(data, levels=True)(np.vstack([data, observation]))
    guess = log_softmax(guess, axis=1).clip(min=_GUESS_FLOOR)
    held_out, at_observation = np.empty((len(data), len(names))), []
    for fold in cross_classify(
        np.hstack([features, guess / 4]), np.append(labels, -1), seed, guess
    ):
        held_out[fold.unseen[:-1]] = fold.log_ratios[fold.unseen]
        at_observation.append(fold.log_ratios[-1])
    best = int(np.mean(at_observation, axis=0).argmax())
    votes = np.array(at_observation)
    log_factors = [
        _factor(
            votes[:, best] - votes[:, k],
            held_out[:, best] - held_out[:, k],
            labels == best,
            labels == k,
        )
        if k != best
        else Estimate(0.0, 0.0, METHOD)
        for k in range(len(names))
    ]
    calibration = calibrate(names, held_out, labels)
    warnings = list(calibration.warnings)
    if _is_foreign(features[:-1], features[-1]) or _breaks_constants(data, observation):
        warnings.append(
            "no candidate simulates data like the observation, so the Bayes factors are guesses"
        )
    return Factors(log_factors, calibration, warnings)


def _factor(votes: Array, log_odds: Array, winners: Array, losers: Array) -> Estimate:
    """A loser's log factor, from each fold's log odds against it and those of held-out rows."""
    value = float(votes.mean())
    if value > _ALWAYS_GIVEN and (log_odds[losers] > value - 1).sum() < _FEWEST_RIVALS:
        least = _least_factor(log_odds[winners], log_odds[losers], value)
        return Estimate(-least, 0.0, f"{METHOD}; beyond what the simulations can measure", "<")
    # The folds' jackknife misses an error that all share, which counts could show to this level.
    near = np.abs(log_odds - value) < 0.5
    counting = sum(1 / ((near & side).sum() + 0.5) for side in (winners, losers))
    return Estimate(-value, float(np.sqrt((FOLDS - 1) * votes.var() + counting)), METHOD)


def _least_factor(winners: Array, losers: Array, value: float) -> float:
    """The factor at the observation is at least its mean over data that are less one-sided.

    That mean is a ratio of counts, each taken at the unfavourable end of its 99% range.
    """
    starts = np.linspace(0, value, 25)[:-1, None]
    won, lost = (
        ((side >= starts) & (side <= value + 0.5)).sum(axis=1) for side in (winners, losers)
    )
    ratios = (
        gammaincinv(won + 1e-9, 0.01) / gammaincinv(lost + 1, 0.99) * len(losers) / len(winners)
    )
    return min(float(np.log(max(ratios.max(), 1.0))), value)


def _is_foreign(features: Array, observed: Array) -> bool:
    """Whether the observation lies further from the simulations than 1000 of their own do."""
    trial = np.zeros(len(features), dtype=bool)
    trial[:: max(4, len(features) // 1000)] = True
    others = features[~trial][:: 1 + len(features) // 10_000]
    gaps = cdist(np.vstack([features[trial], observed]), others).min(axis=1)
    return bool(gaps[-1] > gaps[:-1].max())


def _breaks_constants(data: Array, observation: Array) -> bool:
    data = data[~failed_rows(data)]
    return not len(data) or bool(((np.ptp(data, axis=0) == 0) & (observation != data[0])).any())
