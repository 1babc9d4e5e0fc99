"""Profile likelihoods, with the level that bounds their 95% intervals."""

import numpy as np
from matplotlib.figure import Figure

from priorsmith.core.errors import InputError
from priorsmith.figures.style import show_warnings, styled, text
from priorsmith.posterior.fit import FitResult
from priorsmith.posterior.profiles import DROP_95

_DEEPEST = 8.0


@styled
def profiles_figure(result: FitResult) -> Figure:
    if not result.profiles:
        raise InputError("this fit has no profiles: set `profiles`")
    rows = -(-len(result.profiles) // 4)
    columns = -(-len(result.profiles) // rows)
    figure = Figure(figsize=(max(2.2 * columns, 3.5), 2.1 * rows + 0.2))
    for number, profile in enumerate(result.profiles, 1):
        axes = figure.add_subplot(rows, columns, number)
        drops = result.max_log_likelihood - profile.log_likelihoods
        near = np.flatnonzero(drops < _DEEPEST)
        shown = slice(max(near.min(initial=len(drops)) - 1, 0), near.max(initial=0) + 2)
        values = profile.values[shown]
        axes.plot(values, drops[shown].clip(max=10 * _DEEPEST), ".-", markersize=3)
        axes.axhline(DROP_95, color="0.4", linestyle="--", linewidth=0.8)
        axes.set(xlabel=text(profile.name), ylim=(-0.3, _DEEPEST))
        if len(values) and values[0] > 0 and values[-1] > 100 * values[0]:
            axes.set_xscale("log")
    figure.supylabel("log-likelihood lost", fontsize=9)
    show_warnings(figure, result.warnings)
    return figure
