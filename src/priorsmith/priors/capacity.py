"""The capacity of a finite channel, by a primal-dual interior-point method on an active set.

With the weights left unnormalised, the optimum has f_KL + slack = level and weight × slack = 0
for every input. The bound is the highest f_KL over all rows, so it is exact.
"""

import time
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.progress import progress
from priorsmith.priors.blahut_arimoto import blahut_arimoto
from priorsmith.priors.channel import Channel, checked_channel
from priorsmith.priors.result import OptimalPrior, unreached
from priorsmith.settings.prior import CHANNEL_TOLERANCE

_FEW_ROWS = 128  # solved whole
_WARM_START = 30
_MOST_ROUNDS = 60
_SHRINKING_ROUNDS = 20  # later rounds only add rows, so they cannot cycle
_MOST_ITERATIONS = 80
_CLEANINGS = 4
_CRUMB = 1e-4  # of a typical weight


@dataclass(frozen=True, eq=False, repr=False)
class ChannelCapacity(OptimalPrior):
    """`weights` (n,) has an entry for every row; `atoms` lists the rows that are used."""

    weights: Array = field(kw_only=True)


def channel_capacity(matrix: ArrayLike, tolerance: float = CHANNEL_TOLERANCE) -> ChannelCapacity:
    """The capacity in nats of the channel whose rows (n, m) are p(output | input)."""
    start = time.perf_counter()
    if not 0 < tolerance < np.inf:
        raise InputError(f"`tolerance` must be a number above zero, not {tolerance}")
    channel = checked_channel(matrix)
    weights, rounds = _solve(channel, tolerance)
    values = channel.divergence(channel.output(weights))
    information = max(float(weights @ values), 0.0)
    bound = max(float(values.max()), information)
    converged, used = bound - information <= tolerance, np.flatnonzero(weights)
    return ChannelCapacity(
        atoms=WeightedPoints(("input",), used[:, None], weights[used]),
        mutual_information=information,
        upper_bound=bound,
        standard_error=0.0,
        tolerance=tolerance,
        converged=converged,
        method="channel",
        steps=rounds,
        seconds=time.perf_counter() - start,
        warnings=() if converged else (unreached(tolerance, bound - information, 0, ""),),
        weights=weights,
    )


def _solve(channel: Channel, tolerance: float) -> tuple[Array, int]:
    """Solve on a few rows, bring in those whose f_KL is above I, and repeat."""
    count = len(channel.entropy)
    rows, weights, gap = _first_rows(channel)
    best: Array = np.zeros(count)
    least = np.inf
    with progress("channel capacity", unit="round") as bar:
        for done in range(1, _MOST_ROUNDS + 1):
            active = channel[rows]
            aim = tolerance / 10 if len(rows) == count else max(tolerance / 10, gap * 1e-3)
            weights, used = _interior_point(active, weights, aim)
            values = channel.divergence(active.output(weights))
            excess = values - weights @ values[rows]
            gap = float(excess.max())
            if gap < least:
                best, least = np.bincount(rows, weights, count), gap
            outside = np.setdiff1d(np.flatnonzero(excess > tolerance / 4), rows, True)
            if gap <= tolerance or (not len(outside) and aim <= tolerance / 10):
                break
            kept = used | (excess[rows] > -aim) | (done > _SHRINKING_ROUNDS)
            added = _assorted(outside, excess, max(_FEW_ROWS, int(used.sum()) // 2))
            rows, weights = np.append(rows[kept], added), np.append(weights[kept], 0 * added)
            bar.update()
    return _without_crumbs(channel, best, tolerance), done


def _first_rows(channel: Channel) -> tuple[Array, Array, float]:
    """The rows that Blahut–Arimoto favours, their weights, and the gap that it leaves."""
    count, outputs = channel.matrix.shape
    equal = np.full(count, 1 / count)
    if count <= _FEW_ROWS:
        return np.arange(count), equal, 1.0
    steps = blahut_arimoto(lambda weights: channel.divergence(channel.output(weights)), equal)
    weights, values = next(islice(steps, min(_WARM_START, 3 * outputs * 100 // count), None))
    information = weights @ values
    # At least exp(I) inputs are needed, and a wide channel with little noise needs most of them.
    rows = _assorted(np.arange(count), values, int(max(_FEW_ROWS, 3 * np.exp(information))))
    return rows, weights[rows], float(values.max() - information)


def _assorted(rows: Array, values: Array, count: int) -> Array:
    """The highest rows, and an even sample of the rest: the highest are often all alike."""
    if len(rows) <= count:
        return rows
    ranked = rows[np.argsort(-values[rows], kind="stable")]
    top = count // 2
    rest = np.sort(ranked[top:])
    return np.append(ranked[:top], rest[np.linspace(0, len(rest) - 1, count - top).astype(int)])


def _interior_point(channel: Channel, start: Array, tolerance: float) -> tuple[Array, Array]:
    """Mehrotra's predictor and corrector. Returns the weights, and which are clear of zero."""
    weights = 0.8 * start / start.sum() + 0.2 / len(start)
    values = channel.divergence(channel.output(weights))
    level = weights @ values
    slack = (level - values).clip(min=0) + (values.max() - level) + tolerance
    for _ in range(_MOST_ITERATIONS):
        output = channel.output(weights)
        values = channel.divergence(output) - level
        if values.max() - weights @ values / weights.sum() <= tolerance:
            break
        factor = _factor(channel.overlap(output), slack / weights)
        change = lapack.dpotrs(factor, values)[0]
        slack_change = -slack - slack / weights * change
        mean = weights @ slack / len(weights)
        predicted = (weights + _length(weights, change) * change) @ (
            slack + _length(slack, slack_change) * slack_change
        )
        centring = max((predicted / len(weights) / mean) ** 3, 1e-4)
        target = max(centring * mean, tolerance / 100 / len(weights)) - change * slack_change
        change = lapack.dpotrs(factor, values + target / weights)[0]
        slack_change = (target - slack * change) / weights - slack
        length = min(_length(weights, change), _length(slack, slack_change))
        weights, slack = weights + length * change, slack + length * slack_change
    return weights / weights.sum(), weights * len(weights) > slack


def _factor(hessian: Array, barrier: Array) -> Array:
    """Cholesky's factor of the Hessian. Equal rows make it singular; a small ridge cures that."""
    diagonal, ridge = hessian.diagonal().copy(), 1e-14
    while True:
        np.fill_diagonal(hessian, diagonal * (1 + ridge) + barrier)
        factor, failed = lapack.dpotrf(hessian, clean=0)
        if not failed or ridge > 1:
            return factor
        ridge *= 100


def _length(positive: Array, change: Array) -> float:
    """The longest step, up to one, that stays short of zero."""
    return 0.99 / max(float((-change / positive).max()), 0.99)


def _without_crumbs(channel: Channel, weights: Array, tolerance: float) -> Array:
    """An interior point leaves a trace of weight on unused rows. Solve again without them, and
    put back any that the gap turns out to need."""
    needed = np.zeros(len(weights), dtype=bool)
    for _ in range(_CLEANINGS):
        held = np.count_nonzero(weights)
        rows = np.flatnonzero(needed | (weights > _CRUMB * (weights @ weights)))
        if len(rows) == held:
            break
        active = channel[rows]
        cleared = weights[rows] / weights[rows].sum()
        if np.ptp(active.divergence(active.output(cleared))) > tolerance / 2:
            cleared = _interior_point(active, cleared, tolerance / 10)[0]
        values = channel.divergence(active.output(cleared))
        excess = values - cleared @ values[rows]
        if excess.max() <= tolerance:
            weights = np.bincount(rows, cleared, len(weights))
        else:
            needed |= (excess > tolerance / 2) & (weights > 0)
    return weights
