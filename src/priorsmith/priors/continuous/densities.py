"""Continuous priors as weighted points, with extra points in a far tail where one is needed."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.information.continuous.prior import ScoredPrior
from priorsmith.models.chart import Reparameterised
from priorsmith.models.model import Model
from priorsmith.priors.continuous.jeffreys import VolumePrior
from priorsmith.priors.continuous.tempering import Stage, temper
from priorsmith.settings.prior import LogNormalSettings

_TAIL_PARTICLES, _KEPT_PER_STAGE = 240, 60


class NoLogNormalPriorError(InputError):
    """A parameter can be negative."""


@dataclass(frozen=True, eq=False)
class Density:
    """The law of the parameters of `box`: even where they are allowed, or else `volume`'s."""

    box: Reparameterised
    volume: VolumePrior | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.volume.warnings if self.volume else ()

    def log_density(self, unit: Array) -> Array:
        if self.volume:
            return self.volume.log_density(unit)
        return np.where(self.box.space.allowed(unit), 0, -np.inf)

    def scored(self) -> ScoredPrior:
        return self.volume.scored() if self.volume else ScoredPrior(self.box.space)


def named_density(model: Model, name: str, lognormal: LogNormalSettings, seed: int) -> Density:
    """Raises NoJeffreysPriorError or NoLogNormalPriorError if the model has no such prior."""
    space = model.space
    if name == "jeffreys":
        volume = VolumePrior(model, seed)
        return Density(volume.box, volume)
    if name == "given":
        return Density(Reparameterised(model, space.from_unit))
    if name == "uniform":
        return Density(Reparameterised(model, lambda u: space.lower * (1 - u) + space.upper * u))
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

    return Density(Reparameterised(model, to_theta))


@dataclass(eq=False)
class DrawsWithTails:
    """Draws from a density, and from tempered paths that lead from it toward `targets`.

    Weighting all of them as one mixture (the balance heuristic) gives p(x) near a target, even
    where the prior's own draws would never go.
    """

    density: Density
    unit: Array
    targets: list[Array] = field(default_factory=list)
    _paths: list[list[Stage]] = field(default_factory=list)

    @classmethod
    def of(cls, density: Density, count: int, seed: int) -> "DrawsWithTails":
        prior = density.scored()
        count = 2 ** int(np.log2(min(2 * prior.size, count)))
        return cls(density, prior.theta(prior.draw(count, generator(seed, "draws"))))

    def reach(self, target: Array, rng: np.random.Generator) -> None:
        """Add a path to the embedded prediction `target` (m,)."""
        box = self.density.box

        def log_tilt(unit: Array) -> Array:
            return _closeness(box.noise.embed(box.forecast(unit)), target)

        start = np.resize(rng.permutation(self.unit), (_TAIL_PARTICLES, self.unit.shape[1]))
        moves = 8 + self.unit.shape[1] // 2
        self._paths.append(list(temper(self.density.log_density, log_tilt, start, moves, rng)))
        self.targets.append(target)

    def weighted(self) -> tuple[Array, Array]:
        """Predictions (K, m) and their weights."""
        every = _TAIL_PARTICLES // _KEPT_PER_STAGE
        extra = [stage.unit[::every] for path in self._paths for stage in path]
        predictions = self.density.box.forecast(np.vstack([self.unit, *extra]))
        embedded = self.density.box.noise.embed(predictions)
        log_counts = [np.full(len(predictions), np.log(len(self.unit)))]
        for target, path in zip(self.targets, self._paths, strict=True):
            tilt = _closeness(embedded, target)
            log_counts += [np.log(_KEPT_PER_STAGE) + s.power * tilt - s.log_mass for s in path]
        return predictions, softmax(-logsumexp(log_counts, axis=0))


def _closeness(embedded: Array, target: Array) -> Array:
    return -0.5 * ((embedded - target) ** 2).sum(axis=1)
