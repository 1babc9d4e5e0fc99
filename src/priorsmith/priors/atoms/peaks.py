"""The search for the maxima of f_KL, on which the upper bound rests."""

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import DataMarginal
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import Cover, mutated, thinned, tree_frame
from priorsmith.priors.atoms.expansion import Expansion, expand, joined
from priorsmith.priors.box import forecast_box, scattered, snapped
from priorsmith.priors.embedding import embedded

_FIRST_RADIUS = 0.7  # noise widths
_SHEETS = 4  # parts of each parameter's range
_CHOICES = 20  # a fit starts from the best of this many points
_FINALISTS = 30
_LONG_CLIMB = 30
_MOST_GENERATIONS = 10


def climb(
    model: Model,
    marginal: DataMarginal,
    starts: Array,
    steps: int,
    precision: float,
    cell: float = 0.1,
) -> Expansion:
    """Climb f_KL from all `starts` (n, d) at once, until a step would gain under `precision`.

    Of climbers that meet in one `cell` of the predictions, only the highest goes on.
    Returns the ends, highest first.
    """
    here = expand(model, marginal, starts)
    radius = np.full(len(starts), _FIRST_RADIUS)
    ends = []
    for _ in range(steps):
        target, gain = here.ascent(radius)
        # A clipped step can promise nothing though a shorter one would gain.
        done = (np.abs(gain) < precision) | (radius < 1e-6)
        ends.append(here[done])
        here, target, gain, radius = here[~done], target[~done], gain[~done], radius[~done]
        if done.all():
            break
        there = expand(model, marginal, target)
        ratio = (there.value - here.value) / np.abs(gain)
        length = here.length(target - here.unit)
        radius = np.where(ratio > 0.25, np.minimum(2 * radius, 4), np.minimum(radius, length) / 3)
        best = np.arange(len(ratio)) + len(ratio) * (ratio > 0)
        here = joined([here, there])[best]
        leaders = _leaders(model, here, cell)
        here, radius = here[leaders], radius[leaders]
    peaks = joined([*ends, here])
    return peaks[_leaders(model, peaks, cell)]


def _leaders(model: Model, points: Expansion, cell: float) -> Array:
    """The highest row in each cell, highest first.

    Faces count as different cells, as do distant parameters with the same predictions.
    """
    order = np.argsort(-points.value, kind="stable")
    cells = np.floor(embedded(model, points.predictions[order]) / cell)
    faces = np.where(points.unit[order] % 1 == 0, points.unit[order], 2)
    sheets = np.floor(_SHEETS * points.unit[order]) * (points.unit.shape[1] <= 4)
    keys = np.column_stack([cells, sheets, (faces[..., None] == (0, 1)).sum(axis=1)])
    hashes = keys @ np.sqrt(np.arange(keys.shape[1]) + np.pi)
    return order[np.sort(np.unique(hashes, return_index=True)[1])]


def wide_search(
    model: Model,
    marginal: DataMarginal,
    probes: Cover,
    known: Array,
    precision: float,
    rng: np.random.Generator,
) -> Expansion:
    """The search that a bound rests on. Returns the peaks of f_KL, highest first.

    It climbs from every probe and `known` point, then from the surroundings of the highest peaks
    and from fresh points, until some such generations in a row find nothing higher.
    """
    d, scale = known.shape[1], min(probes.radius, 0.5)
    cell = scale / (2 if marginal.linearised else 10)
    starts = np.vstack([known, mutated(model, known, 2, scale, rng), probes.unit])
    peaks = climb(model, marginal, starts, _LONG_CLIMB, precision, cell)
    patience = quiet = 1 if d <= 3 else 3
    for _ in range(_MOST_GENERATIONS):
        parents = peaks.unit[apart(model, peaks.predictions, scale / 4)[: len(known) + 20]]
        children = mutated(model, parents, 1 if d <= 3 else 3, scale, rng)
        fresh = highest(model, marginal, _fresh_points(model, parents, rng), scale / 4)
        fresh = fresh[: 30 * min(d, 10)]
        found = climb(model, marginal, np.vstack([children, fresh]), _LONG_CLIMB, precision, cell)
        quiet = patience if found.value[0] > peaks.value[0] + 10 * precision else quiet - 1
        peaks = joined([peaks, found])
        peaks = peaks[_leaders(model, peaks, cell)]
        if not quiet:
            break
    top = climb(model, marginal, peaks.unit[:_FINALISTS], 2 * _LONG_CLIMB, precision / 10, cell)
    peaks = joined([peaks, top])
    return peaks[_leaders(model, peaks, cell)]


def _fresh_points(model: Model, peaks: Array, rng: np.random.Generator) -> Array:
    """Scattered points, and fits from some of them to data simulated at the peaks.

    Distant parameters can give the same predictions, and only some of them lead on to the true
    edge of the predictions. Fits from many starts find those, where climbs of f_KL would not.
    """
    noise, space, count = model.noise, model.space, 200 * min(model.space.dimension, 4)
    unit = scattered(5 * count, space.dimension, rng)
    data = noise.sample(forecast_box(model, peaks)[rng.integers(len(peaks), size=count)], rng)
    choices, predictions = (
        rng.integers(len(unit), size=(_CHOICES, count)),
        forecast_box(model, unit),
    )
    best = np.argmax([noise.log_likelihood(data, predictions[rows]) for rows in choices], axis=0)
    starts = space.from_box(unit[choices[best, np.arange(count)]])
    fits = local_fits(model, data, starts, tolerance=1e-3, iterations=10)[0]
    return np.vstack([unit, snapped(space.to_box(fits))])


def apart(model: Model, predictions: Array, radius: float) -> Array:
    """Rows, taken in order, that are `radius` noise widths from those taken before."""
    return thinned(tree_frame(model, predictions)(embedded(model, predictions)), radius)


def highest(model: Model, marginal: DataMarginal, unit: Array, radius: float) -> Array:
    """Points in falling order of f_KL, less those within `radius` of a higher one."""
    predictions = forecast_box(model, unit)
    order = np.argsort(-marginal.divergence(predictions), kind="stable")
    return unit[order[apart(model, predictions[order], radius)]]


def new_atoms(model: Model, peaks: Expansion, atoms: Array, reached: Array, scale: float) -> Array:
    """Rows of `peaks` worth adding: apart from each other, and no mere summit of a nearby atom.

    `atoms` are predictions (K, m), and `reached` is the f_KL that a peak beside each must pass.
    """
    if not len(peaks.value):
        return np.arange(0)
    rows = apart(model, peaks.predictions, 2 * scale)
    distances = cdist(embedded(model, peaks.predictions[rows]), embedded(model, atoms))
    alone = distances.min(axis=1) > scale
    return rows[alone | (peaks.value[rows] > reached[distances.argmin(axis=1)])]
