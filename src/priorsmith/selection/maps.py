"""Which candidate each criterion prefers, over a line or a plane of possible data (Fig. S1)."""

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import best_fit
from priorsmith.priors.continuous.support import Support, affordable, emulated_fits, log_marginal
from priorsmith.selection.assess import Assessed, Assessment, Candidates, without_gaps
from priorsmith.selection.criteria import bic
from priorsmith.selection.plane import Plane
from priorsmith.selection.preferences import Layer, Maps
from priorsmith.selection.table import simplicity

_REFITS = 3


def preference_maps(
    assessment: Assessment,
    model: Model,
    candidates: Candidates | None = None,
    observation: ArrayLike | None = None,
    *,
    bic_m: float | None = None,
    seed: int = 0,
) -> Maps:
    """The evidence, NML and BIC of each assessed candidate, for data all around the predictions."""
    observed = None if observation is None else model.observed(observation)[1]
    model, candidates = without_gaps(model, candidates, observation)
    entries = assessment.entries
    if any(entry.restricted(model, candidates)[0].space.populations for entry in entries):
        raise InputError("a population has no maps: each pixel would need a fit of its own")
    supports = [_support(entry, entry.restricted(model, candidates)[1], seed) for entry in entries]
    means = [support.model.noise.mean(support.predictions) for support in supports]
    costs = [max(e.dimension, len(e.cloud.weights) // 1000 if e.cloud else 0, 1) for e in entries]
    plane = Plane(model, means, observed, max(costs))
    bic_m = bic_m or model.outputs
    layers = []
    with progress("maps", len(entries), "candidate") as bar:
        for entry, support in zip(entries, supports, strict=True):
            fits = _best_fits(entry, support, plane, observed, seed)
            layers.append(_layer(entry, support, plane, fits, bic_m))
            bar.update()
    place = None if observed is None else plane.place(observed)
    return Maps(plane.axes, model.outputs > 2, tuple(layers), place, bic_m)


def _support(entry: Assessed, model: Model, seed: int) -> Support:
    if entry.atoms is not None:
        return Support(model, entry.atoms.points)
    if model.space.discrete.any():  # no climb is possible, so draws stand for the space
        return Support(model, model.space.sample(affordable(model, 4096), generator(seed, "map")))
    return Support(model, seed=seed)


def _best_fits(
    entry: Assessed, support: Support, plane: Plane, observed: Array | None, seed: int
) -> tuple[Array, Array]:
    """Each pixel's best fit. Where the noise is small, one climb may end on a false peak."""
    model = support.model
    if plane.close_up and support.continuous and observed is not None:
        start = best_fit(model, observed, seed=seed).point
        return emulated_fits(model, plane.data, np.tile(start, (len(plane.data), 1)))
    points, best = support.best_fits(plane.data)
    rng, pixels = generator(seed, "refit"), np.arange(len(best)).reshape(plane.shape)
    for _ in range(_REFITS if support.continuous and not (entry.cloud or model.costly) else 0):
        shifts = rng.choice([-3, -2, -1, 1, 2, 3], pixels.ndim)
        neighbours = np.roll(pixels, shifts, range(pixels.ndim)).ravel()
        moved, values = emulated_fits(model, plane.data, points[neighbours], tolerance=1e-4)
        better = values > best
        points[better], best[better] = moved[better], values[better]
    return points, best


def _layer(
    entry: Assessed, support: Support, plane: Plane, fits: tuple[Array, Array], bic_m: float
) -> Layer:
    noise, best, fitted = support.model.noise, fits[1], support.model.forecast(fits[0])
    shown = fitted if plane.close_up and support.continuous else support.predictions
    scores = {"bic": bic(best, entry.dimension, bic_m)}
    if entry.log_nml_normalizer.exists:
        scores["log_nml"] = best - entry.log_nml_normalizer.value
    if entry.cloud is not None:
        cloud = entry.cloud
        scores["log_evidence"] = log_marginal(noise, plane.data, cloud.predictions, cloud.weights)
    elif entry.information.exists:  # Laplace's method, with the prior's mean Occam factor
        scores["log_evidence"] = best - entry.information.value - entry.dimension / 2
    distance = np.linalg.norm(noise.residuals(plane.data, fitted), axis=1)
    return Layer(
        entry.name,
        entry.dimension,
        simplicity(entry.log_nml_normalizer),
        {column: values.reshape(plane.shape) for column, values in scores.items()},
        entry.cloud is None and entry.information.exists,
        distance.reshape(plane.shape),
        plane.place(noise.mean(shown)),
        None if entry.atoms is None else entry.atoms.weights,
    )
