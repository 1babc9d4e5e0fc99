"""The Jeffreys prior: uniform in the volume that Fisher's metric gives to the predictions."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.emulation.searches import mean_weight
from priorsmith.information.continuous.prior import DensityPrior
from priorsmith.models.chart import Chart, Charted, chart_of, find_chart
from priorsmith.models.jacobian import fisher_roots, log_jeffreys_density
from priorsmith.models.model import Model
from priorsmith.models.redundancy import redundancy, vanishing_noise
from priorsmith.priors.box import arcsine
from priorsmith.priors.continuous.integration import Integral, by_draws, on_grid
from priorsmith.priors.continuous.support import affordable

MOST_GRID_POINTS = 120_000
_FEWEST_NODES = (400, 160, 36)  # along each axis, for one, two and three parameters
_DRAWS = 4096
_TOLERANCE, _COSTLY_TOLERANCE = 0.005, 0.05  # of the log normaliser
_FAR = 1e6  # interquartile ranges, at which an unbounded range ends
_COMPARED, _MOST_SCATTER = 200, 0.1
_OTHER_STRIDE = 0.43


class NoJeffreysPriorError(InputError):
    """The Jeffreys prior is improper, or its density is zero everywhere."""


@dataclass(frozen=True, eq=False)
class JeffreysPrior:
    """`log_normaliser` is the log of ∫ √det g dθ."""

    points: WeightedPoints
    log_normaliser: float
    standard_error: float
    method: str
    warnings: tuple[str, ...]


class VolumePrior:
    """The density √det(g + `floor`) on the unit box of `box`, a model's chart.

    With no floor it is Jeffreys', and raises NoJeffreysPriorError if there is none. A floor stands
    for the faces of directions that the noise hides.
    """

    def __init__(self, model: Model, seed: int, floor: float = 0.0) -> None:
        self.model, self._seed, self._floor = model, seed, floor
        if not floor:
            _require_finite(model)
        self.box = Charted(model, _whole_chart(model))
        if not floor:
            self._require_volume()

    def log_density(self, unit: Array, stride: float = 1.0) -> Array:
        """(n, d) -> (n,), not normalised."""
        values, allowed = np.full(len(unit), -np.inf), self.box.space.allowed(unit)
        if not allowed.any():
            return values
        chart = self.box.chart
        theta, log_slopes = chart.to_theta(unit[allowed]), chart.log_slopes(unit[allowed])
        if self._floor:
            roots = fisher_roots(self.model, theta) * np.exp(log_slopes)[:, None]
            squares = np.linalg.svd(roots, compute_uv=False) ** 2
            hidden = unit.shape[1] - squares.shape[1]
            values[allowed] = (
                np.log(squares + self._floor).sum(1) + hidden * np.log(self._floor)
            ) / 2
        else:
            values[allowed] = log_jeffreys_density(self.model, theta, stride) + log_slopes.sum(1)
        return values

    @cached_property
    def integral(self) -> Integral:
        model, d = self.model, self.model.space.dimension
        dear = affordable(model, 4) <= 1
        tolerance = _COSTLY_TOLERANCE if dear else _TOLERANCE * (1 + bool(self._floor))
        cheap = (model.outputs <= 10_000, not dear and model.outputs <= 12, model.outputs <= 3)
        if d <= len(cheap) and cheap[d - 1] and not (d > 1 and (dear or self._floor)):
            found = on_grid(self.log_density, node_counts(self.box))
            if found.log_mass.error < tolerance:
                return found
        size = _DRAWS // (4 if dear else 2 if self._floor else 1)
        return by_draws(self.log_density, d, size, tolerance, self._seed)

    @cached_property
    def _blurs(self) -> Array:
        """How the log density at some draws changes with the steps of the differences."""
        if self._floor:
            return np.zeros(1)
        unit = self._draws.resample(affordable(self.model, 256), generator(0, "blur"))
        return np.abs(self.log_density(unit) - self.log_density(unit, _OTHER_STRIDE)).clip(max=5)

    @property
    def log_normaliser(self) -> Estimate:
        mass = self.integral.log_mass
        return Estimate(mass.value, float(np.hypot(mass.error, self._blurs.mean())), mass.method)

    @property
    def warnings(self) -> tuple[str, ...]:
        share = (self._blurs > 0.1).mean()
        message = f"about {share:.0%} of the Jeffreys prior lies where rounding blurs its density"
        return (message,) * bool(share > 0.01)

    @property
    def points(self) -> WeightedPoints:
        """In the model's own parameters."""
        draws = self._draws
        return WeightedPoints(draws.names, self.box.chart.to_theta(draws.points), draws.weights)

    def on_emulator(self, quick: Model) -> tuple["VolumePrior", Estimate, float]:
        """That of the emulator `quick`, if it agrees with this one at its draws; or else this one.

        Also gives the model's own log normaliser, and the scatter of the two log densities.
        """
        with suppress(NoJeffreysPriorError):
            if quick is not self.model:
                other = VolumePrior(quick, self._seed)
                theta = other.points.resample(_COMPARED, generator(self._seed, "compared"))
                gaps = log_jeffreys_density(self.model, theta) - log_jeffreys_density(quick, theta)
                gain, mass = mean_weight(gaps), other.log_normaliser
                if (scatter := gain.error * _COMPARED**0.5) < _MOST_SCATTER:
                    error = float(np.hypot(mass.error, gain.error))
                    return other, Estimate(mass.value + gain.value, error, mass.method), scatter
        return self, self.log_normaliser, 0.0

    def scored(self) -> DensityPrior:
        """As a prior of `box`, for the integrals over data."""
        normaliser = self.log_normaliser
        return DensityPrior(
            self.box.space,
            self._draws,
            lambda unit: self.log_density(unit) - normaliser.value,
            normaliser.error,
        )

    @property
    def _draws(self) -> WeightedPoints:
        found = self.integral
        held = found.weights > 0
        return WeightedPoints(self.model.space.names, found.unit[held], found.weights[held])

    def _require_volume(self) -> None:
        """A volume that is only the error of the differences changes with their step."""
        rng, chart, count = (
            generator(0, "jeffreys"),
            self.box.chart,
            2 * affordable(self.model, 200),
        )
        unit = chart.to_unit(chart.scatter(count, rng)).clip(1e-9, 1 - 1e-9)
        unit[: count // 2] = self.box.space.sample(count // 2, rng)
        first, second = self.log_density(unit), self.log_density(unit, _OTHER_STRIDE)
        steady = np.isfinite(first) & np.isclose(first, second, rtol=0, atol=2e-3)
        if steady.sum() < 2 + count / 100:
            raise NoJeffreysPriorError(f"the Jeffreys prior does not exist: {_reason(self.model)}")


def jeffreys_prior(model: Model, *, seed: int = 0) -> JeffreysPrior:
    """On a grid for few parameters and outputs, else by draws. Raises NoJeffreysPriorError."""
    prior = VolumePrior(model, seed)
    mass = prior.log_normaliser
    return JeffreysPrior(prior.points, mass.value, mass.error, mass.method, prior.warnings)


def node_counts(box: Model) -> Array:
    """(d,) nodes of Chebyshev's rule on the box of a model, for steps finer than the noise."""
    d, step = box.space.dimension, 1e-3 / np.pi
    even = generator(0, "rule").uniform(0.001, 0.999, (affordable(box, 2000), 1, d))
    even = np.concatenate([even, even + step * np.eye(d)], axis=1)
    forecasts = box.forecast(box.space.from_box(arcsine(even.reshape(-1, d))[0]))
    forecasts = forecasts.reshape(len(even), d + 1, -1)
    embedded = box.noise.embed_near(forecasts[:, 0], forecasts)
    fastest = np.linalg.norm(embedded[:, 1:] - embedded[:, :1], axis=2).max(axis=0) / step
    counts = (1.5 * fastest).clip(_FEWEST_NODES[d - 1], 20 * _FEWEST_NODES[d - 1])
    return counts * min(1, (MOST_GRID_POINTS / counts.prod()) ** (1 / d))


def _quartiles(space: Space) -> tuple[Array, Array]:
    """Each parameter's median and interquartile range."""
    low, middle, high = space.from_unit(np.outer([0.25, 0.5, 0.75], np.ones(space.dimension)))
    return middle, high - low


def _whole_chart(model: Model) -> Chart:
    space = model.space
    if space.bounded:
        return chart_of(model)
    middle, width = _quartiles(space)
    lower = np.where(np.isfinite(space.lower), space.lower, middle - _FAR * width)
    upper = np.where(np.isfinite(space.upper), space.upper, middle + _FAR * width)
    with np.errstate(all="ignore"):
        return find_chart(model, lower, upper)


def _reason(model: Model) -> str:
    found = redundancy(model)
    if found.ignored:
        return f"the predictions ignore {', '.join(found.ignored)}"
    if model.space.dimension > model.outputs + len(model.noise.parameters):
        count = model.space.dimension
        return f"{count} parameters cannot all move {model.outputs} outputs independently"
    involved = ", ".join(found.groups[0].names if found.groups else model.space.names)
    return f"a combination of {involved} moves the predictions by no more than rounding"


def _require_finite(model: Model) -> None:
    """Toward an infinite bound, the density must fall faster than 1/θ."""
    space = model.space
    if space.discrete.any():
        name = space.names[int(space.discrete.argmax())]
        raise NoJeffreysPriorError(f"the Jeffreys prior does not exist, as '{name}' is discrete")
    if reason := vanishing_noise(model):
        raise NoJeffreysPriorError(f"the Jeffreys prior is improper, as {reason}")
    middle, width = _quartiles(space)
    theta = space.sample(8, generator(0, "proper"))
    for sign, bounds in ((-1, space.lower), (1, space.upper)):
        for i in np.flatnonzero(np.isinf(bounds)):
            near, far = theta.copy(), theta.copy()
            near[:, i], far[:, i] = middle[i] + sign * width[i] * _FAR * np.array([0.01, 1])
            try:
                with np.errstate(all="ignore"):
                    tails = [log_jeffreys_density(model, part) for part in (near, far)]
                proper = (tails[1] <= tails[0] - 1.2 * np.log(100)).all()
            except InputError:  # the predictions overflow
                proper = False
            if not proper:
                raise NoJeffreysPriorError(
                    f"the Jeffreys prior is improper, as '{space.names[i]}' is unbounded"
                )
