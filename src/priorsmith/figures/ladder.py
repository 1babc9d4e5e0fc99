"""The information that is lost as one parameter after another is fixed."""

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from priorsmith.figures.style import COLOURS, styled, text
from priorsmith.priors.reading.ladder import Ladder


@styled
def ladder_figure(ladder: Ladder) -> Figure:
    rungs, limit = ladder.rungs, ladder.acceptable_loss
    losses = [rung.information_lost.value for rung in rungs]
    figure = Figure(figsize=(6.2, 1.5 + 0.24 * len(rungs)))
    axes = figure.subplots()
    axes.plot(losses, range(len(rungs)), color="0.8", linewidth=0.9)
    for row, rung in enumerate(rungs):
        lost, chosen = rung.information_lost, rung is ladder.simplest
        colour = COLOURS[5] if chosen else COLOURS[0]
        errors = [[min(lost.error, lost.value)], [lost.error]]
        axes.errorbar(
            lost.value, row, xerr=errors, fmt="o", color=colour, markersize=4 + 2 * chosen
        )
        label = f"{lost.value:.2f}" + ": the simplest that is enough" * chosen
        place = (lost.value + lost.error, row)
        axes.annotate(label, place, (7, 0), textcoords="offset points", va="center", fontsize=7)
    axes.axvline(limit, color="0.6", linestyle=":", linewidth=0.9, zorder=0)
    axes.set_xscale("symlog", linthresh=max(limit, 0.01), linscale=0.6, subs=range(2, 10))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    labels = [f"{text(rung.step) or 'the full model'}  ({rung.free} free)" for rung in rungs]
    axes.set_yticks(range(len(rungs)), labels, fontsize=8)
    axes.set(
        xlim=(-0.08 * max(limit, 0.01), 2.2 * max(*losses, limit, 0.01)),
        ylim=(len(rungs) - 0.5, -0.5),
        xlabel=f"information lost (nats); dotted: the acceptable {limit:g}",
        title="Simpler models: each row fixes one more parameter",
    )
    return figure
