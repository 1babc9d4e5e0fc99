"""Which candidate each criterion prefers, over a line or a plane of possible data (Fig. S1)."""

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import principal_frame
from priorsmith.models.counts import Counts
from priorsmith.models.model import Model
from priorsmith.priors.support import Support, affordable, log_marginal
from priorsmith.selection.assess import Assessed, Assessment, Candidates
from priorsmith.selection.preferences import Layer, Maps
from priorsmith.selection.table import bic, simplicity

_WORK = 300_000  # pixels × outputs × parameters, for one candidate's fits
_SIDES = (15, 241)
_LINE = 801
_MARGIN = 2.5  # noise widths around the predictions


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
    observed = None if observation is None else model.checked_observation(observation)
    entries = assessment.entries
    supports = [_support(entry, entry.restricted(model, candidates)[1], seed) for entry in entries]
    means = [support.model.noise.mean(support.predictions) for support in supports]
    plane = _Plane(model, means, observed, max([1, *(entry.dimension for entry in entries)]))
    bic_m = bic_m or model.outputs
    layers = []
    with progress("maps", len(entries), "candidate") as bar:
        for entry, support, mean in zip(entries, supports, means, strict=True):
            layers.append(_layer(entry, support, plane, plane.place(mean), bic_m))
            bar.update()
    place = None if observed is None else plane.place(observed)
    return Maps(plane.axes, model.outputs > 2, tuple(layers), place, bic_m)


def _support(entry: Assessed, model: Model, seed: int) -> Support:
    if entry.atoms is not None:
        return Support(model, entry.atoms.points)
    if model.space.discrete.any():  # no climb is possible, so draws stand for the space
        return Support(model, model.space.sample(affordable(model, 4096), generator(seed, "map")))
    return Support(model, seed=seed)


class _Plane:
    """A regular grid of `data`: all of the data space, or a slice through the observation."""

    def __init__(self, model: Model, means: list[Array], observed: Array | None, cost: int) -> None:
        noise, outputs = model.noise, model.outputs
        width = _noise_width(model)
        self._origin, self._to_map, to_data = np.zeros(outputs), np.eye(outputs), np.eye(outputs)
        margin = _MARGIN * width
        if outputs > 2:
            picks = np.arange(600 // len(means))
            pooled = np.vstack([mean[picks * len(mean) // len(picks)] for mean in means])
            axes = principal_frame(pooled / width, most=2).axes
            self._origin = pooled.mean(axis=0) if observed is None else observed
            self._to_map, to_data, margin = (
                axes / width[:, None],
                axes.T * width,
                np.full(2, _MARGIN),
            )
        places = self.place(np.vstack(means if observed is None else [*means, observed]))
        side = int(np.clip(np.sqrt(_WORK / (outputs * cost)), *_SIDES)) if outputs > 1 else _LINE
        self.axes = tuple(np.linspace(places.min(0) - margin, places.max(0) + margin, side).T)
        if isinstance(noise, Counts) and outputs <= 2:
            self.axes = tuple(np.unique(axis.round().clip(0, noise.most)) for axis in self.axes)
        self.shape = tuple(map(len, self.axes))
        grid = np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1)
        self.data = self._origin + grid.reshape(-1, len(self.axes)) @ to_data
        if isinstance(noise, Counts):
            self.data = self.data.clip(0, noise.most)

    def place(self, data: Array) -> Array:
        return (data - self._origin) @ self._to_map


def _noise_width(model: Model) -> Array:
    """(m,) each output's standard deviation, over the model's range."""
    rng = generator(0, "width")
    predictions = model.predict(model.space.sample(affordable(model, 2048), rng))
    width = (model.noise.sample(predictions, rng) - model.noise.mean(predictions)).std(axis=0)
    return np.where(width > 0, width, 1)


def _layer(entry: Assessed, support: Support, plane: _Plane, places: Array, bic_m: float) -> Layer:
    noise = support.model.noise
    points, best = support.best_fits(plane.data)
    scores = {"bic": bic(best, entry.dimension, bic_m)}
    if entry.log_nml_normalizer.exists:
        scores["log_nml"] = best - entry.log_nml_normalizer.value
    if entry.cloud is not None:
        cloud = entry.cloud
        scores["log_evidence"] = log_marginal(noise, plane.data, cloud.predictions, cloud.weights)
    elif entry.information.exists:  # Laplace's method, with the prior's mean Occam factor
        scores["log_evidence"] = best - entry.information.value - entry.dimension / 2
    distance = np.linalg.norm(noise.residuals(plane.data, support.model.predict(points)), axis=1)
    return Layer(
        entry.name,
        entry.dimension,
        simplicity(entry.log_nml_normalizer),
        {column: values.reshape(plane.shape) for column, values in scores.items()},
        entry.cloud is None and entry.information.exists,
        distance.reshape(plane.shape),
        places,
        None if entry.atoms is None else entry.atoms.weights,
    )
