"""The integral of a likelihood, by nested runs that grow until they leave no doubt."""

from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed
from priorsmith.nested.importance import Refined, refine
from priorsmith.nested.mixture import EDGE
from priorsmith.nested.sampler import default_live_points, fewest_live_points, nested_sample
from priorsmith.nested.walk import CountedLikelihood, LogLikelihood

GROWTH = 4
WANTED_ERROR = 0.03
HEAVIEST_DRAW = 300  # in mean weights; a known peak that would weigh more lies outside the proposal


def integrate(
    log_likelihood: LogLikelihood,
    dimension: int,
    *,
    known: Array | None = None,
    live_points: int | None = None,
    seed: int = 0,
) -> Refined:
    """log ∫ L over the unit cube, and the posterior. `known` (k, d) are maxima of L.

    Importance sampling supplies the precision, so a run need only find all of the posterior. Where
    `known` can check that, a small run is tried first.
    """
    likelihood = CountedLikelihood(log_likelihood)
    if dimension == 0:
        value = likelihood(np.empty((1, 0)))
        return Refined(np.empty((1, 0)), value, np.ones(1), float(value[0]), 0.0, "exact", 1)
    peaks = np.empty((0, dimension)) if known is None else known.clip(EDGE, 1 - EDGE)
    heights = likelihood(peaks)

    def attempt(count: int) -> Refined:
        stream, peak = child_seed(seed, count), heights.max(initial=-np.inf)
        run = nested_sample(likelihood, dimension, seed=stream, live_points=count, peak=peak)
        return replace(refine(likelihood, run, seed=stream), evaluations=likelihood.evaluations)

    count = max(live_points or default_live_points(dimension), fewest_live_points(dimension))
    if live_points is None and len(peaks):
        small = attempt(count // GROWTH)
        if not small.warnings and _covers(small, peaks, heights):
            return small
    usual = attempt(count)
    if not usual.warnings:
        return usual
    large = attempt(count * GROWTH)
    change = abs(large.log_evidence - usual.log_evidence) if large.warnings else 0.0
    return replace(large, log_evidence_error=max(large.log_evidence_error, change))


def _covers(result: Refined, peaks: Array, heights: Array) -> bool:
    if result.proposal is None or result.log_evidence_error > WANTED_ERROR:
        return False
    excess = result.proposal.log_excess(result.proposal.from_cube(peaks))
    return bool((heights + excess - result.log_evidence < np.log(HEAVIEST_DRAW)).all())
