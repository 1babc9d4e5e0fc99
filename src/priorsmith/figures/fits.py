"""Candidates' best fits over the data, with their residuals."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.figures.bands import in_order, panel_figure
from priorsmith.figures.style import candidate_colours, show_warnings, styled, text
from priorsmith.posterior.bands import Axis, axis_of
from priorsmith.posterior.best_fit import Fit
from priorsmith.selection.table import Selection
from priorsmith.settings.report import BandsSettings

MOST_FITS = 6
_DASHES = ("-", "--", "-.", ":")
Fits = list[tuple[str, Fit, str]]  # each with its name and its colour


@styled
def fits_figure(selection: Selection, axis: Axis | None = None) -> Figure:
    """The best-ranked fits: with a panel for each group of the data, or else with residuals."""
    if (data := selection.observation) is None:
        raise InputError("a figure of the fits needs an observation")
    axis, present = axis or axis_of({}, len(data), BandsSettings()), ~np.isnan(data)
    axis = replace(axis, x=axis.x[present], panels=axis.panels[present])
    colours = candidate_colours(row.name for row in selection.rows)
    fits = [(row.name, row.fit, colours[row.name]) for row in selection.ranked() if row.fit]
    draw = _by_group if len(set(axis.panels)) > 1 else _with_residuals
    figure = draw(data[present], fits[:MOST_FITS], axis)
    show_warnings(figure, selection.warnings)
    return figure


def _by_group(data: Array, fits: Fits, axis: Axis) -> Figure:
    def draw(axes: Axes, panel: str) -> None:
        rows = in_order(axis.x, axis.panels == panel)
        axes.plot(axis.x[rows], data[rows], ".", color="black", markersize=4.5, label="data")
        for i, (name, fit, colour) in enumerate(fits):
            style = _DASHES[i % 4] + "_" * bool(np.ptp(axis.x[rows]) == 0)
            label = f" {text(name)}"  # a legend leaves out names like _a
            axes.plot(axis.x[rows], fit.expected[rows], style, color=colour, label=label)

    return panel_figure(axis, data, draw)


def _with_residuals(data: Array, fits: Fits, axis: Axis) -> Figure:
    places = axis.x
    order, many = np.argsort(places, kind="stable"), len(data) > 300
    figure = Figure(figsize=(6.5, 2.9 + 0.95 * len(fits)))
    top, *lower = figure.subplots(
        1 + len(fits), sharex=True, height_ratios=[3] + [1] * len(fits), squeeze=False
    )[:, 0]
    dots = {"linestyle": "", "marker": ".", "markersize": 1.5 if many else 5, "rasterized": many}
    top.plot(places, data, color="0.55" if many else "black", label="data", **dots)
    for i, ((name, fit, colour), axes) in enumerate(zip(fits, lower, strict=True)):
        top.plot(
            places[order],
            fit.expected[order],
            _DASHES[i % 4],
            color=colour,
            linewidth=1.2,
            label=text(name),
        )
        axes.axhspan(-1, 1, color="0.9", linewidth=0)
        axes.plot(places, fit.residuals, color=colour, **dots)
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
    top.set_ylabel(text(axis.y_label))
    top.legend(top.lines, [line.get_label() for line in top.lines])  # even names like _a
    figure.axes[-1].set_xlabel(text(axis.x_label))
    if (places == places.round()).all():
        top.xaxis.get_major_locator().set_params(integer=True)
    figure.align_ylabels()
    return figure
