"""Fig. S3 of Mattingly et al.: Blahut–Arimoto on a grid of predictions, and the refined atoms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.figures.priors import areas
from priorsmith.figures.style import COLOURS, show_warnings, styled
from priorsmith.priors.atoms.grid import Grid, GridHistory
from priorsmith.priors.result import OptimalPrior

_LIGHTEST = 1e-5
_SHADES = LinearSegmentedColormap.from_list("weight", ["0.9", COLOURS[4], COLOURS[0], "black"])


@styled
def blahut_arimoto_figure(grid: Grid, history: GridHistory, prior: OptimalPrior) -> Figure:
    """For a model of two outputs: the last four kept iterations, the atoms, and the gap."""
    figure = Figure(figsize=(11, 7.2))
    panels = figure.subplots(2, 3).ravel()
    norm = LogNorm(_LIGHTEST, history.weights.max(), clip=True)
    kept = zip(history.iterations[-4:], history.weights[-4:], strict=True)
    for axes, (iteration, weights) in zip(panels, kept, strict=False):
        order = np.argsort(weights)
        sizes = 3.2 + 700 * weights[order]
        dots = axes.scatter(
            grid.predictions[order, 0],
            grid.predictions[order, 1],
            s=sizes,
            c=weights[order],
            cmap=_SHADES,
            norm=norm,
            linewidths=0,
        )
        information = history.information[iteration]
        _label(axes, rf"Iteration $\tau$ = {iteration:,}: $I$ = {information:.4f} nats")
    key = panels[0].inset_axes((0.06, 0.86, 0.45, 0.03))
    figure.colorbar(
        dots, cax=key, orientation="horizontal", label="weight of a grid point", extend="min"
    )
    _draw_atoms(panels[4], grid.predictions, prior)
    _draw_convergence(panels[5], history, prior)
    show_warnings(figure, prior.warnings)
    return figure


def _label(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="$y_1$", ylabel="$y_2$", aspect=1)


def _draw_atoms(axes: Axes, grid: Array, prior: OptimalPrior) -> None:
    atoms, weights = np.asarray(prior.predictions), prior.atoms.weights
    axes.scatter(
        grid[:, 0],
        grid[:, 1],
        s=3.2,
        color="0.85",
        linewidths=0,
        label=f"grid of {len(grid):,} points",
    )
    label = f"{len(atoms)} atoms (area ∝ weight)"
    axes.scatter(
        atoms[:, 0], atoms[:, 1], s=areas(weights), color=COLOURS[5], linewidths=0, label=label
    )
    _label(axes, f"Refined atoms: $I$ = {prior.mutual_information:.6f} nats")
    axes.legend(loc="upper left")


def _draw_convergence(axes: Axes, history: GridHistory, prior: OptimalPrior) -> None:
    steps = np.unique(np.geomspace(1, len(history.bound) - 1, 300).astype(int))
    gap, lost = history.bound - history.information, prior.mutual_information - history.information
    axes.loglog(steps, gap[steps], label=r"max $f_\mathrm{KL} - I$ on the grid")
    axes.loglog(steps, lost[steps], "--", label="$I$ of the atoms, less $I$ on the grid")
    axes.axhline(prior.gap, color=COLOURS[5], linestyle=":", label="gap of the refined atoms")
    axes.set(xlabel=r"iteration $\tau$", ylabel="nats", title="Convergence")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.08))
