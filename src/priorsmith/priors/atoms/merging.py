"""Merging atoms that the data cannot tell apart."""

import numpy as np
from scipy.spatial import KDTree

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import DataMarginal
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import tree_frame
from priorsmith.priors.box import changes, forecast_box
from priorsmith.priors.embedding import embedded


def close_pairs(model: Model, predictions: Array, radius: float) -> Array:
    """(p, 2) rows within `radius` noise widths, nearest first, with no row twice."""
    tree = KDTree(tree_frame(model, predictions)(embedded(model, predictions)))
    pairs = tree.query_pairs(radius, output_type="ndarray")
    if model.noise.parameters and tree.n > 1:  # where it is wide, they are nearer than they look
        nearest = tree.query(tree.data, k=2)[1]
        pairs = np.vstack([pairs, nearest[nearest[:, 0] != nearest[:, 1]]])
    if not len(pairs):
        return pairs
    steps = changes(model, predictions[pairs[:, 0]], predictions[pairs[:, 1:]])
    distances = np.linalg.norm(steps[:, 0], axis=1)
    taken: set[int] = set()
    kept = []
    for row in np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]:
        if taken.isdisjoint(pairs[row]):
            taken.update(pairs[row])
            kept.append(row)
    return pairs[np.array(kept, dtype=int)]


def best_merges(
    model: Model, marginal: DataMarginal, unit: Array, weights: Array, pairs: Array
) -> tuple[Array, Array]:
    """Where each pair would best merge (p, d), and about how much I would rise (p,).

    The choices are either atom, as the two may be far apart in θ, and their centre of weight.
    """
    total = weights[pairs].sum(axis=1)
    shares = weights[pairs] / total[:, None]
    centre = unit[pairs[:, 0]] + shares[:, 1:] * (unit[pairs[:, 1]] - unit[pairs[:, 0]])
    choices = np.concatenate([unit[pairs], centre[:, None]], axis=1)
    predictions = forecast_box(model, choices)
    values = marginal.divergence(predictions.reshape(3 * len(pairs), -1)).reshape(-1, 3)
    places = model.noise.embed_near(predictions[:, 0], predictions)
    mean = np.einsum("pk,pkm->pm", shares, places[:, :2])
    squares = ((places - mean[:, None]) ** 2).sum(axis=2)
    spread = (shares * squares[:, :2]).sum(axis=1, keepdims=True)
    # The first-order gain in f_KL, less the χ² of the change in p(x).
    gains = (
        values - (shares * values[:, :2]).sum(axis=1, keepdims=True) - squares / 2 - spread**2 / 4
    )
    best = gains.argmax(axis=1)
    rows = np.arange(len(pairs))
    return choices[rows, best], total * gains[rows, best]


def merged(unit: Array, weights: Array, pairs: Array, places: Array) -> tuple[Array, Array]:
    kept = np.setdiff1d(np.arange(len(weights)), pairs)
    return np.vstack([unit[kept], places]), np.append(weights[kept], weights[pairs].sum(axis=1))
