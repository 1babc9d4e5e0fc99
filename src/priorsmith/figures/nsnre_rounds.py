"""The regions of successive NSNRE rounds, and the posterior that they close in on."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from priorsmith.figures.corner import draw_masses, draw_pair
from priorsmith.figures.style import COLOURS, show_warnings, styled
from priorsmith.nsnre.contours import RoundContours


@styled
def rounds_figure(contours: RoundContours) -> Figure:
    figure = Figure(figsize=(7.4, 3.7))
    whole, near = figure.subplots(1, 2)
    colours = colormaps["viridis"](np.linspace(0.9, 0.05, len(contours.margins)))
    handles: list[Line2D | Patch] = []
    for number, (margin, colour) in enumerate(zip(contours.margins, colours, strict=True), 1):
        whole.contour(*contours.prior_axes, margin, [0], colors=[colour], linewidths=1.3)
        handles.append(Line2D([], [], color=colour, label=f"Cut {number}"))
    draw_pair(near, contours.posterior, [0, 1], contours.posterior_axes[:, [0, -1]], style=0)
    for axes, title in (
        (whole, "The region above each round's median ratio"),
        (near, "The posterior: 68% and 95%"),
    ):
        draw_masses(axes, contours.posterior_axes, contours.exact, style=1)
        axes.set(xlabel=r"$\theta_1$", ylabel=r"$\theta_2$", title=title, box_aspect=1)
    whole.set(xlim=contours.prior_axes[0, [0, -1]], ylim=contours.prior_axes[1, [0, -1]])
    handles.append(Patch(color=COLOURS[0], alpha=0.6, linewidth=0, label="NSNRE"))
    handles.append(Line2D([], [], color="black", linestyle="--", linewidth=0.9, label="Exact"))
    figure.legend(
        handles=handles, loc="outside lower center", ncols=8, columnspacing=1.2, handlelength=1.6
    )
    show_warnings(figure, contours.warnings)
    return figure
