"""How an NSNRE run went: its regions, its training, its coverage, and its fit to the data."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from priorsmith.core.arrays import Array
from priorsmith.figures.corner import MAX_SHOWN
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.nsnre.result import Inference

NETWORKS = {
    "summaries": "Learnt summaries",
    "mean": "Mean of the simulations",
    "noise": "Shape of the noise",
    "correction": "Classifier",
    "survival": "Chance of success",
}


@styled
def regions_figure(result: Inference) -> Figure:
    shown = [
        (group, column, name)
        for group, marginal in enumerate(result.marginals)
        for column, name in enumerate(marginal.posterior.names)
    ][: MAX_SHOWN + 1]
    figure, panels = _panels(len(shown) + 1, result)
    numbers = [entry.number for entry in result.rounds]
    for axes, (group, column, name) in zip(panels, shown, strict=False):
        for entry in result.rounds:
            marginal = entry.marginals[group]
            inside = marginal.region_points[:, column]
            interval = marginal.posterior.quantiles([0.025, 0.975])[:, column]
            axes.vlines(
                entry.number, inside.min(), inside.max(), COLOURS[4], linewidth=9, label="Region"
            )
            axes.plot(
                [entry.number] * 2, interval, "-_", color="black", label="95% of the posterior"
            )
        axes.set_ylabel(text(name))
    for group in range(len(result.marginals)):
        masses = [entry.marginals[group].log_volume for entry in result.rounds]
        panels[-1].plot(numbers, masses, "o-")
    panels[-1].set_ylabel("ln (region's prior mass)")
    for axes in panels:
        axes.set(xlabel="Round", xlim=(0.5, numbers[-1] + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[:2], labels[:2], loc="outside upper center", ncols=2)
    return figure


@styled
def training_figure(result: Inference) -> Figure:
    curves = [
        (entry.number, network, history)
        for entry in result.rounds
        for marginal in entry.marginals
        if marginal.fit
        for network, history in marginal.fit.ratio.histories.items()
    ]
    networks = [name for name in NETWORKS if any(network == name for _, network, _ in curves)]
    figure, panels = _panels(max(len(networks), 1), result, width=2.9)
    colours = _round_colours(result)
    legend = {}
    for number, network, history in curves:
        axes = panels[networks.index(network)]
        steps, training, held_out = history.T
        style = {"color": colours[number - 1], "linewidth": 1.1}
        legend[f"Round {number}"] = axes.plot(steps, held_out - held_out[0], **style)[0]
        axes.plot(steps, training - training[min(1, len(steps) - 1)], "--", alpha=0.6, **style)
        axes.set(title=NETWORKS[network], xlabel="Step", ylabel="Loss, less its first value")
    if legend:
        title = "Held-out simulations (solid) and training batches (dashed)"
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=6, title=title)
    return figure


@styled
def coverage_figure(result: Inference) -> Figure:
    figure, (axes,) = _panels(1, result, width=3.8, height=3.6)
    checked = [
        (marginal, marginal.fit.checks.ranks) for marginal in result.marginals if marginal.fit
    ]
    levels = np.linspace(0, 1, 101)
    if checked:
        error = 2 * np.sqrt(levels * (1 - levels) / len(checked[0][1]))
        axes.fill_between(
            levels, levels - error, levels + error, color="0.85", label="Calibrated, ± 2 errors"
        )
    for marginal, ranks in checked[:MAX_SHOWN]:
        label = text(", ".join(marginal.posterior.names)) if len(checked) > 1 else "Last round"
        axes.ecdf(ranks, label=f" {label}")  # matplotlib hides a label that starts with "_"
    axes.set(
        xlabel="Credible level",
        ylabel="Held-out truths within the region",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    if checked:
        axes.legend(loc="upper left")
    return figure


@styled
def predictive_figure(result: Inference) -> Figure:
    figure = Figure(figsize=(6.4, 4.4))
    whole, difference = figure.subplots(2, sharex=True)
    draws, observation = result.rounds[-1].predictive, result.observation
    draws = np.empty((0, len(observation))) if draws is None else draws
    centre = np.median(draws, axis=0) if len(draws) else np.nan_to_num(observation)
    index = np.arange(1, len(observation) + 1)
    for axes, origin in ((whole, 0), (difference, centre)):
        spots = np.tile(index, len(draws)), (draws - origin).ravel()
        axes.plot(
            *spots,
            ".",
            color=COLOURS[4],
            alpha=0.35,
            markersize=3,
            markeredgewidth=0,
            rasterized=True,
            label="Simulations from the posterior",
        )
        axes.plot(
            index, observation - origin, ".", color="black", markersize=4, label="Observation"
        )
    whole.set_ylabel("Value")
    difference.set(xlabel="Position in the data", ylabel="Less the simulations' median")
    difference.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(
        *whole.get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=2.5
    )
    show_warnings(figure, result.warnings)
    return figure


def _panels(
    count: int, result: Inference, width: float = 2.2, height: float = 2.3
) -> tuple[Figure, list[Axes]]:
    rows = -(-count // 4)
    columns = -(-count // rows)
    figure = Figure(figsize=(width * columns, height * rows + 0.3))
    show_warnings(figure, result.warnings)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _round_colours(result: Inference) -> Array:
    return colormaps["viridis"](np.linspace(0.85, 0.05, len(result.rounds)))
