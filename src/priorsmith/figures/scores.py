"""The ranked scores of candidate models."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from priorsmith.core.estimate import Estimate
from priorsmith.figures.style import candidate_colours, show_warnings, styled, text
from priorsmith.selection.table import CRITERIA, Row, Selection

MOST_ROWS = 40
_AXES = {
    "mutual_information": ("Information", "nats"),
    "log_evidence": ("Evidence", "log Bayes factor against the best"),
    "log_nml": ("NML", "log NML, less the best"),
    "bic": ("BIC", "the best BIC, less this one"),
    "aic": ("AIC", "the best AIC, less this one"),
    "aicc": ("AICc", "the best AICc, less this one"),
}
_LINEAR_WITHIN = 10


@styled
def scores_figure(selection: Selection) -> Figure:
    """One panel a criterion; further right is better in each, and a star is the best."""
    rows = selection.ranked()[:MOST_ROWS]
    columns = [c for c in _AXES if c in selection.columns and selection.ranking(c)]
    searched = selection.search and selection.search.column
    columns = [c for c in columns if c not in ("aic", "aicc") or c == searched]
    columns = columns or ["mutual_information"]
    figure = Figure(figsize=(max(5.5, 1.2 + 2.3 * len(columns)), 1.6 + 0.32 * len(rows)))
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    colours = candidate_colours(row.name for row in selection.rows)
    for axes, column in zip(panels, columns, strict=True):
        scores, winners = _relative(selection, rows, column), _winner(selection, rows, column)
        _draw_scores(axes, scores, column, winners, [colours[row.name] for row in rows])
    panels[0].set_yticks(range(len(rows)), [text(row.name) for row in rows])
    panels[0].set_ylim(len(rows) - 0.5, -0.8)
    width = int(14 * figure.get_figwidth())
    lines = [textwrap.fill(text(line), width) for line in selection.verdict()]
    if len(selection.rows) > len(rows):
        lines.append(f"The best {len(rows)} of {len(selection.rows)} candidates are shown.")
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=9)
    show_warnings(figure, selection.warnings)
    return figure


def _winner(selection: Selection, rows: list[Row], column: str) -> list[bool]:
    return [row.name == selection.preferred().get(column) for row in rows]


def _relative(selection: Selection, rows: list[Row], column: str) -> list[Estimate]:
    scores = [row.scores[column] for row in rows]
    if column not in CRITERIA:
        return scores
    if column == "log_evidence":
        return [selection.log_bayes_factor(row.name) for row in rows]
    best, sign = selection.ranking(column)[0].scores[column].value, CRITERIA[column][1]
    return [Estimate(sign * (s.value - best) + 0.0, s.error, s.method) for s in scores]


def _draw_scores(
    axes: Axes, scores: list[Estimate], column: str, winners: list[bool], colours: list[str]
) -> None:
    for i, (score, wins, colour) in enumerate(zip(scores, winners, colours, strict=True)):
        axes.axhline(i, color="0.92", linewidth=0.8, zorder=0)
        if not np.isfinite(score.value):
            label = "ruled out" if score.exists else "no score"
            axes.text(
                0.03,
                i,
                label,
                color="0.4",
                fontsize=8,
                va="center",
                transform=axes.get_yaxis_transform(),
            )
            continue
        axes.errorbar(
            score.value,
            i,
            xerr=score.error,
            fmt=score.bound or ("*" if wins else "o"),
            color=colour,
            markersize=10 if wins else 5,
        )
        label = f"{score.value:,.0f}" if abs(score.value) >= 100 else f"{score.value:.2f}"
        axes.annotate(
            label.replace("-", "−"),
            (score.value, i),
            xytext=(0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=7,
        )
    lowest = min([0, *(score.value for score in scores if np.isfinite(score.value))])
    if lowest < -5 * _LINEAR_WITHIN:
        axes.set_xscale("symlog", linthresh=_LINEAR_WITHIN)
        decades = np.arange(1, np.log10(-lowest) + 0.5, 1 + int(np.log10(-lowest)) // 4)
        axes.set_xticks([0, *-(10**decades)])
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.margins(x=0.2)
    title, label = _AXES[column]
    axes.set(title=title, xlabel=label)
