"""The Jeffreys prior: uniform in the volume that Fisher's metric gives to the predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.information.mutual import standard_error
from priorsmith.models.model import Model
from priorsmith.priors.box import arcsine, midpoints
from priorsmith.priors.continuous.fisher import fisher_tangents, log_jeffreys_density, spread
from priorsmith.priors.continuous.tempering import temper

MOST_GRID_POINTS = 120_000
_FEWEST_NODES = (400, 160, 36)  # along each axis, for one, two and three parameters
_RUNS, _PARTICLES = 4, 500


class NoJeffreysPriorError(InputError):
    """The Jeffreys prior is improper, or its density is zero everywhere."""


@dataclass(frozen=True, eq=False)
class JeffreysPrior:
    """`log_normaliser` is the log of ∫ √det g dθ, with `standard_error` 0 on a grid."""

    points: WeightedPoints
    log_normaliser: float
    standard_error: float
    method: str
    warnings: tuple[str, ...]


def jeffreys_prior(model: Model, *, seed: int = 0) -> JeffreysPrior:
    """On a grid for up to three parameters, else by draws. Raises NoJeffreysPriorError."""
    warnings = require_jeffreys(model)
    space = model.space
    if space.dimension > len(_FEWEST_NODES):
        unit, log_masses = jeffreys_draws(model, seed)
        weights = np.full(len(unit), 1 / len(unit))
        points = WeightedPoints(space.names, open_chart(space, unit)[0], weights)
        log_mass = float(logsumexp(log_masses) - np.log(_RUNS))
        return JeffreysPrior(
            points, log_mass, float(standard_error(log_masses)), "sampled", warnings
        )
    unit, log_cells = box_rule(model)
    log_weights = log_cells + log_box_density(model, unit)
    points = WeightedPoints(space.names, open_chart(space, unit)[0], softmax(log_weights))
    return JeffreysPrior(points, float(logsumexp(log_weights)), 0.0, "quadrature", warnings)


def require_jeffreys(model: Model) -> tuple[str, ...]:
    """Raise NoJeffreysPriorError with the reason if there is no such prior, else give warnings.

    A volume that is only rounding error changes with the step of the finite differences.
    """
    space = model.space
    if space.discrete.any():
        name = space.names[int(space.discrete.argmax())]
        raise NoJeffreysPriorError(f"the Jeffreys prior does not exist, as '{name}' is discrete")
    theta = space.from_unit(generator(0, "jeffreys").uniform(0.02, 0.98, (200, space.dimension)))
    first, second = log_jeffreys_density(model, theta), log_jeffreys_density(model, theta, 2.3e-4)
    resolved = np.isfinite(first) & np.isclose(first, second, rtol=0, atol=1e-3)
    if resolved.mean() < 0.03:
        raise NoJeffreysPriorError(
            f"the Jeffreys prior does not exist: {_redundancy(model, theta)}"
        )
    _require_proper(model, theta[resolved][:8])
    doubtful = softmax(first)[~np.isclose(first, second, rtol=0, atol=0.1)].sum()
    if doubtful > 0.01:
        return (
            f"about {doubtful:.0%} of the Jeffreys prior lies where rounding blurs its density",
        )
    return ()


def open_chart(space: Space, unit: Array) -> tuple[Array, Array]:
    """θ for points of the open unit box, which reaches to infinity if need be, and log |dθ/du|."""
    if space.bounded:
        theta = space.from_box(unit)
        low, high = (unit - 1e-6).clip(0, 1), (unit + 1e-6).clip(0, 1)
        return theta, np.log((space.from_box(high) - space.from_box(low)) / (high - low)).sum(
            axis=1
        )
    middle, width = spread(space)
    first, last = (np.arctan((bound - middle) / width) for bound in (space.lower, space.upper))
    angle = first + (last - first) * unit
    theta = (middle + width * np.tan(angle)).clip(space.lower, space.upper)
    return theta, np.log(width * (last - first) / np.cos(angle) ** 2).sum(axis=1)


def log_box_density(model: Model, unit: Array) -> Array:
    """The Jeffreys density in the coordinates of `open_chart`, not normalised."""
    theta, log_stretch = open_chart(model.space, unit)
    return log_jeffreys_density(model, theta) + log_stretch


def box_rule(model: Model) -> tuple[Array, Array]:
    """Chebyshev's product rule on the open unit box, finer than the noise: nodes, log weights."""
    d, step = model.space.dimension, 1e-3 / np.pi
    even = generator(0, "rule").uniform(0.001, 0.999, (2000, 1, d))
    even = np.concatenate([even, even + step * np.eye(d)], axis=1)
    theta = open_chart(model.space, arcsine(even.reshape(-1, d))[0])[0]
    embedded = model.noise.embed(model.predict(theta)).reshape(2000, d + 1, -1)
    fastest = np.linalg.norm(embedded[:, 1:] - embedded[:, :1], axis=2).max(axis=0) / step
    counts = np.maximum(1.5 * fastest, _FEWEST_NODES[d - 1])
    counts *= min(1, (MOST_GRID_POINTS / counts.prod()) ** (1 / d))
    unit, log_volumes = arcsine(midpoints(np.ceil(counts).astype(int)))
    return unit, log_volumes - np.log(len(unit))


def jeffreys_draws(model: Model, seed: int) -> tuple[Array, Array]:
    """Draws on the open unit box, and the log normaliser from each of some independent runs."""
    d = model.space.dimension

    def log_arcsine(unit: Array) -> Array:
        return -np.log(np.pi * np.sqrt(unit * (1 - unit))).sum(axis=1)

    def log_tilt(unit: Array) -> Array:
        return log_box_density(model, unit) - log_arcsine(unit)

    ends = []
    for run in range(_RUNS):
        rng = generator(seed, "jeffreys", run)
        start = rng.beta(0.5, 0.5, (_PARTICLES, d)).clip(1e-9, 1 - 1e-9)
        *_, last = temper(log_arcsine, log_tilt, start, 8 + d // 2, rng)
        ends.append(last)
    return np.concatenate([end.unit for end in ends]), np.array([end.log_mass for end in ends])


def _redundancy(model: Model, theta: Array) -> str:
    names = np.array(model.space.names)
    if len(names) > model.outputs:
        return f"{len(names)} parameters cannot all move {model.outputs} outputs independently"
    tangents = fisher_tangents(model, theta)
    lengths = np.linalg.norm(tangents, axis=2, keepdims=True)
    ignored = ~lengths.any(axis=(0, 2))
    if ignored.any():
        return f"the predictions ignore {', '.join(names[ignored])}"
    flat = np.abs(np.linalg.svd(tangents / (lengths + 1e-300), full_matrices=False)[0][:, :, -1])
    involved = ", ".join(names[flat.mean(axis=0) > 0.05])
    return f"a combination of {involved} moves the predictions by no more than rounding"


def _require_proper(model: Model, theta: Array) -> None:
    """Toward an infinite bound, the density must fall faster than 1/θ."""
    space = model.space
    middle, width = spread(space)
    for sign, bounds in ((-1, space.lower), (1, space.upper)):
        for i in np.flatnonzero(np.isinf(bounds)):
            near, far = theta.copy(), theta.copy()
            near[:, i], far[:, i] = middle[i] + sign * width[i] * np.array([1e4, 1e6])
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
