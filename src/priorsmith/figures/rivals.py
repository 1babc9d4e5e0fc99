"""Rival priors beside the optimal one: their information and their worst-case shortfall."""

import numpy as np
from matplotlib.figure import Figure

from priorsmith.figures.style import COLOURS, show_warnings, styled
from priorsmith.figures.sweeps import MARKERS, swept_axis
from priorsmith.priors.scores import RivalScores
from priorsmith.priors.sweep import Sweep

_NAMES = {
    "optimal": "optimal",
    "jeffreys": "Jeffreys",
    "projected_nml": "projected NML",
    "uniform": "uniform",
    "lognormal": "log-normal",
    "given": "as given",
}
_PANELS = (
    ("mutual_information", "standard_error", "information $I$ (nats)"),
    ("shortfall", "shortfall_standard_error", r"shortfall max $f_\mathrm{KL} - I$ (nats)"),
)


@styled
def rivals_figure(rivals: RivalScores) -> Figure:
    table = rivals.to_columns()
    figure = Figure(figsize=(8, 1.2 + 0.36 * len(rivals.scores)))
    panels = figure.subplots(1, 2, sharey=True)
    colours = [COLOURS[list(_NAMES).index(name)] for name in table["prior"]]
    for axes, (key, error, label) in zip(panels, _PANELS, strict=True):
        widths, errors = np.nan_to_num(table[key]), np.nan_to_num(table[error])
        bars = axes.barh(range(len(widths)), widths, 0.6, color=colours, xerr=errors)
        texts = ["no score" if np.isnan(value) else f"{value:.4g}" for value in table[key]]
        axes.bar_label(bars, texts, padding=3, fontsize=8)
        axes.set(xlabel=label, xlim=(0, 1.2 * max(widths.max(), 1e-9)))
    panels[0].set_yticks(range(len(colours)), [_NAMES[name] for name in table["prior"]])
    panels[0].invert_yaxis()
    panels[0].set_title("More is better")
    panels[1].set_title("Less is better")
    show_warnings(figure, rivals.warnings)
    return figure


@styled
def swept_rivals_figure(sweep: Sweep) -> Figure:
    rivals = sweep.rivals
    figure = Figure(figsize=(8.6, 3.6))
    panels = figure.subplots(1, 2)
    for axes, (key, error, label) in zip(panels, _PANELS, strict=True):
        places = swept_axis(axes, sweep.over, sweep.values)
        order = np.argsort(places)
        for name in rivals[0].to_columns()["prior"]:
            style, scores = list(_NAMES).index(name), [rivals[i][name] for i in order]
            heights, errors = ([getattr(score, k) for score in scores] for k in (key, error))
            look = {"color": COLOURS[style], "marker": MARKERS[style], "markersize": 4}
            axes.errorbar(places[order], heights, errors, linewidth=1, label=_NAMES[name], **look)
        axes.set_ylabel(label)
    panels[0].set_ylim(bottom=0)
    if panels[1].get_ylim()[1] > 20:
        panels[1].set_yscale("symlog", linthresh=1, linscale=0.5)
        panels[1].set_ylim(-0.1, 1.5 * panels[1].get_ylim()[1])
        panels[1].yaxis.set_major_formatter("{x:g}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    show_warnings(figure, sweep.warnings)
    return figure
