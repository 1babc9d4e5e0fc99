"""Figs. S1 and S2 of Mattingly et al. (2018), after the supplement's text and captions."""

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure, SubFigure

from priorsmith.figures.maps import (
    colours_of,
    draw_densities,
    draw_outline,
    draw_row,
    draw_strips,
    label_plane,
)
from priorsmith.figures.style import COLOURS, styled
from priorsmith.selection.preferences import Maps

# Each panel's candidates, and their places in the palette.
PANEL_A = {"full": 0, "optimal": 1, "corners": 2}
PANEL_B = {"full": 0, "upper": 3, "lower_left": 2, "lower_right": 5, "one_point": 6}


@styled
def fig_s1(plane: Maps) -> Figure:
    """Which effective model each criterion prefers, among two lists of them."""
    figure = Figure(figsize=(10, 6.6))
    for part, letter, names in zip(
        figure.subfigures(2, squeeze=False)[:, 0], "AB", (PANEL_A, PANEL_B), strict=True
    ):
        draw_row(part, plane.among(names), {name: COLOURS[i] for name, i in names.items()})
        _letter(part, letter)
    return figure


@styled
def fig_s2(line: Maps, plane: Maps) -> Figure:
    """The distributions behind those choices."""
    figure = Figure(figsize=(10, 6.6))
    upper, lower = figure.subfigures(2, squeeze=False)[:, 0]
    _one_output(upper, line)
    _letter(upper, "A")
    _nml_on_the_plane(lower, plane.among(PANEL_A))
    _letter(lower, "B")
    return figure


def _one_output(part: SubFigure, line: Maps) -> None:
    colours = colours_of(line)
    panels = part.subplots(2, 2, sharex=True, sharey="row", height_ratios=[10, 1])
    titles = {"log_evidence": "Evidence (Eq. S1)", "log_nml": "NML (Eq. S2)"}
    for (curves, strip), (criterion, title) in zip(panels.T, titles.items(), strict=True):
        draw_densities(curves, line, criterion, colours)
        curves.set_title(title)
        draw_strips(strip, line, colours, {criterion: "preferred"})
    panels[0, 0].legend(loc="upper center")


def _nml_on_the_plane(part: SubFigure, plane: Maps) -> None:
    panels = part.subplots(1, len(plane.layers), sharex=True, sharey=True)
    densities = [np.exp(layer.scores["log_nml"].T) for layer in plane.layers]
    scale = PowerNorm(0.6, 0, np.max(densities))
    for axes, layer, density in zip(panels, plane.layers, densities, strict=True):
        mesh = axes.pcolormesh(*plane.axes, density, norm=scale, cmap="Blues", rasterized=True)
        draw_outline(axes, plane, plane.layers[0], "black")
        axes.set_title(f"{layer.name}, $Z$ = {np.exp(layer.complexity):.3f}")
    label_plane(list(panels), plane)
    part.colorbar(mesh, ax=panels, label="$p_d^\\mathrm{NML}(x)$")


def _letter(part: SubFigure, letter: str) -> None:
    part.text(0.005, 0.99, letter, fontsize=13, fontweight="bold", va="top")
