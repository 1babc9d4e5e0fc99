"""A posterior's predictions over the data, with a panel for each group."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.posterior.bands import MOST_PANELS, Axis, Bands

_MANY = 150  # data in a panel


@styled
def bands_figure(bands: Bands, warnings: Iterable[str] = ()) -> Figure:
    figure = panel_figure(bands.axis, bands.replicates[2], partial(_panel, bands))
    show_warnings(figure, warnings)
    return figure


def panel_figure(axis: Axis, heights: Array, draw: Callable[[Axes, str], None]) -> Figure:
    """`draw` fills the panel of each group. They share a scale if their `heights` (m,) allow."""
    names = list(dict.fromkeys(axis.panels))
    shown = names[:MOST_PANELS]
    columns = min(len(shown), max(3, int(np.ceil(np.sqrt(len(shown))))))
    rows = -(-len(shown) // columns)
    width, height = (6.0, 3.6) if len(shown) == 1 else (3.4, 2.8) if rows == 1 else (2.3, 1.8)
    figure = Figure(figsize=(width * columns, height * rows + 0.5))
    tops = [np.nanmax(np.abs(heights[axis.panels == name])) for name in shown]
    alike = bool(max(tops) < 4 * min(tops))
    grid = figure.subplots(rows, columns, sharey=alike, squeeze=False).ravel()
    for axes, name in zip(grid, shown, strict=False):
        draw(axes, name)
        lines = name.replace(", ", ",\n", 1) if len(name) > 10 * width else name
        axes.set_title(text(lines), loc="left")
    for axes in grid[len(shown) :]:
        axes.remove()
    figure.supxlabel(text(axis.x_label), fontsize=9)
    figure.supylabel(text(axis.y_label), fontsize=9)
    more = f"The first {len(shown)} of {len(names)} groups" if len(names) > len(shown) else None
    handles = grid[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, title=more, fontsize=8)
    return figure


def _panel(bands: Bands, axes: Axes, name: str) -> None:
    rows = in_order(bands.axis.x, bands.axis.panels == name)
    x, (low, *_, high), many = bands.axis.x[rows], bands.replicates[:, rows], len(rows) > _MANY
    new: Any = {"label": "95% of new data", "color": "0.82", "zorder": 0}
    if many:
        axes.fill_between(x, low, high, linewidth=0, rasterized=True, **new)
    else:
        axes.vlines(x, low, high, linewidth=2.5, **new)
    if curve := bands.curve:
        inside = in_order(curve.x, curve.panels == name)
        along, levels = curve.x[inside], curve.quantiles[:, inside]
        shade: Any = {"color": COLOURS[0], "linewidth": 0}
        axes.fill_between(
            along, *levels[::4], alpha=0.25, label="68% and 95% of the model", **shade
        )
        axes.fill_between(along, *levels[1::2], alpha=0.35, **shade)
        axes.plot(along, levels[2], color=COLOURS[0], linewidth=1, label="median")
    else:
        axes.plot(x, bands.replicates[2, rows], color=COLOURS[0], linewidth=1, label="median")
    dots: Any = {"markersize": 1.5 if many else 4.5, "rasterized": many}
    data = bands.data[..., rows].ravel()
    axes.plot(np.resize(x, len(data)), data, ".", color="black", label="data", **dots)
    steps = np.diff(np.unique(x))
    if x.min() > 0 and x.max() > 300 * x.min() and len(steps) > 1 and steps[-1] > 30 * steps[0]:
        axes.set_xscale("log")


def in_order(x: Array, chosen: Array) -> Array:
    return np.flatnonzero(chosen)[np.argsort(x[chosen], kind="stable")]
