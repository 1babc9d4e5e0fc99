"""The information score (Eq. S3) of a prior, and points that can stand for it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.information.continuous.mutual import density_information
from priorsmith.information.continuous.prior import ScoredPrior
from priorsmith.information.geometry import principal_frame
from priorsmith.information.mutual import mutual_information
from priorsmith.models.model import Model
from priorsmith.priors.continuous.jeffreys import VolumePrior
from priorsmith.priors.continuous.support import affordable, error_share, some_rows

_DRAWS = 4096
_HEADROOM = 2.5  # nats that I must stay below the entropy of draws: their bias is near e^-headroom
_GRID_HEADROOM = 1.2  # the same for each axis of a grid; its nodes are then 1.25 widths apart
_FEW_OUTPUTS = 3  # integrals over so few data are sums on a lattice
_CELL = 0.15  # noise widths


@dataclass(frozen=True, eq=False)
class Cloud:
    """Weighted forecasts (n, w) that are dense enough to stand for a prior."""

    predictions: Array
    weights: Array


def information_of_points(
    model: Model, points: WeightedPoints, seed: int
) -> tuple[Estimate, Cloud]:
    cloud = Cloud(model.forecast(points.points), points.weights)
    if len(points) == 1:
        return Estimate(0.0, 0.0, "exact"), cloud
    return mutual_information(model.noise, cloud.predictions, cloud.weights, seed=seed), cloud


def information_of_density(
    model: Model, jeffreys: VolumePrior | None, seed: int
) -> tuple[Estimate, Cloud | None]:
    """Under `jeffreys`, or else the given distributions.

    Points carry at most their own entropy. Where I nears that, there is no cloud.
    """
    space, rng = model.space, generator(seed, "information")
    count = _DRAWS if model.outputs <= 100 else affordable(model, _DRAWS)
    share = error_share(model)
    if jeffreys is None:
        found = density_information(model, seed=seed, share=share).estimate
        draws = space.from_scores(ScoredPrior(space).draw(count, rng))
    elif summed := _on_grid(model, jeffreys, count, seed):
        return summed
    else:
        found = density_information(
            jeffreys.box, jeffreys.scored(), seed=seed, share=share
        ).estimate
        draws = jeffreys.points.resample(count, rng)
    points, counts = np.unique(draws, axis=0, return_counts=True)
    whole_numbers = space.discrete.all() and counts.min() > 1
    if whole_numbers:
        prior = WeightedPoints(space.names, points, softmax(space.log_prior(points)))
        return information_of_points(model, prior, seed)
    if found.value > entr(counts / count).sum() - _HEADROOM:
        return found, None
    cloud = Cloud(model.forecast(points), counts / count)
    if jeffreys is None and model.outputs <= _FEW_OUTPUTS and model.noise.flat:
        found = min(found, _on_draws(model, draws, seed), key=lambda estimate: estimate.error)
    return found, _merged(model, cloud)


def _on_draws(model: Model, draws: Array, seed: int) -> Estimate:
    """A sum over all the draws. Its change from each half's value measures their scatter."""
    forecasts = model.forecast(draws)
    whole, *halves = (
        mutual_information(model.noise, part, np.full(len(part), 1 / len(part)), seed=seed)
        for part in (forecasts, *np.array_split(forecasts, 2))
    )
    change = max(abs(whole.value - half.value) for half in halves)
    return Estimate(
        whole.value, float(np.hypot(whole.error, max(change, 1 / len(draws)))), "sampled"
    )


def _on_grid(
    model: Model, jeffreys: VolumePrior, count: int, seed: int
) -> tuple[Estimate, Cloud] | None:
    """A sum over the prior's nodes, if it has them and they are closer than the noise is wide."""
    points, volume, d = jeffreys.points, jeffreys.log_normaliser, model.space.dimension
    small = model.outputs <= _FEW_OUTPUTS or len(points) <= count
    if volume.method != "quadrature" or not (small and model.noise.flat):
        return None
    ceiling = entr(points.weights).sum() - _GRID_HEADROOM * d
    if volume.value - d / 2 * np.log(2 * np.pi * np.e) > ceiling + 1:
        return None
    found, cloud = information_of_points(model, points, seed)
    error = float(np.hypot(found.error, volume.error))
    return (replace(found, error=error), _merged(model, cloud)) if found.value < ceiling else None


def _merged(model: Model, cloud: Cloud) -> Cloud:
    """Predictions in one small cell become their mean."""
    embedded = model.noise.embed(cloud.predictions)
    frame = principal_frame(some_rows(embedded), thinnest=_CELL / 2)
    cells = np.unique(np.round(frame(embedded) / _CELL).astype(int), axis=0, return_inverse=True)[
        1
    ].ravel()
    weights = np.bincount(cells, cloud.weights)
    sums = np.column_stack([np.bincount(cells, cloud.weights * y) for y in cloud.predictions.T])
    kept = weights > 1e-300
    return Cloud(model.noise.clean(sums[kept] / weights[kept, None]), weights[kept])
