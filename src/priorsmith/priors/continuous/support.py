"""The set of predictions that a model can make, and the best fits of many data to it."""

from collections.abc import Iterator

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import squared_distances
from priorsmith.information.pooled_draws import log_mixture
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.priors.box import scattered
from priorsmith.priors.guide import guide

_TABLE = 500_000  # likelihoods held at a time


class Support:
    """All of `model`'s space, stood for by scattered `points`; or only the points `atoms`."""

    def __init__(self, model: Model, atoms: Array | None = None, *, seed: int = 0) -> None:
        self.model = model
        self.continuous = atoms is None
        if atoms is None:
            count = affordable(model, 1000)
            rng, space = generator(seed, "support"), model.space
            unit = np.unique(scattered(count, space.dimension, rng), axis=0)
            unit = np.vstack([unit, rng.random((count, space.dimension))])
            atoms = (
                space.from_box(unit) if space.bounded else space.from_unit(unit.clip(1e-3, 0.999))
            )
        self.points = atoms
        self.predictions = model.predict(atoms)

    def best_fits(self, data: Array, tolerance: float = 1e-6) -> tuple[Array, Array]:
        """(n, m) data -> their most likely points (n, d), and the log-likelihoods there."""
        tables = likelihood_tables(self.model.noise, data, self.predictions)
        nearest, values = map(
            np.concatenate, zip(*((t.argmax(0), t.max(0)) for t in tables), strict=True)
        )
        if not self.continuous:
            return self.points[nearest], values
        tolerance = max(tolerance, 1e-3 * self.model.costly)
        # A start exactly on a fold has no slope across it, so each moves a little to the inside.
        starts = self.points[nearest] + 1e-3 * (self.points[-1] - self.points[nearest])
        points, climbed = guided_fits(self.model, data, starts, tolerance, 30)
        better = climbed > values
        return np.where(better[:, None], points, self.points[nearest]), np.maximum(climbed, values)


def guided_fits(
    model: Model, data: Array, starts: Array, tolerance: float = 1e-7, iterations: int = 60
) -> tuple[Array, Array]:
    """`local_fits` on the model's guide. A guide's error costs a maximum only its square."""
    searched = guide(model)
    points, values = local_fits(searched, data, starts, tolerance=tolerance, iterations=iterations)
    return points, values if searched is model else model.log_likelihood(data, points)


def affordable(model: Model, count: int) -> int:
    """`count` points, or down to an eighth as many for a costly model or hundreds of outputs."""
    return count >> (3 if model.costly else int(np.clip(np.log2(model.outputs / 100), 0, 3)))


def some_rows(matrix: Array) -> Array:
    """Evenly spaced rows, few enough for a quick singular value decomposition."""
    return matrix[:: 1 + len(matrix) // max(200_000 // matrix.shape[1], 100)]


def likelihood_tables(noise: Noise, data: Array, predictions: Array) -> Iterator[Array]:
    """log p(x | y) for all K `predictions`, as (K, n) tables over consecutive blocks of `data`."""
    size = max(_TABLE // len(predictions), 64)
    # Not in `Gaussian` itself: its source names the folders of the simulation store.
    embedded = noise.embed(predictions) if noise.normal else None
    for block in (data[first : first + size] for first in range(0, len(data), size)):
        if embedded is None:
            yield noise.log_likelihood_table(block, predictions)
        else:
            squares = squared_distances(embedded, noise.embed(block))
            yield noise.log_likelihood(block, block) - squares / 2


def log_marginal(noise: Noise, data: Array, predictions: Array, weights: Array) -> Array:
    """log Σ w p(x | y) for each row of `data`."""
    return np.concatenate(
        [log_mixture(table, weights) for table in likelihood_tables(noise, data, predictions)]
    )
