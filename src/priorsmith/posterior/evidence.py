"""The evidence p(x) = ∫ p(x | θ) p(θ) dθ (Eq. S1) under a continuous prior, and its posterior."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.logs import normalised
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.emulation.searches import cheap, emulated, mean_weight
from priorsmith.models.jacobian import log_jeffreys_density
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model
from priorsmith.models.symmetry import interchangeable
from priorsmith.nested.sampler import out_of_reach
from priorsmith.posterior.climbs import log_likelihoods, scores_of
from priorsmith.posterior.integral import Effort, Integral, integral
from priorsmith.posterior.jeffreys import covering_space, log_tilt
from priorsmith.posterior.linear import LinearPart, Whole, gaussian_stand_in, linear_parameters
from priorsmith.posterior.ordering import Ordering
from priorsmith.posterior.quadrature import MOST_PARAMETERS, quadrature
from priorsmith.posterior.widths import WidthPart, noise_widths
from priorsmith.priors.continuous.support import affordable
from priorsmith.settings.fit import FitSettings

DEFAULT_SAMPLES = FitSettings.model_fields["effective_samples"].default
_REWEIGHTING_ERROR, _COSTLY_REWEIGHTING_ERROR = 0.03, 0.1
_CONFIRMING, _CONFIRMED = 200, 0.1  # calls, and the scatter of log L that they may show
_ROUNDING = 1e-6  # the least error that is claimed
_NEAR_THE_TOP = 5.0  # nats
_SPARE = 1.06  # effective samples, for those that thinning loses
Tilt = Callable[[Array], Array]
Part = LinearPart | WidthPart | Whole


@dataclass(frozen=True, eq=False)
class Evidence:
    """log p(x), and weighted points of the posterior."""

    log_evidence: Estimate
    posterior: WeightedPoints
    warnings: tuple[str, ...] = ()
    components: tuple[Array, ...] = ()  # each (k, size) columns of θ that can trade places

    def __repr__(self) -> str:
        return f"Evidence(log p(x) = {self.log_evidence}, by {self.log_evidence.method})"


@dataclass(frozen=True, eq=False)
class _Ends:
    """Where searches for the best fit ended, `every` (k, d) one and those at the `top`."""

    every: Array
    top: Array
    height: float


def evidence(
    model: Fittable,
    observation: ArrayLike | None,
    *,
    log_volume: Estimate | None = None,
    peaks: Array | None = None,
    thorough: bool = False,
    effective_samples: int = DEFAULT_SAMPLES,
    live_points: int | None = None,
    seed: int = 0,
) -> Evidence:
    """Under the given distributions, or the Jeffreys prior whose normaliser is `log_volume`.

    `peaks` (k, d) are the ends of searches for the best fit, repeats included. The integration
    starts from them. Nested sampling joins in if they leave doubt, or if it is to be `thorough`.
    """
    model, data = model.observed(observation)  # type: ignore[arg-type]
    space, tilt = model.space, None
    if isinstance(model, Model) and (quick := cheap(model)) is not model:
        options: dict[str, Any] = {"thorough": thorough, "live_points": live_points, "seed": seed}
        options |= {"log_volume": log_volume, "effective_samples": effective_samples}
        first = evidence(quick, data, peaks=peaks, **options)
        if confirmed := _confirmed(first, model, quick, data, log_volume is not None, seed):
            return confirmed
    if log_volume is not None:
        assert isinstance(model, Model)
        space = covering_space(model)
        tilt = partial(log_tilt, model, space, log_volume.value)
    every = np.empty((0, space.dimension)) if peaks is None else peaks
    heights = log_likelihoods(model, data, every)
    height = heights.max(initial=-np.inf)
    ends = _Ends(every, every[heights >= height - _NEAR_THE_TOP], height)
    effort = Effort(int(_SPARE * effective_samples), thorough, live_points, seed)
    result = _by_quadrature(Whole(model, space, data), tilt, ends, effort)
    if result is None:
        for part, weight, steering in _ways(model, space, data, tilt, ends):
            result, sound = _sampled(part, weight, steering, ends, effort)
            if sound:
                break
    assert result is not None
    value, share = result.log_evidence, space.log_allowed_share
    # A Jeffreys density is taken over the renormalised prior, so the share's error cancels.
    error = math.hypot(value.error, log_volume.error if log_volume else share.error, _ROUNDING)
    return replace(result, log_evidence=Estimate(value.value - share.value, error, value.method))


def _confirmed(
    found: Evidence, model: Model, quick: Model, data: Array, jeffreys: bool, seed: int
) -> Evidence | None:
    """What was `found` on the emulator `quick`, if the model agrees at draws of its posterior."""
    if found.log_evidence.value == -np.inf:
        return None
    theta = found.posterior.resample(_CONFIRMING, generator(seed, "confirming"))
    gaps = log_likelihoods(model, data, theta) - log_likelihoods(quick, data, theta)
    if jeffreys:
        gaps += log_jeffreys_density(model, theta) - log_jeffreys_density(quick, theta)
    if not (correction := mean_weight(gaps)).error * _CONFIRMING**0.5 < _CONFIRMED:
        return None
    own = found.log_evidence
    value, error = own.value + correction.value, math.hypot(own.error, correction.error)
    return replace(found, log_evidence=replace(own, value=value, error=error))


def _ways(
    model: Fittable, space: Space, data: Array, tilt: Tilt | None, ends: _Ends
) -> Iterator[tuple[Part, Tilt | None, Tilt | None]]:
    """Arguments of `_sampled`, cheapest first. A Jeffreys density costs dozens of predictions."""

    def corrected(stand_in: Model) -> Tilt:
        return lambda theta: (
            log_likelihoods(model, data, theta)
            - log_likelihoods(stand_in, data, theta)
            + (tilt(theta) if tilt else 0)
        )

    options = [None, tilt] if tilt else [None]
    peaks = ends.top if len(ends.top) else None
    if isinstance(model, Model):
        if (quick := emulated(model)) is not model:
            columns = linear_parameters(quick, space, peaks)
            part = LinearPart(quick, space, data, columns) if columns else Whole(quick, space, data)
            yield part, corrected(quick), partial(log_tilt, quick, space, 0.0) if tilt else None
        gaussian = model if model.noise.normal else gaussian_stand_in(model, peaks)
        if gaussian and (columns := linear_parameters(gaussian, space, peaks)):
            part = LinearPart(gaussian, space, data, columns)
            weight = tilt if gaussian is model else corrected(gaussian)
            yield from ((part, weight, steering) for steering in options)
        if not tilt and peaks is not None and (widths := noise_widths(model, data, peaks[0])):
            yield WidthPart(model, data, widths), None, None
            return
    yield from ((Whole(model, space, data), tilt, steering) for steering in options)


def _by_quadrature(whole: Whole, tilt: Tilt | None, ends: _Ends, effort: Effort) -> Evidence | None:
    model, space = whole.model, whole.space
    if space.dimension > MOST_PARAMETERS or ends.height == -np.inf or effort.live_points:
        return None
    found = quadrature(
        whole.envelope,
        tilt and (lambda scores: tilt(whole.typical(scores))),
        ends.height,
        space.dimension,
        coarse=model.costly if isinstance(model, Likelihood) else affordable(model, 4) < 2,
        wanted=effort.effective_samples,
        rng=generator(effort.seed, "quadrature"),
    )
    return _gathered(found, space, whole.typical(found.scores)) if found else None


def _gathered(found: Integral, space: Space, theta: Array) -> Evidence:
    kept = found.weights > 0
    posterior = WeightedPoints(space.names, theta[kept], found.weights[kept])
    estimate = Estimate(found.log_evidence, found.error, found.method)
    return Evidence(estimate, posterior, found.warnings)


def _sampled(
    part: Part, tilt: Tilt | None, steering: Tilt | None, ends: _Ends, effort: Effort
) -> tuple[Evidence, bool]:
    """Sample `part`'s envelope, then weigh in the bounds of its linear parameters and the `tilt`.

    The sampler also sees any `steering`, a tilt that is then weighed out again.
    Also returns whether the weighing was sound.
    """
    model, space, rng = part.model, part.space, generator(effort.seed, "evidence")
    ordering = Ordering(_symmetries(part, ends), part.others, space, scores_of(space, ends.top))

    def log_steering(scores: Array) -> Array:
        return steering(part.typical(scores)) if steering else np.zeros(len(scores))

    def log_integrand(scores: Array) -> Array:
        ordered = ordering(scores)
        return part.envelope(ordered) + log_steering(ordered)

    starts, wanted = ordering.inverse(scores_of(space, ends.every)), effort.effective_samples
    reweighed = bool(part.columns or tilt is not steering)
    allowed = _COSTLY_REWEIGHTING_ERROR if model.costly else _REWEIGHTING_ERROR
    for _ in range(2):
        found = _integrated(log_integrand, starts, effort)
        found = _thinned(found, 0.5 if tilt and reweighed else 0.03, rng)
        scores = ordering(found.scores)
        theta, log_weights = part.complete(scores, rng)
        if not reweighed:
            added = 0.0
            break
        with np.errstate(invalid="ignore"):
            log_weights += (tilt(theta) if tilt else 0) - log_steering(scores)
        log_weights[np.isnan(log_weights)] = -np.inf
        weights, log_mean = normalised(log_weights + np.log(found.weights))
        added = float(np.linalg.norm(weights - found.weights)) if weights.any() else math.inf
        kind = "linear parameters" if isinstance(part, LinearPart) else "widths of the noise"
        method = found.method + f", {kind} integrated out" * bool(part.columns)
        error, total = math.hypot(found.error, added), found.log_evidence + log_mean
        found = replace(found, weights=weights, log_evidence=total, error=error, method=method)
        shortfall = max(wanted / _SPARE * (weights @ weights), (added / allowed * 2) ** 2)
        if not 1 < shortfall < 30:
            break
        effort = replace(effort, effective_samples=int(1.4 * shortfall * wanted))
    result = _gathered(found, space, ordering.shuffled(theta, rng))
    sound = added < allowed and found.effective_sample_size * _SPARE >= wanted
    if sound and tilt and not steering:  # a tilt may favour a peak that the samples never reached
        reached = log_likelihoods(model, part.data, result.posterior.resample(100, rng)).max()
        sound = out_of_reach(reached, space.dimension) > ends.height
    return replace(result, components=tuple(ordering.components)), sound


def _integrated(log_integrand: Tilt, starts: Array, effort: Effort) -> Integral:
    if starts.shape[1]:
        return integral(log_integrand, starts, effort)
    count = 3 * effort.effective_samples
    value = float(log_integrand(np.empty((1, 0)))[0])
    weights = np.full(count, 1 / count)
    return Integral(np.empty((count, 0)), weights, value, 0.0, "importance sampling")


def _thinned(found: Integral, loss: float, rng: np.random.Generator) -> Integral:
    """Light points are dropped or made heavier by lot, at the `loss` of so much effective size."""
    floor = loss / found.effective_sample_size
    kept = rng.random(len(found.weights)) * floor < found.weights
    weights = found.weights[kept].clip(min=floor)
    return replace(found, scores=found.scores[kept], weights=weights / weights.sum())


def _symmetries(part: Part, ends: _Ends) -> list[Array]:
    """Interchangeable components, which must also be so about the best fit."""
    model, top = part.model, ends.top
    if isinstance(model, Likelihood) or not part.space.independent:
        return []
    if len(top) >= 12 and np.allclose(top, top[0], rtol=1e-3, atol=0):  # no copy was ever met
        return []
    points = (top[:8] * (1 + 0.01 * np.sin(np.arange(top.shape[1]) + 1))).clip(
        part.space.lower, part.space.upper
    )

    def holds(components: Array) -> bool:
        turned = points.copy()
        turned[:, components] = points[:, np.roll(components, 1, axis=0)]
        before, after = (log_likelihoods(model, part.data, theta) for theta in (points, turned))
        return np.allclose(before, after, rtol=1e-7, atol=1e-5)

    return list(filter(holds, interchangeable(model, part.space)))
