"""Points whose predictions cover all that a model can predict, found without a full grid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from priorsmith.core.arrays import Array
from priorsmith.information.geometry import Frame, principal_frame
from priorsmith.models.model import Model
from priorsmith.priors.box import forecast_box, scattered, speeds
from priorsmith.priors.embedding import embedded

_FIRST_DRAWS = 2000
_CHILDREN = 6
_MOST_GENERATIONS = 60
_TREE_AXES = 10
_TOLD_APART = 3.4  # noise widths


@dataclass(frozen=True, eq=False)
class Cover:
    """Points (n, d) of the unit box, whose predictions (n, m) are `radius` noise widths apart."""

    unit: Array
    predictions: Array
    radius: float


def mutated(
    model: Model, unit: Array, copies: int, reach: float, rng: np.random.Generator
) -> Array:
    """`copies` of each point, moved some `reach` noise widths, or with one coordinate reset."""
    d = unit.shape[1]
    scale = np.repeat(
        reach / (speeds(model, unit, forecast_box(model, unit)) + reach), copies, axis=0
    )
    children = np.repeat(unit, copies, axis=0)
    count, rows = len(children), np.arange(len(children))
    stays_on_face = (children % 1 == 0) & (rng.random((count, 1)) < 0.5)
    stride = 4 ** rng.random((count, 1)) / np.sqrt(d)
    children += np.where(stays_on_face, 0, scale * stride * rng.standard_normal(children.shape))
    values = np.column_stack(
        [
            children[rows, rng.integers(d, size=count)],
            np.zeros(count),
            np.ones(count),
            rng.random(count),
        ]
    )
    reset = rows[rng.random(count) < 0.3]
    children[reset, rng.integers(d, size=len(reset))] = values[
        reset, rng.integers(4, size=len(reset))
    ]
    return children.clip(0, 1)


def thinned(points: Array, radius: float) -> Array:
    """Rows of (n, k) points, taken in order, that are `radius` from all rows taken before."""
    tree = KDTree(points)
    crowded = np.zeros(len(points), dtype=bool)
    kept = []
    for row in range(len(points)):
        if not crowded[row]:
            kept.append(row)
            crowded[tree.query_ball_point(points[row], radius)] = True
    return np.array(kept, dtype=int)


def tree_frame(model: Model, predictions: Array) -> Frame:
    """Few enough axes for a k-d tree, which still keep nearly all distances."""
    return principal_frame(embedded(model, predictions), most=_TREE_AXES)


def rough_capacity(model: Model, predictions: Array) -> float:
    """The log of how many of them the data tell apart: for a cover, within some 0.4 nats."""
    points = tree_frame(model, predictions)(embedded(model, predictions))
    return float(np.log(len(thinned(points, _TOLD_APART))))


def cover(
    model: Model, radius: float, most: int, rng: np.random.Generator, ceiling: float = np.inf
) -> Cover:
    """Grow outward from scattered points until few new predictions turn up.

    The radius shrinks for a model that would get few points, and grows to stay within `most`.
    Growth ends early once the `rough_capacity` is past `ceiling`.
    """
    unit = scattered(_FIRST_DRAWS, model.space.dimension, rng)
    predictions = forecast_box(model, unit)
    frame = tree_frame(model, predictions)

    def place(unit: Array, predictions: Array) -> Array:
        return np.hstack([frame(embedded(model, predictions)), 1.01 * radius * _face_marks(unit)])

    points = frame(embedded(model, predictions))
    radius = min(radius, float(np.ptp(points[:, 0])) / 16 + 1e-9)
    order = np.concatenate([points.argmax(axis=0), points.argmin(axis=0), faces_first(unit)])
    kept = order[thinned(place(unit[order], predictions[order]), radius)]
    unit, predictions, parents = unit[kept], predictions[kept], unit[kept]
    for _ in range(_MOST_GENERATIONS):
        if np.log(len(unit)) > ceiling and rough_capacity(model, predictions) > ceiling:
            break
        children = mutated(model, parents[:most], _CHILDREN, radius, rng)
        children = children[faces_first(children)]
        found = forecast_box(model, children)
        points, tree = place(children, found), KDTree(place(unit, predictions))
        new = np.flatnonzero(tree.query(points, distance_upper_bound=2 * radius)[0] > radius)
        new = new[thinned(points[new], radius)]
        unit, predictions = np.vstack([unit, children[new]]), np.vstack([predictions, found[new]])
        parents = children[new]
        while len(unit) > most:
            radius *= 1.25
            kept = thinned(place(unit, predictions), radius)
            unit, predictions = unit[kept], predictions[kept]
        if len(new) <= len(unit) // 500:
            break
    return Cover(unit, predictions, radius)


def _face_marks(unit: Array) -> Array:
    """Whole numbers that differ between faces, which get probes of their own: beside a cusp, two
    faces lie closer than any radius. With many parameters, only a face's dimension counts."""
    if unit.shape[1] <= 3:
        return (unit == 1).astype(int) - (unit == 0)
    return (unit % 1 > 0).sum(axis=1, keepdims=True).clip(max=3)


def faces_first(unit: Array) -> Array:
    return np.argsort(-(unit % 1 == 0).sum(axis=1), kind="stable")
