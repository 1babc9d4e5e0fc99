"""What the continuous families share: g(x) = g(y) + width(y) × z, perhaps cut off below a limit."""

import itertools
import math
from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from priorsmith.core.arrays import Array
from priorsmith.models.noise.base import Noise, check_lengths, numbers

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_STEP = 1e-5
_CUTS = 1001


class StandardNormal:
    """The law of z. It is symmetric, and `shape` is any further number that it has."""

    reach = 8.0  # beyond this, z adds nothing to Fisher's metric
    shape: Array | None = None
    location_information: Any = 1.0

    def log_density(self, z: Array) -> Array:
        return -0.5 * (z * z + np.log(2 * np.pi))

    def log_below(self, z: Array) -> Array:
        return log_ndtr(z)

    def deviance(self, z: Array) -> Array:
        """Signed roots of twice the log density that is lost against z = 0."""
        return z

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.standard_normal(shape)

    def from_normals(self, normals: Array) -> Array:
        return normals

    def stretched(self, factor: float) -> "StandardNormal":
        """With `shape` multiplied by `factor`."""
        return self


class Continuous(Noise):
    """Independent outputs. A datum at or below `detection_limit` says only that it was so."""

    law = StandardNormal()

    def __init__(self, detection_limit: ArrayLike | None) -> None:
        self.limit = (
            None if detection_limit is None else numbers(detection_limit, "detection_limit")
        )
        self.flat = self.limit is None

    @abstractmethod
    def width(self, predictions: Array) -> Array:
        """The scale of the noise in g(x), broadcastable against `predictions`."""

    def transform(self, values: Array) -> Array:
        """g."""
        return values

    def untransform(self, values: Array) -> Array:
        return values

    def log_slope(self, data: Array) -> Array | float:
        """log g'(x)."""
        return 0.0

    def stabilised(self, predictions: Array) -> Array:
        """`embed`, were there no detection limit."""
        root = np.sqrt(self.law.location_information)
        return self.transform(predictions) * (root / self.width(predictions))

    def check_outputs(self, outputs: int) -> None:
        check_lengths(outputs, detection_limit=self.limit)

    def recorded(self, data: Array) -> Array:
        return data if self.limit is None else np.maximum(data, self.limit)

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return self._at(predictions, self.law.sample(predictions.shape, rng))

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        return self._at(prediction, self.law.from_normals(normals))

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        recorded, width = self.recorded(data), self.width(predictions)
        z = (self.transform(recorded) - self.transform(predictions)) / width
        terms = self.law.log_density(z) + (self.log_slope(recorded) - np.log(width))
        if self.limit is not None:
            below = self.law.log_below(self._standardised(self.limit, predictions))
            terms = np.where(data <= self.limit, below, terms)
        return terms.sum(axis=-1)

    def residuals(self, data: Array, predictions: Array) -> Array:
        z = self._standardised(self.recorded(data), predictions)
        if self.limit is None:
            return self.law.deviance(z)
        below = -np.sqrt(-2 * self.law.log_below(z))
        return np.where(data <= self.limit, below, self.law.deviance(z))

    def embed(self, predictions: Array) -> Array:
        if self.limit is None:
            return self.stabilised(predictions)
        # The slope of this curve is within 0.02 of Fisher's for a censored normal.
        above = self.stabilised(predictions) - self.stabilised(self.limit)
        return np.logaddexp(0, 1.4 * (above + 1.6)) / 1.4

    def embed_beside(self, predictions: Array, other: Any, nearby: Array) -> Array:
        if other is self and self.flat:
            return self.embed(nearby)
        width = self.width(predictions)
        shifts = (self.transform(nearby) - self.transform(predictions)) / width
        changes = [shifts, np.log(other.width(nearby) / width)]
        if self.law.shape is not None:
            changes.append(np.log(other.law.shape / self.law.shape))
        cut = None if self.limit is None else self._standardised(self.limit, predictions)
        plain = cut is None and self.law.shape is None
        factor, count = _uncut(self.law) if plain else _fisher_factor(self.law, cut), len(changes)
        parts = [sum(factor[..., i, j] * changes[i] for i in range(j, count)) for j in range(count)]
        return np.concatenate(np.broadcast_arrays(shifts, *parts)[1:], axis=-1)

    def _standardised(self, data: Array, predictions: Array) -> Array:
        return (self.transform(data) - self.transform(predictions)) / self.width(predictions)

    def _at(self, predictions: Array, z: Array) -> Array:
        values = self.transform(predictions) + z * self.width(predictions)
        return self.recorded(self.untransform(values))


@lru_cache(maxsize=4)
def _uncut(law: StandardNormal) -> Array:
    return _fisher_factor(law, None)


@lru_cache(maxsize=4)
def _tabulated(law: StandardNormal) -> Array:
    top = np.arcsinh(law.reach)
    return _fisher_factor(law, np.sinh(np.linspace(-top, top, _CUTS)))


def _fisher_factor(law: StandardNormal, cut: Array | None) -> Array:
    """The Cholesky factor (..., c, c) of Fisher's metric in location, log width and log shape."""
    top = np.arcsinh(law.reach)
    start = np.asarray(-top) if cut is None else np.arcsinh(cut).clip(-top, top)
    if start.size > _CUTS and (law.shape is None or law.shape.size == 1):  # one curve serves all
        table = _tabulated(law).reshape(_CUTS, -1)
        rows, rest = np.divmod((start + top) / (2 * top) * (_CUTS - 1 - 1e-9), 1)
        before, after = table[rows.astype(int)], table[rows.astype(int) + 1]
        size = math.isqrt(table.shape[1])
        return (before + rest[..., None] * (after - before)).reshape(*start.shape, size, size)
    wider, narrower = law.stretched(np.exp(_STEP)), law.stretched(np.exp(-_STEP))

    def products(name: str, z: Array) -> Array:
        """The outer product of the scores of the method `name`, times its own value."""
        log_value = getattr(law, name)
        slope = (log_value(z - _STEP) - log_value(z + _STEP)) / (2 * _STEP)
        scores = [slope, slope * z - (name == "log_density")]
        if law.shape is not None:
            scores.append((getattr(wider, name)(z) - getattr(narrower, name)(z)) / (2 * _STEP))
        rows = np.stack(np.broadcast_arrays(*scores), axis=-1) * np.exp(log_value(z) / 2)[..., None]
        return rows[..., :, None] * rows[..., None, :]

    total = 0 if cut is None else products("log_below", np.sinh(start))
    # The nodes go first, in as many groups as keep the arrays small.
    shape = np.broadcast_shapes(start.shape, () if law.shape is None else law.shape.shape)
    groups = np.array_split(np.arange(len(_NODES)), min(1 + math.prod(shape) // 4000, len(_NODES)))
    middle = np.maximum(start, 0)  # a law may have a kink at zero
    for (first, last), group in itertools.product([(start, middle), (middle, top)], groups):
        nodes, weights = (part[group].reshape(-1, *[1] * len(shape)) for part in (_NODES, _WEIGHTS))
        place = first + (last - first) * (nodes + 1) / 2
        spacing = weights * (last - first) / 2 * np.cosh(place)
        total += (products("log_density", np.sinh(place)) * spacing[..., None, None]).sum(axis=0)
    identity = np.eye(np.shape(total)[-1])  # far below the limit, one direction alone is left
    return np.linalg.cholesky(total * (1 + 1e-10 * identity) + 1e-200 * identity)
