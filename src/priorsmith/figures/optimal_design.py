"""The best design: its values and their slack, its gain, and what it leaves unknown."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from priorsmith.design.result import OptimalDesign, Sketch, Widths
from priorsmith.figures.style import COLOURS, show_warnings, styled, text

_COLOURS = {"best": COLOURS[0], "present": COLOURS[1], "even": "0.55"}
_MARKERS = {"best": "o", "present": "s", "even": "^"}
_MOST_WIDTHS, _MOST_OUTPUTS, _MOST_ARGUMENTS = 25, 4, 4


@styled
def optimal_design_figure(design: OptimalDesign) -> Figure:
    names = list(design.slack)[:_MOST_ARGUMENTS]
    heights = [1.7] * bool(design.sketch) + [1.9] * len(names) + [2.4]
    figure = Figure(figsize=(8.5, sum(heights) + 0.3))
    grid = figure.add_gridspec(len(heights), 3, height_ratios=heights)
    above = figure.add_subplot(grid[0, :]) if design.sketch else None
    for row, name in enumerate(names, bool(design.sketch)):
        sketched = design.sketch and design.sketch.arg == name
        _values(figure.add_subplot(grid[row, :], sharex=above if sketched else None), design, name)
    if design.sketch and above:
        _sketch(above, design.sketch, np.atleast_1d(design.arguments[design.sketch.arg]))
    _scores(figure.add_subplot(grid[-1, 0]), design)
    if design.counts:
        _curve(figure.add_subplot(grid[-1, 1]), design)
    _widths(figure.add_subplot(grid[-1, 2 if design.counts else slice(1, 3)]), design.widths)
    unplotted = [
        f"{n} = {np.asarray(v).tolist()}"
        for n, v in design.arguments.items()
        if n not in design.slack
    ]
    title = f"The best design for {design.about}"
    figure.suptitle(text("; ".join([title, *unplotted])), fontsize=10, wrap=True)
    show_warnings(figure, design.warnings)
    return figure


def _sketch(axes: Axes, sketch: Sketch, chosen: np.ndarray) -> None:
    for i, (low, middle, high) in enumerate(sketch.quantiles.transpose(2, 0, 1)[:_MOST_OUTPUTS]):
        colour = COLOURS[2 + i]
        axes.fill_between(sketch.values, low, high, color=colour, alpha=0.2, lw=0)
        axes.plot(sketch.values, middle, color=colour, lw=1)
        axes.plot(chosen, np.interp(chosen, sketch.values, middle), "o", color=COLOURS[0], ms=4)
    axes.set_ylabel("expected data\n(median and 90%)")
    axes.tick_params(labelbottom=False)


def _values(axes: Axes, design: OptimalDesign, name: str) -> None:
    """One line for each value, and the other designs in rows below."""
    values, (low, high) = np.atleast_1d(design.arguments[name]), design.slack[name].T
    rows, step = np.arange(1, len(values) + 1), max(len(values) / 7, 1)
    label = f"range in which one value costs at most {design.slip:g} nats"
    axes.hlines(rows, low, high, COLOURS[4], lw=min(3, 50 / len(values)), label=label)
    axes.plot(values, rows, "o", color=COLOURS[0], ms=np.clip(90 / len(values), 1.5, 4.5))
    ticks = {float(row): str(row) for row in np.unique(rows[[0, len(rows) // 2, -1]])}
    for i, (rival, arguments) in enumerate(design.rival_arguments.items(), 1):
        others, level = np.ravel(arguments[name]), 1 - step * (i + 0.2)
        axes.plot(others, np.full(len(others), level), _MARKERS[rival], c=_COLOURS[rival], ms=3.5)
        ticks[level] = rival
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(
        xlabel=text(name), ylabel="entry", ylim=(min(ticks) - step / 2, len(rows) + 1.5 * step)
    )
    axes.legend(loc="upper left", fontsize=8, borderaxespad=0)


def _scores(axes: Axes, design: OptimalDesign) -> None:
    scores = {"best": design.score} | design.rivals
    values = [score.mutual_information for score in scores.values()]
    errors = [2 * score.standard_error for score in scores.values()]
    bars = axes.bar(list(scores), values, 0.6, yerr=errors, color=[_COLOURS[n] for n in scores])
    axes.bar_label(bars, fmt="%.2f", padding=2)
    axes.set(ylabel="information (nats)", xlabel="design; whiskers are two errors")
    axes.margins(y=0.12)


def _curve(axes: Axes, design: OptimalDesign) -> None:
    table = design.curve_columns()
    errors = 2 * np.array(table["standard_error"])
    axes.errorbar(design.counts, table["mutual_information"], errors, fmt=".-", lw=1)
    chosen = [score.mutual_information == design.mutual_information for score in design.curve]
    axes.plot(design.counts[int(np.argmax(chosen))], design.mutual_information, "ko", mfc="none")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="number of measurements", ylabel="best information (nats)")
    axes.set_ylim(bottom=0)


def _widths(axes: Axes, widths: Widths) -> None:
    names = widths.names[-_MOST_WIDTHS:]
    for design, after in reversed(widths.after.items()):
        shares = (after / widths.before)[-_MOST_WIDTHS:]
        axes.plot(shares, range(len(names)), _MARKERS[design], c=_COLOURS[design], label=design)
    axes.set_yticks(range(len(names)), map(text, names))
    axes.set(xlabel="expected width / width before", ylim=(len(names) - 0.5, -1))
    least = min((after / widths.before).min() for after in widths.after.values())
    if 0 < least < 0.02:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.1)
    axes.legend(loc="upper center", ncols=3, fontsize=8, handletextpad=0, columnspacing=0.5)
