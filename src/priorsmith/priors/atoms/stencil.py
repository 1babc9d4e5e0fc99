"""Finite differences of a model on its unit box, with steps sized in noise widths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.model import Model
from priorsmith.priors.box import predict_box

_PROBE = 1e-6  # of the box, to learn how fast the predictions move
_WIDEST = 2e-4  # of the box
_STEP = 2e-3  # noise widths


def shifted(unit: Array, offsets: Array) -> Array:
    """(n, d) points, each moved along one axis at a time by `offsets` (n, d) -> (n, d, d)."""
    return unit[:, None, :] + offsets[:, :, None] * np.eye(unit.shape[1])


def speeds(model: Model, unit: Array, predictions: Array) -> Array:
    """(n, d) noise widths that the predictions move, per unit of each coordinate."""
    moved = predict_box(model, shifted(unit, np.where(unit < 0.5, _PROBE, -_PROBE)))
    change = model.noise.embed(moved) - model.noise.embed(predictions)[:, None]
    return np.linalg.norm(change, axis=2) / _PROBE


@dataclass(frozen=True, eq=False)
class Stencil:
    """Two more points along each axis: on either side, or both inward near a bound."""

    first: Array  # (n, d) offsets
    second: Array
    predictions: Array  # (n, m)
    nearby: Array  # (n, 2d, m), at the first offsets and then at the second

    @classmethod
    def at(cls, model: Model, unit: Array) -> "Stencil":
        predictions = predict_box(model, unit)
        step = (_STEP / (speeds(model, unit, predictions) + _STEP / _WIDEST)).clip(min=1e-12)
        first = (unit + np.where(unit < 0.5, step, -step)) - unit
        second = (unit + np.where(np.minimum(unit, 1 - unit) >= step, -first, 2 * first)) - unit
        points = np.concatenate([shifted(unit, first), shifted(unit, second)], axis=1)
        return cls(first, second, predictions, predict_box(model, points))

    def slope(self, changes: Array) -> Array:
        """First derivatives (n, d, ...) from the changes (n, 2d, ...) at the nearby points."""
        a, b, at_a, at_b = self._parts(changes)
        return (b / a * at_a - a / b * at_b) / (b - a)

    def bend(self, changes: Array) -> Array:
        """Second derivatives along each axis."""
        a, b, at_a, at_b = self._parts(changes)
        return 2 * (at_a / a - at_b / b) / (a - b)

    @cached_property
    def jacobian(self) -> Array:
        """(n, d, m) derivatives of the predictions."""
        return self.slope(self.nearby - self.predictions[:, None])

    def _parts(self, changes: Array) -> tuple[Array, Array, Array, Array]:
        d = self.first.shape[1]
        shape = self.first.shape + (1,) * (changes.ndim - 2)
        return self.first.reshape(shape), self.second.reshape(shape), changes[:, :d], changes[:, d:]
