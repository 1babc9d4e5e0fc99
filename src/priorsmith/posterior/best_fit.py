"""The best fit to one observation, from the parameters' ranges alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.results import Tabular
from priorsmith.core.seeds import generator
from priorsmith.models.fit import require_continuous
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.posterior.checks import check_fit
from priorsmith.posterior.climbs import explore, log_likelihoods, polish
from priorsmith.posterior.starts import chosen_starts, scattered
from priorsmith.priors.continuous.support import affordable
from priorsmith.settings.fit import SearchSettings

SCREENED = 32  # points that are looked at for each start, at first
SAME_FIT, SAME_ROUGH_FIT = 1e-4, 0.02  # in log-likelihood
GROWTHS = (1, 1, 8, 64)  # of that number, round by round
SETTLING_SHARE = 0.03  # of the starts; if fewer reach the best fit, it may have unseen equals
DEFAULT_STARTS = SearchSettings.model_fields["starts"].default
_POLISHED = 4


@dataclass(frozen=True, eq=False)
class Fit(Tabular):
    """The most likely `point` (d,), and how it meets the observation.

    A bare log-likelihood has no data, and so no residuals.
    """

    names: tuple[str, ...]
    point: Array
    log_likelihood: float
    expected: Array  # (m,) the mean of the data there
    residuals: Array  # (m,) in widths of the noise
    residual_sum_of_squares: float  # in the data's own units
    found_by: int = 1  # how many starts of the search ended as high
    warnings: tuple[str, ...] = ()
    rivals: Array | None = None  # (k, d) where all the starts ended, the best first
    settled: bool = True  # whether the search leaves no reason to look for other modes

    def __repr__(self) -> str:
        values = ", ".join(f"{n}={v:.6g}" for n, v in zip(self.names, self.point, strict=True))
        if not len(self.residuals):
            return f"Fit({values}; log L = {self.log_likelihood:.6g})"
        return f"Fit({values}; χ² = {self.chi_squared:.6g} for {len(self.residuals)} data)"

    @property
    def chi_squared(self) -> float:
        """For counts, the deviance."""
        return float(self.residuals @ self.residuals) if len(self.residuals) else np.nan

    def to_columns(self) -> dict[str, Any]:
        return {"parameter": self.names, "value": self.point}


def best_fit(
    model: Fittable,
    observation: ArrayLike | None,
    *,
    starts: int = DEFAULT_STARTS,
    seed: int = 0,
    warm: Array | None = None,
) -> Fit:
    """Climb from `starts` points and any `warm` ones (k, d), in rounds, until the best is sure.

    One round does if most of it ends at one point inside the bounds, and that fits the data. Later
    rounds go where the predictions move, and screen ever more points.
    """
    model, data = model.observed(observation)  # type: ignore[arg-type]
    space, rng = model.space, generator(seed, "fit")
    require_continuous(space)
    same = SAME_ROUGH_FIT if isinstance(model, Likelihood) or model.costly else SAME_FIT
    generous = (np.isfinite(space.upper - space.lower) & ~space.log_scaled).any()
    points, merits = np.empty((0, space.dimension)), np.empty(0)
    fresh, fits = np.empty(0, dtype=bool), True
    for number, growth in enumerate(GROWTHS):
        size = SCREENED * starts * (1 if model.costly else min(growth, _most_growth(model)))
        pool = scattered(model, size, number > 1 or (number > 0 and (generous or not fits)), rng)
        chosen, own = chosen_starts(model, data, pool, starts, points[0] if number else None, rng)
        if warm is not None and not number:
            chosen = np.vstack([warm.clip(space.lower, space.upper), chosen])
            own = np.append(np.zeros(len(warm), dtype=bool), own)
        ends, reached = explore(model, data, chosen)
        order = np.argsort(-np.append(merits, reached), kind="stable")
        pairs = ((points, ends), (merits, reached), (fresh, own))
        points, merits, fresh = (np.concatenate(pair)[order] for pair in pairs)
        best = merits >= merits[0] - same
        summit = _summit(model, data, points, merits, same)
        fits = _describes(model, data, summit)
        # Starts that copy the leader would only find it again.
        common = (best & fresh).sum() >= max(3, SETTLING_SHARE * fresh.sum())
        if (common and number) or (fits and _unanimous(model, points, best)):
            break
    lone = f"only one of {len(best)} starts reached the best fit, so a better one may exist"
    return replace(
        fit_at(model, data, summit),
        found_by=int(best.sum()),
        warnings=(f"{lone}; raise `starts`",) if best.sum() == 1 else (),
        rivals=points,
        settled=bool(common and fits),
    )


def _most_growth(model: Fittable) -> int:
    if isinstance(model, Likelihood):
        return 16
    return max(affordable(model, GROWTHS[-1]) // model.slowness, 1)


def _summit(model: Fittable, data: Array, points: Array, merits: Array, same: float) -> Array:
    """The likelihood's own maximum, given ends that a prior may have held back from it."""
    distinct = points[np.diff(merits.clip(min=-1e300), prepend=np.inf) < -same]
    if merits[0] == -np.inf or (model.space.bounded and not isinstance(model, Likelihood)):
        return np.asarray(points[0])
    heights = log_likelihoods(model, data, distinct)
    near = np.argsort(-heights)[: min((heights >= heights.max() - 5).sum(), _POLISHED)]
    polished, values = polish(model, data, distinct[near])
    return np.asarray(polished[values.argmax()])


def corrected(fit: Fit, model: Fittable, data: Array, starts: Array) -> Fit:
    """`fit`, or a better one that is reached from `starts` which another search has found."""
    points, values = polish(model, data, starts)
    rivals = fit.point[None] if fit.rivals is None else fit.rivals
    if not values.max() > fit.log_likelihood + SAME_ROUGH_FIT:
        better = values.max() > fit.log_likelihood
        fit = _moved(fit, model, data, points[values.argmax()]) if better else fit
        return replace(fit, rivals=np.vstack([rivals, points]))
    order = np.argsort(-values)
    fit = replace(fit, found_by=1, warnings=(), rivals=np.vstack([points[order], rivals]))
    return replace(_moved(fit, model, data, points[order[0]]), settled=False)


def fit_at(model: Fittable, data: Array, point: Array) -> Fit:
    if isinstance(model, Likelihood):
        value = float(model.log_likelihood(data, point[None])[0])
        return Fit(model.space.names, point, value, data, data, np.nan)
    (forecast,), (worked,) = model.attempt(point[None])
    expected = model.noise.mean(forecast)
    return Fit(
        model.space.names,
        point,
        float(model.noise.log_likelihood(data, forecast)) if worked else -np.inf,
        expected,
        model.noise.residuals(data, forecast),
        float(((data - expected) ** 2).sum()),
    )


def _moved(fit: Fit, model: Fittable, data: Array, point: Array) -> Fit:
    """`fit`'s story of its search, at another point."""
    story = {key: getattr(fit, key) for key in ("found_by", "warnings", "rivals", "settled")}
    return replace(fit_at(model, data, point), **story)


def _describes(model: Fittable, data: Array, point: Array) -> bool:
    """Whether nothing in the residuals at `point` hints at a better fit."""
    if isinstance(model, Likelihood):
        return bool(model.log_likelihood(data, point[None])[0] > -np.inf)
    return not check_fit(model, data, point, len(point)).failures.keys() - {"too_close"}


def _unanimous(model: Fittable, points: Array, best: Array) -> bool:
    """Whether many searches ended at the same place, and not on a plateau or a bound."""
    space, ends = model.space, points[best]
    inside = ((ends[0] > space.lower) & (ends[0] < space.upper)).all()
    scale = np.abs(ends[0]) + 0.01 * (space.upper - space.lower).clip(max=1)
    together = (np.abs(ends - ends[0]) <= 0.05 * scale).all(axis=1)
    return bool(inside and together.sum() >= max(len(points) / 3, 3) and together.mean() > 0.9)
