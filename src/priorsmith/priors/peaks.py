"""The search for the maxima of f_KL, on which the upper bound rests."""

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import Marginal
from priorsmith.models.model import Model
from priorsmith.priors.cover import Cover, mutated, scattered, thinned, tree_frame
from priorsmith.priors.expansion import Expansion, expand, joined

_FIRST_RADIUS = 0.7  # noise widths


def climb(
    model: Model, marginal: Marginal, starts: Array, steps: int, precision: float, cell: float = 0.1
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
    """The highest row in each cell, highest first. Faces differ, as they do beside a cusp."""
    order = np.argsort(-points.value, kind="stable")
    cells = np.floor(model.noise.embed(points.predictions[order]) / cell)
    faces = np.where(points.unit[order] % 1 == 0, points.unit[order], 2)
    keys = np.column_stack([cells, (faces[..., None] == (0, 1)).sum(axis=1)])
    hashes = keys @ np.sqrt(np.arange(keys.shape[1]) + np.pi)
    return order[np.sort(np.unique(hashes, return_index=True)[1])]


def wide_starts(model: Model, probes: Cover, atoms: Array, rng: np.random.Generator) -> Array:
    """Starts for a search that a bound can rest on: the probes, the atoms and their surroundings,
    and fresh points in case the probes missed a part of the predictions."""
    beside = mutated(model, atoms, 2, min(probes.radius, 0.5) + 1e-9, rng)
    return np.vstack([atoms, beside, probes.unit, scattered(200, atoms.shape[1], rng)])


def new_atoms(model: Model, peaks: Expansion, atoms: Array, reached: Array, scale: float) -> Array:
    """Rows of `peaks` worth adding: apart from each other, and no mere summit of a nearby atom.

    `atoms` are predictions (K, m), and `reached` is the f_KL that a peak beside each must pass.
    """
    if not len(peaks.value):
        return np.arange(0)
    embed = model.noise.embed
    points = embed(peaks.predictions)
    rows = thinned(tree_frame(model, peaks.predictions)(points), 2 * scale)
    distances = cdist(points[rows], embed(atoms))
    apart = distances.min(axis=1) > scale
    return rows[apart | (peaks.value[rows] > reached[distances.argmin(axis=1)])]
