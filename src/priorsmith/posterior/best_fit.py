"""The best fit to one observation, from the parameters' ranges alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.results import Tabular
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.fit import BLOCK, local_fits
from priorsmith.models.model import Model
from priorsmith.priors.continuous.support import guided_fits
from priorsmith.priors.guide import guide
from priorsmith.settings.select import SelectSettings

SCREENED = 32  # points that are looked at for each start
SAME_FIT = 1e-4  # in log-likelihood
NEARLY_AS_HIGH = 5.0
MAX_ROUNDS = 4
DEFAULT_STARTS = SelectSettings.model_fields["starts"].default


@dataclass(frozen=True, eq=False)
class Fit(Tabular):
    """The most likely `point` (d,), and how it meets the observation."""

    names: tuple[str, ...]
    point: Array
    log_likelihood: float
    expected: Array  # (m,) the mean of the data there
    residuals: Array  # (m,) in widths of the noise
    residual_sum_of_squares: float  # in the data's own units
    found_by: int = 1  # how many starts of the search ended as high
    warnings: tuple[str, ...] = ()
    rivals: Array | None = None  # (k, d) where other starts ended nearly as high

    def __repr__(self) -> str:
        values = ", ".join(f"{n}={v:.6g}" for n, v in zip(self.names, self.point, strict=True))
        return f"Fit({values}; χ² = {self.chi_squared:.6g} for {len(self.residuals)} data)"

    @property
    def chi_squared(self) -> float:
        """For counts, the deviance."""
        return float(self.residuals @ self.residuals)

    def to_columns(self) -> dict[str, Any]:
        return {"parameter": self.names, "value": self.point}


def best_fit(
    model: Model, observation: ArrayLike, *, starts: int = DEFAULT_STARTS, seed: int = 0
) -> Fit:
    """Climb from `starts` points, and from as many again until three climbs reach the best."""
    data = model.checked_observation(observation)
    rng = generator(seed, "fit")
    points, values = np.empty((0, model.space.dimension)), np.empty(0)
    for _ in range(MAX_ROUNDS):
        leader = points[values.argmax()] if len(values) else None
        climbed = _climb(model, data, _starts(guide(model), data, starts, leader, rng))
        points, values = np.vstack([points, climbed[0]]), np.append(values, climbed[1])
        found_by = int((values >= values.max() - SAME_FIT).sum())
        if found_by >= 3 and leader is not None:
            break
    lone = f"only one of {len(values)} starts reached the best fit, so a better one may exist"
    warnings = (f"{lone}; raise `starts`",) if found_by == 1 else ()
    fit = fit_at(model, data, points[values.argmax()])
    rivals = points[values >= values.max() - NEARLY_AS_HIGH]
    return replace(fit, found_by=found_by, warnings=warnings, rivals=rivals)


def fit_at(model: Model, data: Array, point: Array) -> Fit:
    prediction = model.predict(point[None])[0]
    expected = model.noise.mean(prediction)
    return Fit(
        model.space.names,
        point,
        float(model.noise.log_likelihood(data, prediction)),
        expected,
        model.noise.residuals(data, prediction),
        float(((data - expected) ** 2).sum()),
    )


def log_likelihoods(model: Model, data: Array, theta: Array) -> Array:
    """`model.log_likelihood` in blocks, so that long data stay in the cache."""
    blocks = np.array_split(theta, min(-(-10 * len(theta) * model.outputs // BLOCK), len(theta)))
    return np.concatenate([model.log_likelihood(data, block) for block in blocks])


def _climb(model: Model, data: Array, starts: Array) -> tuple[Array, Array]:
    """A short climb for all, then a long one for the best quarter."""
    points, values = guided_fits(model, data, starts, 1e-5, 40)
    best = np.argsort(-values)[: max(len(starts) // 4, 1)]
    points[best], values[best] = local_fits(
        model, data, points[best], tolerance=1e-9, iterations=400
    )
    return points, values


def _starts(
    model: Model, data: Array, count: int, leader: Array | None, rng: np.random.Generator
) -> Array:
    """The most likely of many points, and others taken blind.

    Once there is a `leader`, the blind ones keep most of its values: a fit often has all but one
    component right.
    """
    pool = _scatter(model.space, SCREENED * count, rng)
    likely = pool[np.argsort(-log_likelihoods(model, data, pool))[: (count + 1) // 2]]
    blind = pool[: count // 2]
    if leader is not None:
        blind = np.where(rng.random(blind.shape) < 0.6, leader, blind)
    return np.vstack([likely, blind])


def _scatter(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Prior draws, of which half are pulled toward zero by up to four decades.

    Ranges such as [0, 10] for a rate of 0.01 are common, and flat draws would all miss it.
    """
    theta = space.sample(count, rng)
    anchor = np.clip(0, space.lower, space.upper)
    decades = rng.uniform(0, 4, theta.shape) * (rng.random(theta.shape) < 0.7)
    decades[::2] = 0
    return anchor + (theta - anchor) * 10.0**-decades
