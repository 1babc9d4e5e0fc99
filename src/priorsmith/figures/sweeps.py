"""Optimal priors along a sweep: how the atoms branch, and how I grows with their number."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from priorsmith.core.arrays import Array
from priorsmith.figures.priors import draw_portrait
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.priors.portrait import Portrait
from priorsmith.priors.sweep import Sweep

MARKERS = "os^Dv<"


def swept_axis(axes: Axes, over: str, values: Sequence[float | str]) -> Array:
    """Label the x axis with a swept setting, and return each value's place on it."""
    axes.set_xlabel(text(over))
    if isinstance(values[0], str):
        labels = [text(textwrap.shorten(str(value), 22, placeholder="…")) for value in values]
        axes.set_xticks(range(len(values)), labels, rotation=30, ha="right")
        return np.arange(len(values))
    places = np.array(values)
    if places.min() > 0 and places.max() >= 8 * places.min():
        _plain_log_axis(axes, places.max() / places.min())
    elif (places % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return places


def draw_branching(axes: Axes, sweep: Sweep, colour: str = COLOURS[0]) -> None:
    places = swept_axis(axes, sweep.over, sweep.values)
    for place, prior, positions in zip(places, sweep.priors, sweep.positions, strict=True):
        sizes = 150 * prior.atoms.weights
        axes.scatter(np.full(len(sizes), place), positions, sizes + 0.5, colour, linewidths=0)
    axes.set_ylabel(text(sweep.axis))


def draw_scaling(axes: Axes, sweep: Sweep, style: int = 0, name: str = "") -> None:
    priors = [prior for prior in sweep.priors if prior.representation == "atoms"]
    counts = np.array([len(prior.atoms) for prior in priors])
    information = [prior.mutual_information for prior in priors]
    error = f" ± {sweep.zeta_error:.2f}" if np.isfinite(sweep.zeta_error) else ""
    fit = f"ζ = {sweep.zeta:.2f}{error}" if np.isfinite(sweep.zeta) else "too few priors to fit ζ"
    faces = [COLOURS[style] if prior.converged else "white" for prior in priors]
    axes.scatter(
        counts,
        information,
        18,
        faces,
        marker=MARKERS[style],
        edgecolors=COLOURS[style],
        label=name + fit,
    )
    ends = np.array([max(counts.min(), 2), counts.max()])
    axes.plot(
        ends, sweep.zeta * np.log(ends) + sweep.intercept, color=COLOURS[style], linewidth=0.9
    )
    _plain_log_axis(axes, counts.max() / counts.min())
    axes.set(xlabel="number of atoms $K$", ylabel="$I$ (nats)", title=r"$I \approx \zeta \log K$")
    axes.legend(loc="upper left", handletextpad=0.2, frameon=True)


@styled
def branching_figure(sweep: Sweep) -> Figure:
    figure = Figure(figsize=(6, 4))
    axes = figure.subplots()
    draw_branching(axes, sweep)
    axes.set_title("Atoms of the optimal prior (area ∝ weight)")
    show_warnings(figure, sweep.warnings)
    return figure


@styled
def scaling_figure(sweep: Sweep) -> Figure:
    drawn = np.array([prior.representation == "draws" for prior in sweep.priors])
    figure = Figure(figsize=(5 if drawn.all() else 8, 3.4))
    left, *right = figure.subplots(
        1, 1 if drawn.all() else 2, sharey=not drawn.any(), squeeze=False
    )[0]
    places = swept_axis(left, sweep.over, sweep.values)
    information = np.array([prior.mutual_information for prior in sweep.priors])
    gaps = np.array([max(prior.gap, 0) for prior in sweep.priors])
    for rows, marker, label in ((~drawn, "o", "atoms"), (drawn, "s", "draws")):
        if rows.any():
            bars = [0 * gaps[rows], gaps[rows]]
            left.errorbar(places[rows], information[rows], bars, fmt=marker, ms=4, label=label)
    if drawn.any():
        left.legend(title="prior given by")
    left.set(ylabel="$I$ (nats)", title="Information (bars: up to the bound)")
    for axes in right:
        draw_scaling(axes, sweep)
    show_warnings(figure, sweep.warnings)
    return figure


@styled
def builtin_atoms_figure(coin: Sweep, gaussian: Sweep, decays: Sweep, region: Array) -> Figure:
    """The three built-in models. `region` (n, 2) holds predictions of the exponential one."""
    figure = Figure(figsize=(10, 6))
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.15, 1]).flat
    first, second, third = top.subplots(1, 3)
    for style, (axes, sweep) in enumerate([(first, coin), (second, gaussian)]):
        draw_branching(axes, sweep, COLOURS[style])
    first.set(title="Coin (area ∝ weight)", xlabel="tosses $m$", ylabel=r"$\theta$")
    second.set(title="Gaussian", xlabel=r"$\sigma$", ylabel=r"$\theta$")
    second.invert_xaxis()
    names = ("coin: ", "Gaussian: ", "two decays: ")
    for style, (sweep, name) in enumerate(zip((coin, gaussian, decays), names, strict=True)):
        draw_scaling(third, sweep, style, name)
    third.set_ylim(top=1.15 * third.get_ylim()[1])
    panels = bottom.subplots(1, 4, sharey=True)
    for axes, i in zip(panels, np.linspace(1, len(decays.priors) - 1, 4).round(), strict=True):
        prior, sigma = decays.priors[int(i)], float(decays.values[int(i)])
        view = Portrait(np.asarray(prior.predictions), region, ("$y_1$", "$y_2$"))
        draw_portrait(axes, view, prior.atoms.weights, COLOURS[2])
        axes.set(title=rf"Two decays, $\sigma$ = 1/{1 / sigma:g}", aspect=1)
        axes.text(0, 0.95, f"{len(prior.atoms)} atoms")
        axes.label_outer()
    show_warnings(figure, coin.warnings + gaussian.warnings + decays.warnings)
    return figure


def _plain_log_axis(axes: Axes, ratio: float) -> None:
    axes.set_xscale("log")
    steps = (1, 2, 3, 4, 6, 8) if ratio < 5 else (1, 2, 5) if ratio < 300 else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
