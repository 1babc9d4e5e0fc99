"""The best models that a search found, and each parameter's chance of being needed."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from priorsmith.core.errors import InputError
from priorsmith.figures.style import candidate_colours, show_warnings, styled, text
from priorsmith.selection.search.result import Found
from priorsmith.selection.table import CRITERIA, Selection

MOST_COLUMNS = 30


@styled
def search_figure(selection: Selection) -> Figure:
    """A column for each parameter, and a row for each model."""
    search = selection.search
    if search is None:
        raise InputError("this selection has no `search`")
    models, chances = search.models, search.chances
    likeliest = sorted(chances, key=lambda name: -chances[name])[:MOST_COLUMNS]
    names, height = [name for name in chances if name in likeliest], 0.26 * len(models)
    figure = Figure(figsize=(max(5.5, 2.2 + 0.34 * len(names)), 2.6 + height))
    top, table = figure.subplots(2, sharex=True, height_ratios=[1.1, height])
    top.bar(range(len(names)), [chances[name] for name in names], color="0.45", width=0.7)
    top.set(ylim=(0, 1), ylabel="chance that\nit is needed")
    colours = candidate_colours(row.name for row in selection.rows)
    for row, model in enumerate(models):
        table.axhline(row, color="0.92", linewidth=0.8, zorder=0)
        free = np.flatnonzero([name in model.free for name in names])
        table.plot(free, np.full(len(free), row), "s", color=colours[model.name], markersize=8)
        for column, name in enumerate(names):
            label = text(_held(model, name))
            table.text(column, row, label, ha="center", va="center", fontsize=6, color="0.35")
    table.set_yticks(range(len(models)), [model.name for model in models])
    table.set_xticks(range(len(names)), list(map(text, names)), rotation=90)
    table.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(models) - 0.4, -0.6))
    label, sign = CRITERIA[search.column]
    behind = table.secondary_yaxis("right")
    behind.set_yticks(range(len(models)), [f"{model.behind:+.1f}" for model in models])
    behind.set_ylabel(f"Δ {label}" if sign < 0 else f"−2 Δ log {label.removeprefix('the ')}")
    hidden = f" Only the {len(names)} likeliest parameters are shown." * (len(names) < len(chances))
    table.set_xlabel(f"■ is free; a number or name is what it is held at.{hidden}", fontsize=8)
    width = int(14 * figure.get_figwidth())
    lines = [textwrap.fill(text(line), width) for line in search.verdict(label)]
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=9)
    show_warnings(figure, selection.warnings)
    return figure


def _held(model: Found, name: str) -> str:
    if name in model.fix:
        return f"{model.fix[name]:.3g}"
    return next((f"={group[0][:6]}" for group in model.tie if name in group[1:]), "")
