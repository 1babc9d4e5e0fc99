"""Maps of the candidate that each criterion prefers."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from priorsmith.figures.style import candidate_colours, styled, text
from priorsmith.selection.preferences import Layer, Maps

Colours = Mapping[str, str]
OTHERS = "0.6"
_MOST_COLOURED = 9
_TINT = 0.35  # how much white is mixed into a region, so that marks show on it


@styled
def maps_figure(maps: Maps) -> Figure:
    """The evidence, NML and BIC, beside the candidates themselves."""
    colours = colours_of(maps)
    if len(maps.axes) == 1:
        figure = Figure(figsize=(6.5, 5))
        first, second, strips = figure.subplots(3, sharex=True, height_ratios=[2, 2, 1])
        draw_densities(first, maps, "log_evidence", colours)
        draw_densities(second, maps, "log_nml", colours)
        draw_strips(strips, maps, colours, titles(maps))
        _legend(figure, maps, colours)
    else:
        figure = Figure(figsize=(11, 3.7))
        draw_row(figure, maps, colours)
    notes = ["A slice through the observation (★)." if maps.sliced else "★ is the observation."] * (
        maps.observation is not None
    )
    if rough := [text(layer.name) for layer in maps.layers if layer.approximate]:
        notes.append(f"The evidence is approximate for {shorten(', '.join(rough), 90)}.")
    if notes:
        figure.suptitle(" ".join(notes), x=0.01, ha="left", fontsize=8)
    return figure


def colours_of(maps: Maps) -> dict[str, str]:
    """With too many candidates, only those that win the most pixels have theirs."""
    shown = np.arange(len(maps.layers))
    if len(shown) > _MOST_COLOURED:
        wins = np.concatenate([maps.winners(criterion).ravel() for criterion in titles(maps)])
        shown = np.sort(
            np.argsort(-np.bincount(wins + 1, minlength=len(shown) + 1)[1:])[:_MOST_COLOURED]
        )
    colours = list(candidate_colours(layer.name for layer in maps.layers).items())
    return dict(colours[i] for i in shown)


def titles(maps: Maps) -> dict[str, str]:
    return {"log_evidence": "Bayes factor", "log_nml": "NML", "bic": f"BIC, m = {maps.bic_m:g}"}


def draw_row(figure: Figure | SubFigure, maps: Maps, colours: Colours) -> None:
    """Three maps of a plane, the candidates and a legend."""
    *panels, last = figure.subplots(1, 4, sharex=True, sharey=True)
    for axes, (criterion, title) in zip(panels, titles(maps).items(), strict=True):
        pixels = _palette(maps, colours)[maps.winners(criterion).T]
        axes.pcolormesh(*maps.axes, pixels, shading="nearest", rasterized=True)
        axes.set_title(title)
        for layer in maps.layers:
            draw_outline(axes, maps, layer, "black")
    for layer in sorted(maps.layers, key=lambda layer: -layer.dimension):
        _draw_candidate(last, maps, layer, colours.get(layer.name, OTHERS))
    last.set_title("Candidates")
    label_plane([*panels, last], maps)
    _legend(figure, maps, colours)


def label_plane(panels: Sequence[Axes], maps: Maps) -> None:
    names = [f"principal axis {i} / σ" if maps.sliced else f"$x_{i}$" for i in (1, 2)]
    for axes in panels:
        axes.set(xlabel=names[0], xlim=maps.axes[0][[0, -1]], ylim=maps.axes[1][[0, -1]])
        axes.set_box_aspect(1)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[:].set_visible(True)
        if maps.observation is not None:
            axes.plot(*maps.observation, "*", color="black", markeredgecolor="white", markersize=11)
    panels[0].set_ylabel(names[1])


def draw_outline(axes: Axes, maps: Maps, layer: Layer, colour: str) -> None:
    """The edge of a candidate that covers an area of the plane."""
    if (level := _edge(maps, layer)) is not None:
        axes.contour(*maps.axes, layer.distance.T, [level], colors=colour, linewidths=0.6)


def draw_densities(axes: Axes, maps: Maps, criterion: str, colours: Colours) -> None:
    """For one output: each candidate's distribution over it."""
    for i, layer in enumerate(maps.layers):
        if criterion in layer.scores:
            style: dict[str, Any] = {
                "color": colours.get(layer.name, OTHERS),
                "linestyle": ("-", "--", "-.")[i % 3],
            }
            axes.plot(
                maps.axes[0], np.exp(layer.scores[criterion]), label=text(layer.name), **style
            )
    axes.set_ylabel("$p(x \\mid d)$" if criterion == "log_evidence" else "$p_d^\\mathrm{NML}(x)$")
    axes.margins(y=0.02)


def draw_strips(axes: Axes, maps: Maps, colours: Colours, labels: Mapping[str, str]) -> None:
    """For one output: the preferred candidate along it, under each criterion in `labels`."""
    for row, criterion in enumerate(labels):
        pixels = _palette(maps, colours)[maps.winners(criterion)]
        heights = row + np.array([-0.21, 0.21])
        axes.pcolormesh(maps.axes[0], heights, np.array([pixels, pixels]), rasterized=True)
        if maps.observation is not None:
            axes.plot(maps.observation, row, "*", color="black")
    axes.set_yticks(range(len(labels)), labels.values())
    axes.set(xlabel="$x$", ylim=(len(labels) - 0.5, -0.5))


def _palette(maps: Maps, colours: Colours) -> np.ndarray:
    """A tint for each layer; the last row, which -1 picks, is white."""
    named = [colours.get(layer.name, OTHERS) for layer in maps.layers]
    return _TINT + (1 - _TINT) * np.array([to_rgb(colour) for colour in [*named, "white"]])


def _edge(maps: Maps, layer: Layer) -> float | None:
    """The distance, a fraction of a pixel, within which a pixel counts as inside."""
    if maps.sliced or layer.dimension < 2 or min(layer.distance.shape) < 2:
        return None
    level = 0.3 * np.abs(np.diff(layer.distance, axis=0)).max()
    return level if (layer.distance < level / 100).sum() > len(layer.distance) else None


def _draw_candidate(axes: Axes, maps: Maps, layer: Layer, colour: str) -> None:
    x, y = layer.places.T
    if layer.weights is not None:
        areas = 8 + 170 * np.minimum(layer.weights, 0.34)
        axes.scatter(
            x,
            y,
            s=areas,
            color=colour,
            edgecolors="white",
            linewidths=0.5,
            zorder=4 - layer.weights.max(),
        )
    elif (level := _edge(maps, layer)) is not None:
        axes.contourf(*maps.axes, layer.distance.T, [-1, level], colors=colour, alpha=0.45)
    else:
        size, alpha = (3, 1) if layer.dimension == 1 else (4, 0.3)
        axes.scatter(x, y, s=size, color=colour, alpha=alpha, linewidths=0, rasterized=True)


def _legend(figure: Figure | SubFigure, maps: Maps, colours: Colours) -> None:
    entries = {
        text(layer.name): colours[layer.name] for layer in maps.layers if layer.name in colours
    }
    if len(entries) < len(maps.layers):
        entries["others"] = OTHERS
    patches = [Patch(color=colour, alpha=1 - _TINT / 2) for colour in entries.values()]
    figure.legend(patches, list(entries), loc="outside lower center", ncols=min(len(entries), 5))
