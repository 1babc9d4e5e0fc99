"""The set of predictions that a model can make, and the best fits of many data to it."""

from collections.abc import Iterator

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import emulated, searchable
from priorsmith.information.geometry import squared_distances
from priorsmith.information.pooled_draws import log_mixture
from priorsmith.models.blocks import Blocks
from priorsmith.models.chart import Charted, uncharted
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.varying import Varying
from priorsmith.priors.box import scattered

_COSTLY, _SAMPLED_METRIC = 100, 16
_TABLE = 500_000  # likelihoods held at a time


class Support:
    """All of `model`'s space, stood for by scattered `points`; or only the points `atoms`."""

    def __init__(self, model: Model, atoms: Array | None = None, *, seed: int = 0) -> None:
        self.model = model
        self.continuous = atoms is None
        if atoms is None:
            self._box = searchable(model) if model.space.bounded else model
            self._inside = _scatter(self._box, affordable(model, 1000), generator(seed, "support"))
            atoms = uncharted(self._box, self._inside)
        self.points = atoms
        self.predictions = model.forecast(atoms)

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
        starts = self._inside[nearest] + 1e-3 * (self._inside[-1] - self._inside[nearest])
        points, climbed = emulated_fits(self._box, data, starts, tolerance, 30)
        better = (climbed > values)[:, None]
        points = np.where(better, uncharted(self._box, points), self.points[nearest])
        return points, np.maximum(climbed, values)


def _scatter(model: Model, count: int, rng: np.random.Generator) -> Array:
    """About twice `count` points: on and near the faces, at a chart's landmarks, and all over."""
    space = model.space
    unit = np.unique(scattered(count, space.dimension, rng), axis=0)
    marks = model.chart.to_unit(model.chart.landmarks) if isinstance(model, Charted) else unit[:0]
    unit = np.vstack(
        [unit, rng.permutation(marks)[: count // 4], rng.random((count, unit.shape[1]))]
    )
    if space.bounded:
        return space.from_box(unit)
    theta = space.from_unit(unit.clip(1e-3, 0.999))
    return theta[space.allowed(theta)]


def emulated_fits(
    model: Model, data: Array, starts: Array, tolerance: float = 1e-7, iterations: int = 60
) -> tuple[Array, Array]:
    """`local_fits` on the model's emulator. An emulator's error costs a maximum only its square."""
    searched = emulated(model)
    points, values = local_fits(searched, data, starts, tolerance=tolerance, iterations=iterations)
    return points, values if searched is model else model.log_likelihood(data, points)


def slowness(model: Model) -> float:
    """What a prediction and its metric cost, against those of a quick formula."""
    return max(model.slowness, _COSTLY * model.costly, _SAMPLED_METRIC * _samples(model.noise))


def affordable(model: Model, count: int) -> int:
    """`count` points, or down to an eighth as many for a slow model or hundreds of outputs."""
    return count >> int(np.clip(np.log2(max(model.outputs / 100, slowness(model) / 2)), 0, 3))


def _samples(noise: Noise) -> bool:
    """Whether Fisher's metric takes draws, as that of a user's family does for its free numbers."""
    if isinstance(noise, Blocks):
        return any(_samples(block) for block, _ in noise.blocks)
    return isinstance(noise, Varying) and noise.family.embed_beside is Noise.embed_beside


def error_share(model: Model) -> float:
    """An error that is small enough, as a share of a large score, where draws are dear."""
    return 0.0 if model.noise.normal and affordable(model, 2) == 2 else 0.005


def some_rows(matrix: Array) -> Array:
    """Evenly spaced rows, few enough for a quick singular value decomposition."""
    return matrix[:: 1 + len(matrix) // max(200_000 // matrix.shape[1], 100)]


def likelihood_tables(noise: Noise, data: Array, predictions: Array) -> Iterator[Array]:
    """log p(x | y) for all K `predictions`, as (K, n) tables over consecutive blocks of `data`."""
    size = max(_TABLE // len(predictions), 64)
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
