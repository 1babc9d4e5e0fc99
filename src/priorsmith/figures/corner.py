"""Corner plots of weighted samples."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.figures.style import COLOURS, show_warnings, styled, text
from priorsmith.posterior.result import Posterior

MAX_SHOWN = 10
BINS = 60
MASSES = (0.95, 0.68)


def corner_figure(result: Posterior, parameters: Sequence[str] = ()) -> Figure:
    """Of `parameters`, or the first ten. Pairs that were not inferred together are left out."""
    samples = result.unwrapped()
    if not parameters:  # the members of a population would crowd out what they share
        spreads = {name.removesuffix("_spread") for name in samples.names if "_spread" in name}
        parameters = [n for n in samples.names if "[" not in n or n.split("[")[0] not in spreads]
    groups = [marginal.posterior.names for marginal in getattr(result, "marginals", ())]
    shown = _in_decades(samples.columns(parameters), result.log_scaled)
    figure = corner({"posterior": shown}, groups=groups or None)
    show_warnings(figure, result.warnings)
    return figure


def _in_decades(samples: WeightedPoints, log_scaled: Sequence[str]) -> WeightedPoints:
    """With the logarithm of each of those parameters whose 95% interval spans a factor of ten."""
    low, high = samples.quantiles([0.025, 0.975])
    wide = np.isin(samples.names, log_scaled) & (high > 10 * low)
    names = [f"log₁₀ {n}" if own else n for n, own in zip(samples.names, wide, strict=True)]
    points = np.log10(samples.points, out=samples.points.copy(), where=wide)
    return WeightedPoints(tuple(names), points, samples.weights)


@styled
def corner(
    posteriors: Mapping[str, WeightedPoints],
    groups: Sequence[Sequence[str]] | None = None,
    truth: Array | None = None,
) -> Figure:
    """The first posterior is filled, and any others are dashed outlines over it."""
    first = next(iter(posteriors.values()))
    names = first.names[:MAX_SHOWN]
    side = max(3.4, 1.0 + 1.15 * len(names))
    figure = Figure(figsize=(side, side))
    figure.set_layout_engine("none")  # fitting dozens of panels automatically takes seconds
    margin = 0.8 / side
    grid = figure.add_gridspec(
        len(names),
        len(names),
        left=margin,
        bottom=margin,
        right=0.98,
        top=0.94,
        wspace=0.08,
        hspace=0.08,
    )
    limits = _limits(first)
    for row, column in np.transpose(np.tril_indices(len(names))).tolist():
        if groups and not any({names[row], names[column]} <= set(group) for group in groups):
            continue
        axes = figure.add_subplot(grid[row, column])
        for style, points in enumerate(posteriors.values()):
            if row == column:
                _histogram(axes, points, row, limits[row], style)
            else:
                draw_pair(axes, points, [column, row], limits[[column, row]], style)
        if truth is not None and row == column:
            axes.axvline(truth[row], color="0.4", linewidth=0.8)
        elif truth is not None:
            axes.plot(truth[column], truth[row], "+", color="0.2")
        alone = groups is not None and len(groups) > 1
        _label(
            axes,
            names[column] if row == len(names) - 1 or alone else None,
            names[row] if row > column and (column == 0 or alone) else None,
        )
    labels = list(posteriors) if len(posteriors) > 1 else []
    handles = [Line2D([], [], **_line(style)) for style in range(len(labels))]
    shown = (
        f"\n(first {len(names)} of {len(first.names)} parameters)"
        if len(first.names) > MAX_SHOWN
        else ""
    )
    if any(len(group) > 1 for group in groups or [names]):
        figure.legend(handles, labels, loc="upper right", title=f"68% and 95%\nregions{shown}")
    return figure


def draw_pair(
    axes: Axes, points: WeightedPoints, columns: list[int], limits: Array, style: int
) -> None:
    x, y = points.points[:, columns].T
    masses, *edges = np.histogram2d(x, y, BINS, limits, weights=points.weights)
    # A ridge is smoothed no more than it is thick.
    moments = np.cov(x, y, aweights=points.weights)
    thickness = np.sqrt(max(1 - moments[0, 1] ** 2 / max(moments[0, 0] * moments[1, 1], 1e-300), 0))
    centres = [(edge[1:] + edge[:-1]) / 2 for edge in edges]
    draw_masses(
        axes, centres, gaussian_filter(masses.T, 0.4 + 1.3 * thickness * _blur(points)), style
    )
    axes.set(xlim=limits[0], ylim=limits[1])


def draw_masses(axes: Axes, centres: Sequence[Array] | Array, masses: Array, style: int) -> None:
    """The contours around 95% and 68% of a grid of masses."""
    levels = np.quantile(
        masses, [1 - mass for mass in MASSES], weights=masses, method="inverted_cdf"
    )
    levels[0] = min(levels[0], levels[1] * (1 - 1e-9))
    line = _line(style)
    if style == 0:
        shades = [to_rgba(line["color"], alpha) for alpha in (0.25, 0.6)]
        axes.contourf(*centres, masses, [*levels, 2], colors=shades)
    else:
        axes.contour(
            *centres, masses, levels, colors=line["color"], linestyles="dashed", linewidths=0.9
        )


def _blur(points: WeightedPoints) -> float:
    """In bins. Fewer samples need more, or their noise shows as shape."""
    return float(np.clip((30_000 / points.effective_sample_size) ** 0.22, 1, 2))


def _line(style: int) -> dict:
    return {
        "color": COLOURS[-1 if style else 0],
        "linestyle": "--" if style else "-",
        "linewidth": 1.1,
    }


def _limits(points: WeightedPoints) -> Array:
    """(d, 2)."""
    low, high = points.quantiles([0.001, 0.999])
    pad = 0.1 * (high - low)
    low = np.maximum(low - pad, points.points.min(axis=0))
    high = np.minimum(high + pad, points.points.max(axis=0))
    single = 0.5 * (low == high)
    return np.column_stack([low - single, high + single])


def _histogram(axes: Axes, points: WeightedPoints, column: int, limits: Array, style: int) -> None:
    masses, edges = np.histogram(
        points.points[:, column], BINS, tuple(limits), weights=points.weights
    )
    centres, smooth = (edges[1:] + edges[:-1]) / 2, gaussian_filter(masses, _blur(points))
    axes.plot(centres, smooth, **_line(style))
    if style == 0:
        axes.fill_between(centres, smooth, color=COLOURS[0], alpha=0.25, linewidth=0)
        axes.set_title(
            _estimate(points.mean()[column], points.standard_deviation()[column]), fontsize=8
        )
    axes.set(xlim=limits, ylim=(0, max(1.1 * smooth.max(), axes.get_ylim()[1] * style)), yticks=[])
    axes.spines["left"].set_visible(False)


def _estimate(mean: float, deviation: float) -> str:
    """Both to the place of the deviation's second digit."""
    if not deviation > 0:
        return f"{mean:g}"
    places = 1 - int(np.floor(np.log10(deviation)))
    if -3 <= places <= 5:
        return " ± ".join(f"{round(x, places):.{max(places, 0)}f}" for x in (mean, deviation))
    digits = int(np.clip(places + np.log10(abs(mean) + deviation), 1, 8))
    return f"{mean:.{digits}e} ± {deviation:.1e}"


def _label(axes: Axes, across: str | None, up: str | None) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(3, prune="both"))
    if len(axes.get_yticks()):
        axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.tick_params(labelsize=7, labelbottom=across is not None, labelleft=up is not None)
    axes.tick_params(axis="x", labelrotation=30)
    axes.set(xlabel=text(across or ""), ylabel=text(up or ""))
    for axis, label in ((axes.xaxis, across), (axes.yaxis, up)):
        axis.get_offset_text().set(visible=label is not None, fontsize=7)
