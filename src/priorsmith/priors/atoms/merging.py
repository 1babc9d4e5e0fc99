"""Merging atoms that the data cannot tell apart."""

import numpy as np
from scipy.spatial import KDTree

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import Marginal
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import tree_frame
from priorsmith.priors.box import forecast_box


def close_pairs(model: Model, predictions: Array, radius: float) -> Array:
    """(p, 2) rows within `radius` noise widths, nearest first, with no row twice."""
    embedded = model.noise.embed(predictions)
    tree = KDTree(tree_frame(model, predictions)(embedded))
    pairs = tree.query_pairs(radius, output_type="ndarray")
    distances = np.linalg.norm(embedded[pairs[:, 0]] - embedded[pairs[:, 1]], axis=1)
    taken: set[int] = set()
    kept = []
    for row in np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]:
        if taken.isdisjoint(pairs[row]):
            taken.update(pairs[row])
            kept.append(row)
    return pairs[np.array(kept, dtype=int)]


def best_merges(
    model: Model, marginal: Marginal, unit: Array, weights: Array, pairs: Array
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
    embedded = model.noise.embed(predictions)
    mean = np.einsum("pk,pkm->pm", shares, embedded[:, :2])
    squares = ((embedded - mean[:, None]) ** 2).sum(axis=2)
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
