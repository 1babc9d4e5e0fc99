"""Candidates' best fits over the data, with their residuals."""

import numpy as np
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.selection.table import Selection

MOST_FITS = 6
_DASHES = ("-", "--", "-.", ":")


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
