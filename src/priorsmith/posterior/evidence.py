"""The evidence p(x) = ∫ p(x | θ) p(θ) dθ (Eq. S1) under a continuous prior."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.model import Model
from priorsmith.models.symmetry import interchangeable
from priorsmith.nested.integrate import integrate
from priorsmith.posterior.best_fit import log_likelihoods
from priorsmith.posterior.linear import LinearPart, gaussian_stand_in, linear_parameters
from priorsmith.posterior.ordering import Ordering
from priorsmith.priors.box import arcsine, midpoints
from priorsmith.priors.continuous.fisher import log_jeffreys_density
from priorsmith.priors.continuous.support import affordable
from priorsmith.priors.guide import guide

# Nodes an axis, for one and two parameters. Two rules could agree by chance at a step; three won't.
_NODES = ((701, 1000, 1502), (71, 100, 150))
_QUADRATURE_ERROR = 1e-3
_REWEIGHTING_ERROR, _COSTLY_REWEIGHTING_ERROR = 0.03, 0.1
_REWEIGHTED = 8192
_ROUNDING = 1e-6  # the least error that is claimed
_NEGLIGIBLE = 40.0  # nats below the largest likelihood
Tilt = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Evidence:
    """log p(x), and weighted points of the posterior."""

    log_evidence: Estimate
    posterior: WeightedPoints
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Evidence(log p(x) = {self.log_evidence}, by {self.log_evidence.method})"


def evidence(
    model: Model,
    observation: ArrayLike,
    *,
    log_volume: Estimate | None = None,
    peaks: Array | None = None,
    live_points: int | None = None,
    seed: int = 0,
) -> Evidence:
    """Under the given distributions, or the Jeffreys prior whose normaliser is `log_volume`.

    `peaks` (k, d) are the likelihood's known maxima, which the integration must account for.
    """
    data = model.checked_observation(observation)
    space = model.space if log_volume is None else _flattened(model.space)
    tilt = None if log_volume is None else partial(_log_tilt, model, space, log_volume.value)
    result = _quadrature(LinearPart(model, space, data, []), tilt, peaks)
    if result is None:
        for part, weight, steering in _ways(model, space, data, tilt, peaks):
            result, added_error = _sampled(part, weight, steering, peaks, live_points, seed)
            if added_error < (_COSTLY_REWEIGHTING_ERROR if model.costly else _REWEIGHTING_ERROR):
                break
    assert result is not None
    value = result.log_evidence
    error = math.hypot(value.error, log_volume.error if log_volume else 0)
    return Evidence(Estimate(value.value, error, value.method), result.posterior, result.warnings)


def _ways(
    model: Model, space: Space, data: Array, tilt: Tilt | None, peaks: Array | None
) -> Iterator[tuple[LinearPart, Tilt | None, Tilt | None]]:
    """Arguments of `_sampled`, cheapest first. A Jeffreys density costs dozens of predictions."""

    def corrected(stand_in: Model) -> Tilt:
        return lambda theta: (
            log_likelihoods(model, data, theta)
            - log_likelihoods(stand_in, data, theta)
            + (tilt(theta) if tilt else 0)
        )

    if (quick := guide(model)) is not model:
        columns = linear_parameters(quick, space, peaks) if model.noise.normal else []
        steering = partial(_log_tilt, quick, space, 0.0) if tilt else None
        yield LinearPart(quick, space, data, columns), corrected(quick), steering
    options = [None, tilt] if tilt else [None]
    gaussian = model if model.noise.normal else gaussian_stand_in(model, peaks)
    if gaussian and (columns := linear_parameters(gaussian, space, peaks)):
        part = LinearPart(gaussian, space, data, columns)
        weight = tilt if gaussian is model else corrected(gaussian)
        yield from ((part, weight, steering) for steering in options)
    yield from ((LinearPart(model, space, data, []), tilt, steering) for steering in options)


def _flattened(space: Space) -> Space:
    """Distributions that cover each range, as a Jeffreys prior does whatever the user gave."""
    flat = np.flatnonzero(np.isfinite(space.upper - space.lower) & ~space.log_scaled)
    return Space(
        space.parameters | {space.names[i]: (space.lower[i], space.upper[i]) for i in flat}
    )


def _log_tilt(model: Model, space: Space, log_volume: float, theta: Array) -> Array:
    """The Jeffreys prior over the distributions of `space`."""
    return log_jeffreys_density(model, theta) - space.log_prior(theta) - log_volume


def _quadrature(part: LinearPart, tilt: Tilt | None, peaks: Array | None) -> Evidence | None:
    """Chebyshev product rules; None unless all see the peak, and they agree."""
    space = part.space
    if space.dimension > len(_NODES) or peaks is None:
        return None
    peak = part.model.log_likelihood(part.data, peaks).max()
    totals = []
    thinning = 3 if affordable(part.model, 4) < 2 else 1
    for count in _NODES[space.dimension - 1]:
        unit, log_volumes = arcsine(midpoints([count // thinning] * space.dimension))
        log_terms = part.envelope(unit)
        if log_terms.max() < peak - 0.5:
            return None
        kept = log_terms > peak - _NEGLIGIBLE
        theta = space.from_unit(unit[kept])
        log_terms = log_terms[kept] + log_volumes[kept] - np.log(len(unit))
        log_terms += tilt(theta) if tilt else 0
        totals.append(float(logsumexp(log_terms)))
    error = float(np.ptp(totals)) + _ROUNDING
    if not error < _QUADRATURE_ERROR:
        return None
    posterior = WeightedPoints(space.names, theta, softmax(log_terms))
    return Evidence(Estimate(totals[-1], error, "quadrature"), posterior)


def _sampled(
    part: LinearPart,
    tilt: Tilt | None,
    steering: Tilt | None,
    peaks: Array | None,
    live_points: int | None,
    seed: int,
) -> tuple[Evidence, float]:
    """Sample `part`'s envelope, then weigh in the bounds of its linear parameters and the `tilt`.

    The sampler also sees any `steering`, a tilt that is then weighed out again.
    Also returns the error that the weighing added.
    """
    ordering = Ordering(interchangeable(part.model, part.space), part.others)

    def log_steering(unit: Array) -> Array:
        return steering(part.typical(unit)) if steering else np.zeros(len(unit))

    def log_integrand(cube: Array) -> Array:
        unit = ordering(cube)
        return part.envelope(unit) + log_steering(unit)

    known = None if peaks is None else np.array([*map(ordering.inverse, part.space.to_unit(peaks))])
    run = integrate(
        log_integrand, len(part.others), known=known, live_points=live_points, seed=seed
    )
    points = WeightedPoints(part.rest.names, ordering(run.points), run.weights)
    if not (part.columns or tilt):
        estimate = Estimate(run.log_evidence, run.log_evidence_error, run.method)
        posterior = replace(points, points=part.space.from_unit(points.points))
        return Evidence(estimate, posterior, run.warnings), 0.0
    rng = generator(seed, "evidence")
    count = affordable(part.model, _REWEIGHTED)
    unit = points.resample(count, rng)
    theta, log_weights = part.complete(unit, rng)
    log_weights += (tilt(theta) if tilt else 0) - log_steering(unit)
    weights = softmax(log_weights)
    repeats = 1 + (count / points.effective_sample_size if part.others else 0)
    added = math.sqrt(max(weights @ weights - 1 / count, 0) * repeats)
    value = run.log_evidence + float(logsumexp(log_weights)) - math.log(count)
    method = run.method if part.others else "importance sampling"
    method += ", linear parameters integrated out" if part.columns else ""
    estimate = Estimate(value, math.hypot(run.log_evidence_error, added, _ROUNDING), method)
    posterior = WeightedPoints(part.space.names, theta, weights)
    return Evidence(estimate, posterior, run.warnings), added
