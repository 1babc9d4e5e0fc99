"""A posterior's predictions laid against the data's own times or doses, group by group."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.models.groups import level_names
from priorsmith.models.model import Model
from priorsmith.posterior.predictions import quantiles_of, thinned
from priorsmith.settings.report import BandsSettings

MOST_PANELS = 30
_CURVE_POINTS = 60
_DRAWS, _COSTLY_DRAWS = 1000, 200


@dataclass(frozen=True, eq=False)
class Axis:
    """Where each datum stands, and its panel. `argument` is the name of `x`, if it is one."""

    x: Array
    panels: Array
    x_label: str
    y_label: str
    argument: str | None = None


@dataclass(frozen=True, eq=False)
class Curve:
    """`quantiles` (5, k) of the mean of the data at `x` (k,), in the `panels` (k,)."""

    x: Array
    panels: Array
    quantiles: Array


@dataclass(frozen=True, eq=False)
class Bands:
    """`replicates` (5, m) are quantiles of new data. A simulator has no `curve` without noise.

    `data` are (m,), or (K, m) for repeats.
    """

    axis: Axis
    data: Array
    replicates: Array
    curve: Curve | None


def axis_of(columns: dict[str, Array], count: int, settings: BandsSettings) -> Axis:
    """For `count` data. `columns` are the arguments that have an entry for each."""

    def column(given: Any) -> Array:
        if isinstance(given, str) and given not in columns:
            raise InputError(unknown_name("argument with an entry for each datum:", given, columns))
        values = np.ravel(columns[given] if isinstance(given, str) else given)
        if len(values) != count:
            raise InputError(f"it has {len(values)} entries, but there are {count} data")
        return values

    with under("plot.by"):
        texts = [values for values in columns.values() if values.dtype.kind == "U"]
        labels = [column(settings.by)] if settings.by is not None else texts
        if settings.by is None:
            labels = [columns["group"]] if "group" in columns else labels
            labels = [values for values in labels if 2 * len(set(values)) <= count]
    panels = np.array(
        [*map(", ".join, zip(*map(level_names, labels), strict=True))] or [""] * count
    )
    given = settings.x if settings.x is not None else _first_varying(columns, panels)
    with under("plot.x"):
        x = np.arange(1.0, count + 1) if given is None else column(given)
        x = finite_array(np.where(x == np.inf, 0, x) if x.dtype.kind == "f" else x, "it")
    argument = given if isinstance(given, str) else None
    x_label = settings.x_label or argument or ("datum" if given is None else "x")
    return Axis(x, panels, x_label, settings.y_label or "data", argument)


def model_bands(
    model: Model, posterior: WeightedPoints, data: Array, axis: Axis, seed: int = 0
) -> Bands:
    points = thinned(model, posterior, _COSTLY_DRAWS if model.costly else _DRAWS, seed)
    forecasts = model.forecast(points.points)
    means, rng = model.noise.mean(forecasts), generator(seed, "bands")
    repeated = WeightedPoints((), forecasts, points.weights).resample(_DRAWS, rng)
    replicates = quantiles_of(model.noise.sample(repeated, rng), np.ones(_DRAWS))
    curve = Curve(axis.x, axis.panels, quantiles_of(means, points.weights))
    if axis.argument and np.array_equal(means, forecasts[:, : len(axis.x)]):
        with suppress(InputError):  # a function need not take other values than the data's
            curve = _between_the_data(model, points, means, axis) or curve
    return Bands(axis, data, replicates, curve)


def simulated_bands(simulations: Array, data: Array, axis: Axis) -> Bands:
    return Bands(axis, data, quantiles_of(simulations, np.ones(len(simulations))), None)


def _first_varying(columns: dict[str, Array], panels: Array) -> str | None:
    """The numeric column with the most distinct values within the panels."""
    counts = {
        name: len(set(zip(panels.tolist(), values.tolist(), strict=True)))
        for name, values in columns.items()
        if values.dtype.kind in "iuf"
    }
    best = max(counts, key=lambda name: counts[name], default=None)
    return best if best and counts[best] > len(set(panels)) else None


def _between_the_data(
    model: Model, points: WeightedPoints, means: Array, axis: Axis
) -> Curve | None:
    """Smooth curves, if the function gives the same at the data when it is given more rows."""
    assert axis.argument is not None
    others = [values for key, values in model.columns().items() if key != axis.argument]
    sources, places, original = [], [], []
    for panel in list(dict.fromkeys(axis.panels))[:MOST_PANELS]:
        rows = np.flatnonzero(axis.panels == panel)
        known, first = np.unique(axis.x[rows], return_index=True)
        if len(known) > _CURVE_POINTS or any(len(set(values[rows])) > 1 for values in others):
            return None
        parts = -(-_CURVE_POINTS // len(known))
        steps = np.arange((len(known) - 1) * parts + 1)
        places.append(np.interp(steps / parts, np.arange(len(known)), known))
        sources.append(rows[first][steps // parts])
        original.append(steps % parts == 0)
    source, x, same = map(np.concatenate, (sources, places, original))
    values = model.with_rows(source, **{axis.argument: x}).predict_any(points.points)
    if values.shape[1] != len(x):
        return None
    error = np.abs(values[:, same] - means[:, source[same]]).max(axis=0)
    if (error > 0.02 * np.ptp(means[:, source[same]], axis=0) + 1e-4 * np.ptp(means)).any():
        return None
    return Curve(x, axis.panels[source], quantiles_of(values, points.weights))
