"""Experiments in the order of their information."""

import math

import numpy as np
from matplotlib.figure import Figure

from priorsmith.design.ranking import Design
from priorsmith.figures.style import COLOURS, show_warnings, styled, text

_MOST_SHOWN = 40


@styled
def design_figure(design: Design) -> Figure:
    table = {key: np.array(column[:_MOST_SHOWN]) for key, column in design.to_columns().items()}
    values, errors = table["mutual_information"], table["standard_error"]
    rows = np.arange(len(values))
    figure = Figure(figsize=(6, 1.5 + 0.3 * len(rows)))
    axes = figure.subplots()
    axes.barh(rows, values, 0.6, color=[COLOURS[0] if r == 1 else "0.72" for r in table["rank"]])
    reach = np.stack([2 * errors, table["upper_bound"] - values + 2 * errors]).clip(min=0)
    label = f"{text(design.label)} (nats)"
    if reach.max() > 1e-3 * values.max():
        axes.errorbar(values, rows, xerr=reach, fmt="none", ecolor="black", capsize=2, lw=1)
        label += "\nwhiskers: two standard errors"
        label += ", and the gap to the upper bound" * bool((table["upper_bound"] > values).any())
    for row, value, end in zip(rows, values, values + reach[1], strict=True):
        axes.annotate(f"{value:.3f}", (end, row), (4, 0), textcoords="offset points", va="center")
    names = zip(table["rank"], table["design"], strict=True)
    axes.set_yticks(rows, [f"{rank}. {text(name)}" for rank, name in names])
    axes.set(xlabel=label, xlim=(0, 1.13 * (values + reach[1]).max() + 1e-3))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    bits = (lambda nats: nats / math.log(2), lambda bits: bits * math.log(2))
    axes.secondary_xaxis("top", functions=bits).set_xlabel("bits")
    if len(design.names) > len(rows):
        axes.set_title(f"The best {len(rows)} of {len(design.names)}")
    show_warnings(figure, design.warnings)
    return figure
