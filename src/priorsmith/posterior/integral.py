"""The integral of a likelihood over standard normal scores, by the cheapest sound method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from priorsmith.core.arrays import Array
from priorsmith.core.logs import normalised
from priorsmith.core.points import systematic_rows
from priorsmith.core.seeds import generator
from priorsmith.nested.importance import Refined
from priorsmith.nested.integrate import HASTY_MEMORY, hasty_live_points, integrate
from priorsmith.nested.mixture import EDGE, coordinates
from priorsmith.nested.run import NestedRun
from priorsmith.nested.sampler import UNREACHED, nested_sample
from priorsmith.nested.walk import CountedLikelihood, LogLikelihood
from priorsmith.posterior.adaptive import SOUND_ERROR, Adapted, adapt
from priorsmith.posterior.chains import Samples, bridged, run_chains
from priorsmith.posterior.modes import find_modes, within_reach

MOST_NESTED = 20  # parameters, beyond which chains from the modes come before nested sampling
_UNSEEN = 0.01  # of the posterior, that the search may be expected to have missed
_NEAR_THE_TOP = 5.0


@dataclass(frozen=True, eq=False)
class Effort:
    """`thorough` runs nested sampling from the whole prior, whatever the modes seem to say."""

    effective_samples: int
    thorough: bool = False
    live_points: int | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Integral:
    """Posterior `scores` (n, d) with `weights` that add up to one, and log Z."""

    scores: Array
    weights: Array
    log_evidence: float
    error: float
    method: str
    warnings: tuple[str, ...] = ()

    @property
    def effective_sample_size(self) -> float:
        return float(1 / (self.weights @ self.weights))


def integral(log_likelihood: LogLikelihood, ends: Array, effort: Effort) -> Integral:
    """`ends` (k, d) are the scores at which searches for the likelihood's maximum ended."""
    likelihood, rng = CountedLikelihood(log_likelihood), generator(effort.seed, "integral")
    d, wanted = ends.shape[1], effort.effective_samples

    def on_cube(unit: Array) -> Array:
        return likelihood(coordinates(unit, probit=True))

    heights = likelihood(ends)
    modes = find_modes(likelihood, ends, heights)
    adapted = adapt(likelihood, modes, ends, heights, wanted, rng) if modes else None
    if modes and adapted and not effort.live_points:
        complete = modes.unseen < _UNSEEN and not effort.thorough
        if adapted.sound:
            if complete:
                return _from_draws(adapted)
            count = hasty_live_points(d)
            trial = nested_sample(
                on_cube, d, seed=effort.seed, live_points=count, memory=HASTY_MEMORY
            )
            if confirmed := _confirmed(adapted, trial, rng):
                return confirmed
        if d > MOST_NESTED and adapted.points is not None:
            samples = run_chains(likelihood, adapted.points, wanted, rng)
            method = "Markov chains from the modes, and bridge sampling"
            warnings = samples.warnings + (_UNSURE,) * (not complete)
            return Integral(*_even(samples), *bridged(likelihood, samples, rng), method, warnings)
    peaks = ndtr(ends[heights >= heights.max(initial=-np.inf) - _NEAR_THE_TOP])
    run = integrate(
        on_cube,
        d,
        known=peaks[((peaks > EDGE) & (peaks < 1 - EDGE)).any(axis=1)],
        live_points=effort.live_points,
        effective_samples=wanted,
        seed=effort.seed,
    )
    scores = coordinates(run.points, probit=True)
    nested = Integral(
        scores, run.weights, run.log_evidence, run.log_evidence_error, run.method, run.warnings
    )
    if adapted is not None and adapted.draws.log_evidence > -np.inf:
        nested = _confirmed(adapted, run, rng) or _mended(nested, adapted)
    return _topped_up(likelihood, nested, wanted, rng)


_UNSURE = (
    "the search met modes that it did not meet again, so there may be others, and log Z may be too "
    "low; raise `starts`, or set `live_points` to run nested sampling"
)


def _from_draws(adapted: Adapted) -> Integral:
    draws = adapted.draws
    method = "importance sampling from the modes"
    return Integral(draws.points, draws.weights, draws.log_evidence, adapted.error, method)


def _confirmed(
    adapted: Adapted, run: NestedRun | Refined, rng: np.random.Generator
) -> Integral | None:
    """The draws from the modes, if they account for all that the nested `run` found."""
    draws, rows = adapted.draws, systematic_rows(run.weights, 1000, rng)
    excess = adapted.proposal.log_excess(coordinates(run.points[rows], probit=True))
    log_weights = run.log_likelihoods[rows] + excess
    # A run that found little of the evidence speaks only for that little.
    ahead, slack = run.log_evidence - draws.log_evidence, 3 * run.log_evidence_error
    error = max(draws.error(log_weights) * np.exp(min(ahead + slack, 0)), adapted.error)
    if not (error < SOUND_ERROR and ahead < slack + 3 * adapted.error):
        return None
    method = "importance sampling from the modes, checked by nested sampling"
    return replace(_from_draws(adapted), error=float(error), method=method)


def _mended(nested: Integral, adapted: Adapted) -> Integral:
    """`nested`, with the draws' weight in place of its own wherever it lost a known mode."""
    draws, proposal = adapted.draws, adapted.proposal

    def nearest(points: Array) -> Array:
        """The tightest component that holds each point, or else one past the last."""
        count, reach = len(proposal.weights), within_reach(points.shape[1])
        labels = np.full(len(points), count)
        for k in np.argsort(np.linalg.slogdet(proposal.whiteners)[1]):
            offsets = (points - proposal.means[k]) @ proposal.whiteners[k].T
            labels[np.vecdot(offsets, offsets) < reach] = k
        return labels

    own, other, count = nearest(draws.points), nearest(nested.scores), len(proposal.weights) + 1
    scales = normalised(np.array([draws.log_evidence, nested.log_evidence]))[0]
    masses = scales[0] * np.bincount(own, draws.weights, count)
    variances = scales[0] ** 2 * np.bincount(own, draws.weights**2, count)
    held = scales[1] * np.bincount(other, nested.weights, count)
    lost = masses - 3 * np.sqrt(variances) > held * (1.3 + 3 * min(nested.error, 1))
    weights = np.append(scales[0] * draws.weights, scales[1] * nested.weights)
    weights *= np.append(lost[own], ~lost[other])
    mended = masses[lost].sum() / weights.sum()
    if mended < _UNSEEN / 2:
        return nested
    total = np.logaddexp(draws.log_evidence, nested.log_evidence) + np.log(weights.sum())
    # A sampler that lost known modes may have lost others, and an unsound proposal their edges.
    error = np.hypot(np.sqrt(variances[lost].sum()) / weights.sum(), (1 - mended) * nested.error)
    doubt = mended * min(adapted.error, 0.3) * (not adapted.sound)
    warnings = [w for w in nested.warnings if w != UNREACHED and 1 - mended > SOUND_ERROR]
    return Integral(
        np.vstack([draws.points, nested.scores]),
        weights / weights.sum(),
        float(total),
        float(np.hypot(error, doubt)),
        "nested sampling, and importance sampling from the modes",
        tuple(warnings),
    )


def _topped_up(
    likelihood: LogLikelihood, found: Integral, wanted: int, rng: np.random.Generator
) -> Integral:
    """With more samples from Markov chains, if it has too few."""
    if found.effective_sample_size >= wanted:
        return found
    count = max(wanted + 1, 2 * found.scores.shape[1] ** 2)
    starts = found.scores[systematic_rows(found.weights, count, rng)]
    samples = run_chains(likelihood, starts, wanted, rng)
    scores, weights = _even(samples)
    warnings = found.warnings + samples.warnings
    return replace(found, scores=scores, weights=weights, warnings=warnings)


def _even(samples: Samples) -> tuple[Array, Array]:
    return np.concatenate(samples.points), np.full(samples.values.size, 1 / samples.values.size)
