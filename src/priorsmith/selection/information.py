"""The information score (Eq. S3) of a continuous prior, which a sample of it may not reach."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import principal_frame
from priorsmith.information.mutual import mutual_information, standard_error
from priorsmith.models.model import Model
from priorsmith.priors.box import arcsine
from priorsmith.priors.continuous.jeffreys import (
    JeffreysPrior,
    jeffreys_prior,
    log_box_density,
    open_chart,
    require_jeffreys,
)
from priorsmith.priors.continuous.small_noise import small_noise_information
from priorsmith.priors.continuous.support import affordable, some_rows

_DRAWS = 4096
_HEADROOM = 2.5  # nats that I must stay below the entropy of draws: their bias is near e^-headroom
_GRID_HEADROOM = 1.2  # the same for each axis of a grid; its nodes are then 1.25 widths apart
_VOLUME_ERROR = 0.05
_CELL = 0.15  # noise widths


@dataclass(frozen=True, eq=False)
class Cloud:
    """Weighted predictions (n, m) that are dense enough to stand for a prior."""

    predictions: Array
    weights: Array


def affordable_jeffreys(model: Model, seed: int) -> JeffreysPrior:
    """`jeffreys_prior`, or where predictions are dear, importance sampling from the arcsine law."""
    if affordable(model, 4) > 1 or (model.space.dimension == 1 and model.outputs <= 10_000):
        return jeffreys_prior(model, seed=seed)
    from scipy.stats import qmc

    warnings = require_jeffreys(model)
    sequence = qmc.Sobol(model.space.dimension, rng=generator(seed, "jeffreys"))
    unit, log_weights, error = np.empty((0, model.space.dimension)), np.empty(0), np.inf
    while error > _VOLUME_ERROR and len(unit) < 2 * _DRAWS:
        added, log_added = arcsine(sequence.random(max(len(unit), 1024)).clip(1e-4, 1 - 1e-4))
        log_added += log_box_density(model, added)
        unit, log_weights = np.vstack([unit, added]), np.append(log_weights, log_added)
        weights = softmax(log_weights)
        error = float(standard_error(8 * weights.reshape(8, -1).sum(axis=1)))
    points = WeightedPoints(model.space.names, open_chart(model.space, unit)[0], weights)
    log_volume = float(logsumexp(log_weights) - np.log(len(unit)))
    return JeffreysPrior(points, log_volume, error, "sampled", warnings)


def information_of_points(
    model: Model, points: WeightedPoints, seed: int
) -> tuple[Estimate, Cloud]:
    cloud = Cloud(model.predict(points.points), points.weights)
    if len(points) == 1:
        return Estimate(0.0, 0.0, "exact"), cloud
    found = mutual_information(model.noise, cloud.predictions, cloud.weights, seed=seed)
    return Estimate(found.value, found.standard_error, found.method), cloud


def information_of_density(
    model: Model, jeffreys: JeffreysPrior | None, seed: int
) -> tuple[Estimate, Cloud | None]:
    """Under `jeffreys`, or else the given distributions.

    Points carry at most their own entropy. Where I nears that, the answer is a small-noise
    estimate, and there is no cloud.
    """
    space, rng = model.space, generator(seed, "information")
    count = _DRAWS if model.outputs <= 100 else affordable(model, _DRAWS)
    draws = (
        _given_draws(model, count, rng)
        if jeffreys is None
        else jeffreys.points.resample(count, rng)
    )
    rough = Estimate.missing("it is more than can be sampled, and a parameter is discrete")
    if not space.discrete.any():
        volume = None if jeffreys is None else jeffreys.log_normaliser
        rough = small_noise_information(model, draws[: affordable(model, 512)], volume)
        spread = 0 if jeffreys is None else jeffreys.standard_error
        rough = Estimate(rough.value, float(np.hypot(rough.error, spread)), rough.method)
    on_grid = jeffreys is not None and jeffreys.method == "quadrature"
    if jeffreys and on_grid and (model.outputs <= 3 or len(jeffreys.points) <= count):
        ceiling = entr(jeffreys.points.weights).sum() - _GRID_HEADROOM * space.dimension
        if rough.value < ceiling + 1:
            found, cloud = information_of_points(model, jeffreys.points, seed)
            if found.value < ceiling:
                return found, _merged(model, cloud)
    if rough.value - 2 * rough.error > np.log(count):
        return rough, None
    return _from_draws(model, draws, seed) or (rough, None)


def _given_draws(model: Model, count: int, rng: np.random.Generator) -> Array:
    from scipy.stats import qmc

    return model.space.from_unit(qmc.Sobol(model.space.dimension, rng=rng).random(count))


def _from_draws(model: Model, draws: Array, seed: int) -> tuple[Estimate, Cloud] | None:
    """I on all the draws. Its change from each half's value measures their scatter and bias."""
    scores = []
    for part in (draws, *np.array_split(draws, 2)):
        points, counts = np.unique(part, axis=0, return_counts=True)
        prior = WeightedPoints(model.space.names, points, counts / len(part))
        scores.append(information_of_points(model, prior, seed))
        whole_numbers = model.space.discrete.all() and counts.min() > 1
        if (
            part is draws
            and not whole_numbers
            and scores[0][0].value > entr(prior.weights).sum() - _HEADROOM
        ):
            return None
    whole, cloud = scores[0]
    change = max(abs(whole.value - half.value) for half, _ in scores[1:])
    estimate = Estimate(whole.value, float(np.hypot(whole.error, change)), "sampled")
    return estimate, _merged(model, cloud)


def _merged(model: Model, cloud: Cloud) -> Cloud:
    """Predictions in one small cell become their mean."""
    embedded = model.noise.embed(cloud.predictions)
    frame = principal_frame(some_rows(embedded), thinnest=_CELL / 2)
    cells = np.unique(np.round(frame(embedded) / _CELL).astype(int), axis=0, return_inverse=True)[1]
    weights = np.bincount(cells, cloud.weights)
    sums = np.column_stack([np.bincount(cells, cloud.weights * y) for y in cloud.predictions.T])
    kept = weights > 1e-300
    return Cloud(model.noise.clean(sums[kept] / weights[kept, None]), weights[kept])
