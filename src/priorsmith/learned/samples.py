"""The capacity of a channel that is known only by measured inputs and responses.

In each of five folds, counts or a classifier give the ratios r(x, input), and from them come the
weights. Unseen rows score too low, by about as much as the fitted rows score too high.
"""

import time
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax, xlogy

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.information.pooled_draws import log_mixture
from priorsmith.learned.bound import guarded
from priorsmith.learned.groups import Groups, grouped
from priorsmith.learned.measured import MeasuredPrior
from priorsmith.learned.tolerance import default_tolerance, shortfall
from priorsmith.priors.blahut_arimoto import blahut_arimoto
from priorsmith.ratio.folds import FOLDS, Fold, cross_count
from priorsmith.settings.prior import PriorSettings

RESAMPLES = 1000
_RETRAINING = 1.1  # widens the resamples for the scatter of training, which they do not repeat
_SYMMETRY = 8  # the truth lies midway between the two scores, to about an eighth of their distance
_ITERATIONS = 300
_CAUTION = 2.0  # standard errors
_MOST_OUTCOMES = 20_000


def measured_prior(
    inputs: ArrayLike, responses: ArrayLike, *, seed: int = 0, tolerance: float | None = None
) -> MeasuredPrior:
    """From `inputs` (n,), numbers or names, and `responses` (n,) or (n, m), NaN where empty."""
    start = time.perf_counter()
    tolerance = PriorSettings.read({"tolerance": tolerance}).tolerance
    groups = grouped(inputs, responses)
    counted, tally = cross_count(groups.responses, groups.labels, seed), _Tally(groups)
    for fold in counted or _classified(groups, seed):
        seen = np.flatnonzero(~fold.unseen)
        tally.add(fold, _cautious_weights(fold.log_ratios[seen], groups.labels[seen]))
    information = max(tally.held_out + tally.optimism / 2, 0.0)
    replicates = _bootstrap(tally, 1 if counted else _RETRAINING, generator(seed, "bootstrap"))
    low, high = np.quantile(replicates, [0.025, 0.975]).clip(0, np.log(len(groups.inputs))).tolist()
    error, high = float(replicates.std()), max(high, information)
    tolerance = tolerance or default_tolerance(information)
    unmet = shortfall(tolerance, high - information, error, len(groups.labels), "rows")
    return MeasuredPrior(
        atoms=WeightedPoints(("input",), groups.inputs[:, None], tally.weights),
        mutual_information=information,
        upper_bound=high,
        standard_error=error,
        tolerance=tolerance,
        converged=not unmet,
        method="measurements",
        steps=_ITERATIONS,
        seconds=time.perf_counter() - start,
        warnings=(*groups.warnings, *unmet),
        details={
            "upper_bound_is_estimate": True,
            "ratios": "counts" if counted else "classifier",
            "cross_validated": tally.held_out,
            "fitted": tally.fitted,
            "rows_given": groups.rows_given,
        },
        interval=(min(low, information), high),
        rows=groups.sizes,
        confusion=tally.confusion / groups.sizes[:, None],
    )


def _classified(groups: Groups, seed: int) -> Iterator[Fold]:
    from priorsmith.ratio.classifier import cross_classify  # counts need no torch
    from priorsmith.ratio.encoding import Encoder

    features = Encoder(groups.responses, levels=True)(groups.responses)
    return cross_classify(features, groups.labels, seed)


class _Tally:
    """Means over the folds. `deviations` (n,) are what each row adds to the noise of `held_out`."""

    def __init__(self, groups: Groups) -> None:
        self.labels, count = groups.labels, len(groups.inputs)
        self.held_out = self.fitted = 0.0
        self.deviations = np.zeros(len(groups.labels))
        self.weights, self.confusion = np.zeros(count), np.zeros((count, count))

    @property
    def optimism(self) -> float:
        return max(self.fitted - self.held_out, 0.0)

    def add(self, fold: Fold, weights: Array) -> None:
        labels, table, shares = self.labels, fold.log_ratios, weights / FOLDS
        scores = guarded(table[np.arange(len(labels)), labels] - log_mixture(table.T, weights))
        unseen, fitted = (
            np.bincount(labels[rows], scores[rows]) / np.bincount(labels[rows])
            for rows in (fold.unseen, fold.trained)
        )
        self.held_out += float(shares @ unseen)
        self.fitted += float(shares @ fitted)
        self.weights += shares
        own = labels[fold.unseen]
        sizes = np.bincount(own)
        scales = shares / np.sqrt(sizes * (sizes - 1))
        self.deviations[fold.unseen] = (scores[fold.unseen] - unseen[own]) * scales[own]
        np.add.at(self.confusion, (own, table[fold.unseen].argmax(axis=1)), 1)


def _cautious_weights(log_ratios: Array, labels: Array) -> Array:
    """Blahut–Arimoto for I less two standard errors, on the channel whose outcomes are the rows.

    For I alone, of several inputs that are really alike the luckiest would take all the weight.
    """
    sizes = np.bincount(labels)
    posterior = softmax(log_ratios[:: -(-len(labels) // _MOST_OUTCOMES)] + np.log(sizes), axis=1)
    channel = (posterior / posterior.sum(axis=0)).T
    entropy = -xlogy(channel, channel).sum(axis=1)
    log_ratio = np.log(channel + 1e-300) - np.log(channel.mean(axis=0))
    spreads = (channel * log_ratio**2).sum(axis=1) - (channel * log_ratio).sum(axis=1) ** 2
    variances = np.full(len(sizes), spreads.mean() + 1e-6) / sizes

    def divergence(weights: Array) -> Array:
        penalty = _CAUTION * weights * variances / np.sqrt(weights**2 @ variances)
        return -entropy - channel @ np.log(weights @ channel + 1e-300) - penalty

    steps = blahut_arimoto(divergence, sizes / sizes.sum())
    return next(islice(steps, _ITERATIONS, None))[0]


def _bootstrap(tally: _Tally, widening: float, rng: np.random.Generator) -> Array:
    """Each resample redraws the rows of every input, and a point between the two scores."""
    noise = np.zeros(RESAMPLES)
    for label in range(len(tally.weights)):
        own = tally.deviations[tally.labels == label]
        noise += [rng.choice(own, len(own)).sum() for _ in range(RESAMPLES)]
    share = rng.beta(_SYMMETRY, _SYMMETRY, RESAMPLES)
    return tally.held_out + widening * noise + share * tally.optimism
