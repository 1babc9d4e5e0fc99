"""Where an optimal prior's weight lies: on which faces, and with which parameters free."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from priorsmith.figures.priors import label_parameters
from priorsmith.figures.style import COLOURS, show_warnings, styled
from priorsmith.priors.effective import EffectiveModel

_PLACE_COLOURS = (COLOURS[4], COLOURS[5], "#1B3A5C")
_PLACE_LABELS = ("at its lower bound", "free", "at its upper bound")
_MOST_FACES = 12


@styled
def effective_model_figure(effective: EffectiveModel, warnings: tuple[str, ...] = ()) -> Figure:
    d = len(effective.names)
    width = float(np.clip(0.13 * d, 1.7, 4))
    figure = Figure(figsize=(2 * width + 5.2, 3.7))
    shares, faces, dimensions = figure.subplots(1, 3, width_ratios=[width, width, 2])
    _draw_shares(shares, effective)
    _draw_faces(faces, effective)
    weights = np.bincount(effective.free, effective.weights)
    dimensions.bar(range(len(weights)), weights, color="0.55")
    dimensions.axvline(effective.mean_free, color="black", linestyle="--", linewidth=0.9)
    dimensions.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dimensions.set(
        xlabel="free parameters (0: corner, 1: edge)",
        ylabel="weight",
        title="By dimension (dashed: mean)",
    )
    figure.legend(loc="outside lower left", ncols=3)
    figure.suptitle(
        f"Effective model: {effective.mean_free:.2f} of {d} parameters free on average", fontsize=10
    )
    show_warnings(figure, warnings)
    return figure


def _draw_shares(axes: Axes, effective: EffectiveModel) -> None:
    shares = effective.shares
    for share, bottom, colour, label in zip(
        shares, shares.cumsum(axis=0) - shares, _PLACE_COLOURS, _PLACE_LABELS, strict=True
    ):
        axes.bar(range(len(share)), share, bottom=bottom, color=colour, label=label)
    label_parameters(axes, effective.names)
    axes.set(ylabel="weight", ylim=(0, 1), title="Each parameter")


def _draw_faces(axes: Axes, effective: EffectiveModel) -> None:
    faces, weights = effective.faces[:_MOST_FACES], effective.weights[:_MOST_FACES]
    columns, rows = np.arange(faces.shape[1] + 1) - 0.5, np.arange(len(faces) + 1) - 0.5
    colours = ListedColormap(_PLACE_COLOURS)
    axes.pcolormesh(columns, rows, faces, cmap=colours, vmin=0, vmax=2, edgecolors="white")
    label_parameters(axes, effective.names)
    axes.set_yticks(range(len(faces)), [f"{weight:.1%}" for weight in weights])
    total = len(effective.faces)
    title = "The faces" if total == len(faces) else f"The heaviest {len(faces)} of {total} faces"
    axes.set(ylim=(len(faces) - 0.5, -0.5), ylabel="weight", title=title)
    axes.spines[:].set_visible(False)
