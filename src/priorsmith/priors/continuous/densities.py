"""Continuous priors as weighted points, with extra points in a far tail where one is needed."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.models.model import Model
from priorsmith.priors.continuous.jeffreys import jeffreys_draws, log_box_density, require_jeffreys
from priorsmith.priors.continuous.tempering import LogDensity, Stage, temper
from priorsmith.settings.prior import LogNormalSettings

_TAIL_PARTICLES, _KEPT_PER_STAGE = 240, 60


class NoLogNormalPriorError(InputError):
    """A parameter can be negative."""


def _flat(unit: Array) -> Array:
    return np.zeros(len(unit))


@dataclass(frozen=True, eq=False)
class Density:
    """The law of `to_theta(u)`, where u has `log_density` on the unit box."""

    to_theta: Callable[[Array], Array]
    log_density: LogDensity = _flat
    warnings: tuple[str, ...] = ()


def named_density(model: Model, name: str, lognormal: LogNormalSettings) -> Density:
    """Raises NoJeffreysPriorError or NoLogNormalPriorError if the model has no such prior."""
    space = model.space
    if name == "jeffreys":
        return Density(space.from_box, lambda u: log_box_density(model, u), require_jeffreys(model))
    if name == "given":
        return Density(space.from_unit)
    if name == "uniform":
        return Density(lambda unit: space.lower * (1 - unit) + space.upper * unit)
    if (space.lower < 0).any():
        negative = space.names[int(space.lower.argmin())]
        raise NoLogNormalPriorError(
            f"there is no log-normal prior, as '{negative}' can be negative"
        )
    from scipy.stats import truncnorm

    with np.errstate(divide="ignore"):
        low, high = (np.log([space.lower, space.upper]) - lognormal.mean) / lognormal.sigma

    def to_theta(unit: Array) -> Array:
        logs = lognormal.mean + lognormal.sigma * truncnorm.ppf(unit, low, high)
        return np.exp(logs).clip(space.lower, space.upper)

    return Density(to_theta)


@dataclass(eq=False)
class Draws:
    """Draws from a density, and from tempered paths that lead from it toward `targets`.

    Weighting all of them as one mixture (the balance heuristic) gives p(x) near a target, even
    where the prior's own draws would never go.
    """

    model: Model
    density: Density
    unit: Array
    targets: list[Array] = field(default_factory=list)
    _paths: list[list[Stage]] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, density: Density, count: int, seed: int) -> "Draws":
        if density.log_density is not _flat:
            return cls(model, density, jeffreys_draws(model, seed)[0])
        return cls(model, density, ndtr(sobol_normals(count, model.space.dimension, seed)))

    def reach(self, target: Array, rng: np.random.Generator) -> None:
        """Add a path to the embedded prediction `target` (m,)."""

        def log_tilt(unit: Array) -> Array:
            return _closeness(self.model.noise.embed(self._predict(unit)), target)

        start = rng.permutation(self.unit)[:_TAIL_PARTICLES]
        moves = 8 + self.unit.shape[1] // 2
        self._paths.append(list(temper(self.density.log_density, log_tilt, start, moves, rng)))
        self.targets.append(target)

    def weighted(self) -> tuple[Array, Array]:
        """Predictions (K, m) and their weights."""
        every = _TAIL_PARTICLES // _KEPT_PER_STAGE
        extra = [stage.unit[::every] for path in self._paths for stage in path]
        predictions = self._predict(np.vstack([self.unit, *extra]))
        embedded = self.model.noise.embed(predictions)
        log_counts = [np.full(len(predictions), np.log(len(self.unit)))]
        for target, path in zip(self.targets, self._paths, strict=True):
            tilt = _closeness(embedded, target)
            log_counts += [np.log(_KEPT_PER_STAGE) + s.power * tilt - s.log_mass for s in path]
        return predictions, softmax(-logsumexp(log_counts, axis=0))

    def _predict(self, unit: Array) -> Array:
        return self.model.predict(self.density.to_theta(unit))


def _closeness(embedded: Array, target: Array) -> Array:
    return -0.5 * ((embedded - target) ** 2).sum(axis=1)
