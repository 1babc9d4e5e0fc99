"""Candidates' best fits over the data, with their residuals."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.figures.bands import in_order, panel_figure
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.posterior.bands import Axis
from priorsmith.selection.table import Selection

MOST_FITS = 6
_DASHES = ("-", "--", "-.", ":")


@styled
def grouped_fits_figure(selection: Selection, axis: Axis) -> Figure:
    """The best-ranked fits, with a panel for each group of the data."""
    data = selection.observation
    assert data is not None
    fits = [(row.name, row.fit) for row in selection.ranked() if row.fit][:MOST_FITS]

    def draw(axes: Axes, panel: str) -> None:
        rows = in_order(axis.x, axis.panels == panel)
        axes.plot(axis.x[rows], data[rows], ".", color="black", markersize=4.5, label="data")
        for i, (name, fit) in enumerate(fits):
            style = _DASHES[i % 4] + "_" * (np.ptp(axis.x[rows]) == 0)
            label = f" {text(name)}"  # a legend leaves out names like _a
            axes.plot(axis.x[rows], fit.expected[rows], style, color=COLOURS[i], label=label)

    figure = panel_figure(axis, data, draw)
    show_warnings(figure, selection.warnings)
    return figure


@styled
def fits_figure(
    selection: Selection, x: Array | None = None, x_label: str | None = None, y_label: str = "data"
) -> Figure:
    """The best-ranked fits. `x` (m,) places the data; by default they are counted from 1."""
    data = selection.observation
    if data is None:
        raise ValueError("fits need an observation")
    fits = [(row.name, row.fit) for row in selection.ranked() if row.fit][:MOST_FITS]
    places = np.arange(1, len(data) + 1) if x is None else x
    present = ~np.isnan(data)
    data, places = data[present], places[present]
    order, many = np.argsort(places, kind="stable"), len(data) > 300
    figure = Figure(figsize=(6.5, 2.9 + 0.95 * len(fits)))
    top, *lower = figure.subplots(
        1 + len(fits), sharex=True, height_ratios=[3] + [1] * len(fits), squeeze=False
    )[:, 0]
    dots = {"linestyle": "", "marker": ".", "markersize": 1.5 if many else 5, "rasterized": many}
    top.plot(places, data, color="0.55" if many else "black", label="data", **dots)
    for i, ((name, fit), axes) in enumerate(zip(fits, lower, strict=True)):
        top.plot(
            places[order],
            fit.expected[order],
            _DASHES[i % 4],
            color=COLOURS[i],
            linewidth=1.2,
            label=text(name),
        )
        axes.axhspan(-1, 1, color="0.9", linewidth=0)
        axes.plot(places, fit.residuals, color=COLOURS[i], **dots)
        axes.set_ylabel("residual / σ")
        axes.set_title(
            f"{text(name)}: χ² = {fit.chi_squared:.5g} for {len(data)} data",
            loc="left",
            fontsize=8,
            pad=2,
        )
    if many and data.min() >= 0 and data.max() > max(100 * np.median(data), 100):  # counts
        top.set_yscale("symlog", linthresh=1)
        top.set_ylim(bottom=0)
    top.set_ylabel(text(y_label))
    top.legend(top.lines, [line.get_label() for line in top.lines])  # even names like _a
    figure.axes[-1].set_xlabel(text(x_label or ("datum" if x is None else "x")))
    if x is None:
        top.xaxis.get_major_locator().set_params(integer=True)
    figure.align_ylabels()
    show_warnings(figure, selection.warnings)
    return figure
