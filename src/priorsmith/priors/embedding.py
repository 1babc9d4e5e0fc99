"""Coordinates of a model's forecasts in which the noise is about one unit wide everywhere.

Free noise numbers leave no exact ones. Predictions are then embedded under the numbers that resolve
them best, where most of an optimal prior lies, and each number adds an axis of its own.
"""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.priors.box import changes, forecast_box, scattered

_POINTS = 256
_MARKS = 129  # on the ruler of a noise number

_embeddings: WeakKeyDictionary[Model, Callable[[Array], Array]] = WeakKeyDictionary()


def embedded(model: Model, forecasts: Array) -> Array:
    """(..., m + k) -> (..., m + k), for k free numbers of the noise."""
    if not model.noise.parameters:
        return model.noise.embed(forecasts)
    if model not in _embeddings:
        _embeddings[model] = _with_rulers(model)
    return _embeddings[model](forecasts)


def _with_rulers(model: Model) -> Callable[[Array], Array]:
    rng, d, m = generator(0, "embedding"), model.space.dimension, model.outputs
    forecasts = forecast_box(model, np.vstack([scattered(_POINTS, d, rng), rng.random((16, d))]))
    low, high, some = forecasts.min(axis=0), forecasts.max(axis=0), forecasts[-16:].copy()
    columns = range(m, forecasts.shape[1])
    for column in columns:
        ends = low[column], high[column]
        some[:, column] = ends[np.argmax([_sharpness(model, some, column, end) for end in ends])]
    sharpest = model.noise.substituted(dict(zip(model.noise.parameters, some[0, m:], strict=True)))
    rulers = [_ruler(model, some[:8], column, low[column], high[column]) for column in columns]

    def embed(forecasts: Array) -> Array:
        marks = [np.interp(forecasts[..., m + i], *ruler) for i, ruler in enumerate(rulers)]
        return np.concatenate([sharpest.embed(forecasts[..., :m]), np.stack(marks, -1)], axis=-1)

    return embed


def _sharpness(model: Model, forecasts: Array, column: int, value: float) -> float:
    """How many noise widths a small change of the predictions is, with a noise number `value`."""
    base = forecasts.copy()
    base[:, column] = value
    moved = base + 1e-6 * (np.roll(base, 1, axis=0) - base)
    return float(np.abs(changes(model, base, moved[:, None])).sum())


def _ruler(model: Model, some: Array, column: int, low: float, high: float) -> tuple[Array, Array]:
    """Values of a noise number, and each one's distance from the lowest in noise widths."""
    values = np.linspace(low, high, _MARKS)
    if 0 <= low < high:
        values = np.union1d(values, np.geomspace(max(low, 1e-6 * high), high, _MARKS))
    pairs = np.tile(some[:, None, None], (1, len(values) - 1, 2, 1))
    pairs[..., column] = np.column_stack([values[:-1], values[1:]])
    pairs = pairs.reshape(-1, *pairs.shape[2:])
    ends = model.noise.embed_near(pairs.mean(axis=1), pairs)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).reshape(len(some), -1).mean(axis=0)
    return values, np.append(0, np.cumsum(lengths))
