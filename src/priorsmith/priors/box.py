"""Points of the unit box, which stands for the parameters' bounds in every search."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.differences import shifted
from priorsmith.models.model import Model

_PROBE = 1e-6  # of the box, to learn how fast the predictions move


def forecast_box(model: Model, unit: Array) -> Array:
    """Forecasts (..., w) at points (..., d) of the unit box."""
    flat = unit.reshape(-1, unit.shape[-1])
    return model.forecast(model.space.from_box(flat)).reshape(*unit.shape[:-1], -1)


def speeds(model: Model, unit: Array, forecasts: Array) -> Array:
    """(n, d) noise widths that the `forecasts` at `unit` move, per unit of each coordinate."""
    moved = forecast_box(model, shifted(unit, np.where(unit < 0.5, _PROBE, -_PROBE)))
    return np.linalg.norm(changes(model, forecasts, moved, rough=True), axis=2) / _PROBE


def changes(model: Model, forecasts: Array, nearby: Array, rough: bool = False) -> Array:
    """(n, s, r) the steps from (n, w) `forecasts` to (n, s, w) nearby ones, in noise widths.

    `rough` ones size a search's steps, and spare a user's own family its sampled metric.
    """
    near = model.noise.embed_smoothly if rough else model.noise.embed_near
    return near(forecasts, nearby) - near(forecasts, forecasts[:, None])


def onto_bounds(model: Model, unit: Array, unseen: float) -> Array:
    """Coordinates go to a bound while the forecasts stay within `unseen` noise widths."""
    unit, reference = unit.copy(), forecast_box(model, unit)
    for i in range(unit.shape[1]):
        for bound in (1.0, 0.0):
            trial = unit.copy()
            trial[:, i] = bound
            moved = changes(model, reference, forecast_box(model, trial)[:, None])[:, 0]
            unit[np.linalg.norm(moved, axis=1) < unseen, i] = bound
    return unit


def snapped(unit: Array) -> Array:
    """Into the box, and onto a bound that only rounding keeps it from."""
    return np.where(unit < 1e-15, 0.0, np.where(unit > 1 - 1e-15, 1.0, unit))


def scattered(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Random points of the unit box that favour its faces, their surroundings and its diagonals."""
    shape = (count, dimension)
    unit = rng.random(shape)
    close = rng.random(shape) < rng.choice([0, 0, 0.5, 1], (count, 1))
    distance = 10 ** (-8 * rng.random(shape) ** 2)
    unit = np.where(close, np.where(unit < 0.5, distance, 1 - distance), unit)
    tied = rng.random(shape) < rng.choice([0, 0, 0.5, 1], (count, 1))
    unit = np.where(tied, unit[:, :1], unit)
    on_face = rng.random(shape) < 1.5 * rng.random((count, 1)) - 0.4
    return np.where(on_face, rng.random(shape) < rng.random((count, 1)), unit)


def arcsine(even: Array) -> tuple[Array, Array]:
    """Evenly spread points (n, d), crowded toward the bounds; and the log volume (n,) of each.

    That cancels the inverse square roots which counts bring to Fisher's metric at their bounds.
    """
    return np.sin(np.pi / 2 * even) ** 2, np.log(np.pi / 2 * np.sin(np.pi * even)).sum(axis=-1)


def midpoints(counts: Array | list[int]) -> Array:
    """(n, d) the centres of a grid that has `counts` (d,) cells along the axes."""
    return (np.indices(tuple(counts)).reshape(len(counts), -1).T + 0.5) / counts
