"""An optimal prior: its atoms among the parameters and the predictions, and the posterior."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.posterior.atoms import AtomPosterior
from priorsmith.priors.portrait import Portrait
from priorsmith.priors.result import OptimalPrior

_MOST_ROWS = 40


def headline(prior: OptimalPrior) -> str:
    digits = 3 if prior.standard_error else 6
    error = f" ± {prior.standard_error:.1g}" if prior.standard_error else ""
    gap = "estimated gap" if prior.details.get("upper_bound_is_estimate") else "gap"
    if prior.representation == "draws":
        information = Estimate(prior.mutual_information, prior.standard_error, prior.method)
        return (
            f"{len(prior.atoms)} draws, $I$ = {information} nats; "
            f"the capacity is estimated at no more than {prior.upper_bound:.2f}"
        )
    return (
        f"{len(prior.atoms)} atoms, $I$ = {prior.mutual_information:.{digits}f} nats "
        f"({prior.mutual_information / np.log(2):.2f} bits), {gap} {prior.gap:.2g}{error}"
    )


def areas(weights: Array, largest: float = 140) -> Array:
    """Marker areas in proportion to the weights, smaller where there are many."""
    return weights / weights.max() * largest * min(1, 4 / np.sqrt(len(weights)))


def draw_stems(axes: Axes, places: Array, weights: Array, colour: str = COLOURS[0]) -> None:
    axes.vlines(places, 0, weights, color=colour, linewidth=1.2 if len(places) < 60 else 0.5)
    axes.plot(places, weights, "o", color=colour, markersize=4 if len(places) < 60 else 1.5)
    axes.set(ylabel="weight", ylim=(0, 1.08 * weights.max()))


def draw_portrait(axes: Axes, portrait: Portrait, weights: Array, colour: str = COLOURS[0]) -> None:
    axes.set_xlabel(portrait.labels[0])
    if len(portrait.labels) == 1:
        draw_stems(axes, portrait.atoms[:, 0], weights, colour)
        return
    axes.scatter(
        portrait.region[:, 0],
        portrait.region[:, 1],
        s=14,
        color="0.88",
        linewidths=0,
        rasterized=True,
        label="the model's predictions",
    )
    axes.scatter(
        portrait.atoms[:, 0],
        portrait.atoms[:, 1],
        s=areas(weights),
        color=colour,
        linewidths=0,
        label="points (area ∝ weight)",
    )
    axes.set_ylabel(portrait.labels[1])


@styled
def atoms_figure(prior: OptimalPrior, space: Space, portrait: Portrait | None = None) -> Figure:
    figure = _two_views(prior.atoms, space, portrait, COLOURS[0])
    figure.suptitle(f"Optimal prior: {headline(prior)}", fontsize=10)
    show_warnings(figure, prior.warnings)
    return figure


@styled
def posterior_figure(posterior: AtomPosterior, space: Space, portrait: Portrait) -> Figure:
    points = posterior.points
    figure = _two_views(points, space, portrait, COLOURS[5], unweighted=not posterior.drawn)
    effective = round(points.effective_sample_size, None if posterior.drawn else 1)
    figure.suptitle(
        f"Posterior under the optimal prior: effectively {effective} "
        f"of {len(points)} {'draws' if posterior.drawn else 'atoms'}",
        fontsize=10,
    )
    show_warnings(figure, posterior.warnings)
    return figure


@styled
def channel_figure(prior: OptimalPrior) -> Figure:
    figure = Figure(figsize=(6, 3))
    axes = figure.subplots()
    inputs = prior.atoms.points[:, 0]
    draw_stems(axes, inputs, prior.atoms.weights)
    if np.issubdtype(inputs.dtype, np.integer):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="input", title=f"Capacity: {headline(prior)}")
    show_warnings(figure, prior.warnings)
    return figure


def _two_views(
    points: WeightedPoints,
    space: Space,
    portrait: Portrait | None,
    colour: str,
    unweighted: bool = False,
) -> Figure:
    """With `unweighted`, a cross also marks each atom, however light."""
    if portrait is not None and space.dimension == len(portrait.labels) == 1:
        portrait = None if np.array_equal(portrait.atoms, points.points) else portrait
    figure = Figure(figsize=(5.6 if portrait is None else 9, 4))
    panels = figure.subplots(1, 1 + (portrait is not None), squeeze=False)[0]
    if space.dimension <= 2:
        _draw_parameters(panels[0], points, space, colour)
    else:
        _draw_atom_table(panels[0], points, space)
    if portrait is not None:
        draw_portrait(panels[1], portrait, points.weights, colour)
        panels[1].set_title("Predictions")
    if portrait is not None and len(portrait.labels) == 2:
        if unweighted:
            panels[1].plot(
                *portrait.atoms.T,
                "+",
                color="0.4",
                markersize=3,
                markeredgewidth=0.5,
                label="the prior's atoms",
            )
        legend = figure.legend(loc="outside lower right", ncols=3)
        for handle in legend.legend_handles[:2]:
            handle.set_sizes([30])  # type: ignore[union-attr]
    return figure


def _logarithmic(space: Space) -> Array:
    return (space.lower > 0) & (space.upper > np.where(space.log_scaled, 5, 99) * space.lower)


def _draw_parameters(axes: Axes, points: WeightedPoints, space: Space, colour: str) -> None:
    scales = ["log" if wanted else "linear" for wanted in _logarithmic(space)]
    axes.set(xlabel=text(space.names[0]), xscale=scales[0], title="Parameters")
    if space.dimension == 1:
        draw_stems(axes, points.points[:, 0], points.weights, colour)
        axes.plot([space.lower[0], space.upper[0]], [0, 0], color="none")
        return
    axes.set(ylabel=text(space.names[1]), yscale=scales[1])
    box = space.from_box(np.array([[0.0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]))
    axes.plot(*box.T, color="0.75", linewidth=0.8, zorder=0)
    axes.scatter(
        points.points[:, 0],
        points.points[:, 1],
        s=areas(points.weights),
        color=colour,
        linewidths=0,
    )


def _draw_atom_table(axes: Axes, points: WeightedPoints, space: Space) -> None:
    """One band for each atom, as tall as its weight, and one column for each parameter."""
    order = np.argsort(-points.weights, kind="stable")
    edges = np.append(0, np.cumsum(points.weights[order]))
    columns = np.arange(space.dimension + 1) - 0.5
    values = np.vstack([space.lower, space.upper, points.points[order]])
    np.log(values, out=values, where=_logarithmic(space))
    unit = (values[2:] - values[0]) / (values[1] - values[0])
    mesh = axes.pcolormesh(columns, edges, unit, cmap="cividis", vmin=0, vmax=1, rasterized=True)
    label_parameters(axes, space.names)
    axes.set(ylim=(1, 0), ylabel="cumulative weight, heaviest first", title="Parameters")
    bar = axes.figure.colorbar(mesh, ax=axes, ticks=[0, 1], aspect=30, pad=0.02)
    bar.ax.set_yticklabels(["lower bound", "upper bound"], rotation=90)
    for label, side in zip(bar.ax.get_yticklabels(), ("bottom", "top"), strict=True):
        label.set_verticalalignment(side)  # type: ignore[arg-type]


def label_parameters(axes: Axes, names: tuple[str, ...]) -> None:
    shown = range(0, len(names), -(-len(names) // _MOST_ROWS))
    crowded = sum(map(len, names)) > 24
    labels = [text(names[i]) for i in shown]
    axes.set_xticks(shown, labels, rotation=90 * crowded, fontsize=7 if len(names) > 12 else 9)
