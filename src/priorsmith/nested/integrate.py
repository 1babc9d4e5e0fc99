"""The integral of a likelihood, by nested runs that grow until they leave no doubt."""

from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nested.importance import Refined, importance_sample, refine
from priorsmith.nested.mixture import EDGE
from priorsmith.nested.sampler import (
    UNREACHED,
    Start,
    default_live_points,
    fewest_live_points,
    nested_sample,
    out_of_reach,
)
from priorsmith.nested.walk import MEMORY, CountedLikelihood, LogLikelihood, Walker

GROWTH = 4
HASTY_MEMORY = 0.2
SPREADING_WALKS = 8
WANTED_ERROR = 0.03
HEAVIEST_DRAW = 300  # in mean weights; a known peak that would weigh more lies outside the proposal


def integrate(
    log_likelihood: LogLikelihood,
    dimension: int,
    *,
    known: Array | None = None,
    live_points: int | None = None,
    effective_samples: int = 4000,
    seed: int = 0,
) -> Refined:
    """log ∫ L over the unit cube, and the posterior. `known` (k, d) are maxima of L.

    Importance sampling supplies the precision, so a run need only find all of the posterior. Where
    `known` can check that, a small run is tried first.
    """
    likelihood = CountedLikelihood(log_likelihood)
    peaks = np.empty((0, dimension)) if known is None else known.clip(EDGE, 1 - EDGE)
    heights = likelihood(peaks)

    def attempt(count: int, memory: float = MEMORY) -> Refined:
        own = child_seed(seed, count)
        result = _all_modes(likelihood, peaks, heights, count, memory, own, effective_samples)
        return replace(result, evaluations=likelihood.evaluations)

    count = max(live_points or default_live_points(dimension), fewest_live_points(dimension))
    if live_points is None and len(peaks):
        small = attempt(hasty_live_points(dimension), HASTY_MEMORY)
        if not small.warnings and _covers(small, peaks, heights):
            return small
    usual = attempt(count)
    if not usual.warnings:
        return usual
    large = attempt(count * GROWTH)
    change = abs(large.log_evidence - usual.log_evidence) if large.warnings else 0.0
    return replace(large, log_evidence_error=max(large.log_evidence_error, change))


def hasty_live_points(dimension: int) -> int:
    return max(default_live_points(dimension) // GROWTH, fewest_live_points(dimension))


def _all_modes(
    likelihood: CountedLikelihood,
    peaks: Array,
    heights: Array,
    count: int,
    memory: float,
    seed: int,
    wanted: int,
) -> Refined:
    """One refined run, plus the modes around any `peaks` too narrow for it to have met."""
    dimension, peak = peaks.shape[1], heights.max(initial=-np.inf)
    run = nested_sample(
        likelihood, dimension, seed=seed, live_points=count, peak=peak, memory=memory
    )
    contour = run.log_likelihoods[-1]
    missed = heights > out_of_reach(contour, dimension)
    if not missed.any():
        return refine(likelihood, run, seed=seed, effective_samples=wanted)

    def part(above: bool) -> LogLikelihood:
        return lambda unit: np.where(((v := likelihood(unit)) > contour) == above, v, -np.inf)

    start = Start(_spread_out(likelihood, peaks[missed], contour, count, seed), contour, 0.0)
    inner = nested_sample(likelihood, dimension, seed=seed, live_points=count, start=start)
    high = importance_sample(part(True), inner, seed, wanted)  # it needs no volume
    low = refine(part(False), run, seed=seed)
    if high is None:
        return low
    total = float(np.logaddexp(low.log_evidence, high.log_evidence))
    shares = np.exp(np.array([low.log_evidence, high.log_evidence]) - total)
    doubts = [w for w in low.warnings if w != UNREACHED and shares[0] > WANTED_ERROR]
    return replace(
        high,
        points=np.vstack([low.points, high.points]),
        log_likelihoods=np.append(low.log_likelihoods, high.log_likelihoods),
        weights=np.append(shares[0] * low.weights, shares[1] * high.weights),
        log_evidence=total,
        log_evidence_error=float(shares @ [low.log_evidence_error, high.log_evidence_error]),
        warnings=tuple(dict.fromkeys([*doubts, *inner.warnings])),
    )


def _spread_out(
    likelihood: CountedLikelihood, peaks: Array, contour: float, count: int, seed: int
) -> Array:
    """`count` points that fill the contour around `peaks`: a scatter at every scale, then walks."""
    walker = Walker(likelihood, generator(seed, "peaks"))
    centres = np.resize(peaks, (4 * count, peaks.shape[1]))
    scales = 10 ** walker.rng.uniform(-12, 0, (len(centres), 1))
    unit = np.vstack([peaks, centres + scales * walker.rng.standard_normal(centres.shape)])
    unit = unit.clip(EDGE, 1 - EDGE)
    values = likelihood(unit)
    unit, values = unit[values > contour], values[values > contour]
    for _ in range(SPREADING_WALKS):
        unit, values = walker.draw(unit, values, contour, count)
    return unit


def _covers(result: Refined, peaks: Array, heights: Array) -> bool:
    if result.proposal is None or result.log_evidence_error > WANTED_ERROR:
        return False
    excess = result.proposal.log_excess(result.proposal.from_cube(peaks))
    return bool((heights + excess - result.log_evidence < np.log(HEAVIEST_DRAW)).all())
