"""The best design, and what a laboratory needs to know about it."""

from dataclasses import dataclass, field
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.design.ranking import Design
from priorsmith.design.score import Score, Scored, estimate, lead
from priorsmith.priors.result import OptimalPrior

_MOST_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Widths:
    """Widths (k,) of `names`: `before` any data, and expected `after` each design."""

    names: tuple[str, ...]
    before: Array
    after: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Sketch:
    """The 5%, 50% and 95% `quantiles` (3, C, q) of what is measured at `values` (C,) of `arg`."""

    arg: str
    values: Array
    quantiles: Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OptimalDesign(Tabular):
    """The best design: its `values`, and their `mutual_information` and `standard_error` in nats.

    `arguments` has the values by name, and `score` comes from draws that had no part in the choice.
    `rivals` and `rival_arguments` are those of the `present` and the `even` design. `slack` has
    (k, 2) ranges in which each value alone may lie, at a cost of `slip` nats at most. `curve` has
    the best score for each of `counts` measurements.
    """

    arguments: dict[str, Any]
    score: Score | OptimalPrior
    about: str
    prior: str
    rivals: dict[str, Score | OptimalPrior]
    rival_arguments: dict[str, dict[str, Any]]
    slack: dict[str, Array]
    slip: float
    counts: tuple[int, ...]
    curve: tuple[Score | OptimalPrior, ...]
    widths: Widths
    sketch: Sketch | None
    cost: float | None
    seconds: float
    warnings: tuple[str, ...]
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def values(self) -> Any:
        """Those of the one argument, or if several were chosen, `arguments`."""
        return next(iter(self.arguments.values())) if len(self.arguments) == 1 else self.arguments

    @property
    def mutual_information(self) -> float:
        return self.score.mutual_information

    @property
    def standard_error(self) -> float:
        return self.score.standard_error

    def __repr__(self) -> str:
        return with_warnings([self.verdict()], self.warnings)

    def plot(self) -> Any:
        """The figure of the values, their gain, and the expected widths."""
        # By name, since a change to a figure must not make the workflow compute anything.
        figures = import_module(f"{__name__.partition('.')[0]}.figures.optimal_design")
        return figures.optimal_design_figure(self)

    def verdict(self) -> str:
        names = {"present": "the present design", "even": "even spacing"}
        gains = [(lead(self.score, score), names[key]) for key, score in self.rivals.items()]
        against = " and ".join(f"{gain} over {name}" for gain, name in gains)
        prior = self.prior if self.prior == "posterior" else f"{self.prior} prior"
        chosen = "; ".join(f"{name} = {_shown(value)}" for name, value in self.arguments.items())
        lines = [
            f"The best design has {chosen}.",
            f"It tells {estimate(self.score)} nats about {self.about}, under the {prior}.",
        ]
        return "\n".join(lines + [f"That is a gain of {against}."] * bool(gains))

    def to_columns(self) -> dict[str, Any]:
        """A row for each value, with the range in which it may slip."""
        rows = []
        for name, argument in self.arguments.items():
            entries = np.atleast_1d(argument).tolist()
            ranges = self.slack.get(name, np.full((len(entries), 2), np.nan)).tolist()
            for i, (entry, (low, high)) in enumerate(zip(entries, ranges, strict=True)):
                shown = float(f"{entry:.10g}") if isinstance(entry, float) else entry
                rows.append((name, i + 1, shown, low, high))
        header = ("argument", "entry", "value", "lowest", "highest")
        return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))

    def width_columns(self) -> dict[str, Any]:
        return {"parameter": self.widths.names, "before": self.widths.before} | self.widths.after

    def curve_columns(self) -> dict[str, Any]:
        return {
            "count": self.counts,
            "mutual_information": [score.mutual_information for score in self.curve],
            "standard_error": [score.standard_error for score in self.curve],
        }

    def summary(self) -> dict[str, Any]:
        widths = self.widths
        return {
            "verdict": self.verdict(),
            "values": self.values,
            "mutual_information": self.mutual_information,
            "standard_error": self.standard_error,
            "about": self.about,
            "prior": self.prior,
            **{name: self._rival(name, score) for name, score in self.rivals.items()},
            "expected_widths": dict(zip(widths.names, widths.after["best"], strict=True)),
            "cost": self.cost,
            **self.details,
            "seconds": self.seconds,
            "warnings": self.warnings,
        }

    def _rival(self, name: str, score: Scored) -> dict[str, Any]:
        arguments, gain = self.rival_arguments[name], lead(self.score, score)
        return {
            "values": next(iter(arguments.values())) if len(arguments) == 1 else arguments,
            "mutual_information": score.mutual_information,
            "standard_error": score.standard_error,
            "gain": gain.value,
            "gain_error": gain.error,
        }


def joint_summary(optimum: OptimalDesign | None, ranking: Design | None) -> dict[str, Any]:
    """The entries of `summary.json`, for a study that optimises, ranks, or does both."""
    parts = [result.summary() for result in (ranking, optimum) if result]
    summary = {key: value for part in parts for key, value in part.items()}
    summary["verdict"] = "\n".join(part["verdict"] for part in reversed(parts))
    for key in {"seconds", "simulations"} & summary.keys():
        summary[key] = sum(part.get(key, 0) for part in parts)
    return summary | {"warnings": [warning for part in parts for warning in part["warnings"]]}


def _shown(argument: Any) -> str:
    entries = np.atleast_1d(argument).tolist()
    texts = (f"{entry:.4g}" if isinstance(entry, float) else str(entry) for entry in entries)
    runs = [(text, len(list(run))) for text, run in groupby(texts)]
    shown = [text + f" ({count} times)" * (count > 1) for text, count in runs]
    return ", ".join(shown[:_MOST_SHOWN] + ["…"] * (len(shown) > _MOST_SHOWN))
