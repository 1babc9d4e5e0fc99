"""Candidates' scores side by side: the ranking, Bayes factors and a verdict in plain words."""

import math
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.estimate import Estimate
from priorsmith.core.results import Tabular, aligned, listed, with_warnings
from priorsmith.posterior.best_fit import Fit
from priorsmith.selection.search.result import Search

# Each column's name in a sentence, and the sign that makes larger better.
CRITERIA = {
    "log_evidence": ("the evidence", 1),
    "log_nml": ("NML", 1),
    "bic": ("BIC", -1),
    "aic": ("AIC", -1),
    "aicc": ("AICc", -1),
}
_VOTERS = ("log_evidence", "log_nml", "bic")  # AIC asks which predicts best, not which is true
LABELS = {
    "mutual_information": "information",
    "log_nml_normalizer": "NML normaliser",
    "log_evidence": "evidence",
    "log_nml": "NML",
    "bic": "BIC",
    "aic": "AIC",
    "aicc": "AICc",
}
_FIGURES = ("scores", "fits", "search")
TIE = 1e-6
# Kass and Raftery (1995), in natural logarithms of the Bayes factor.
_STRENGTHS = ((1, "too little to choose by"), (3, "positive"), (5, "strong"))


@dataclass(frozen=True, eq=False)
class Row:
    """One candidate. `scores` is keyed as `LABELS`; `dimension` is BIC's d."""

    name: str
    description: str
    dimension: int
    scores: dict[str, Estimate]
    fit: Fit | None = None

    @property
    def complexity(self) -> tuple[float, int]:
        normalizer = self.scores.get("log_nml_normalizer")
        return simplicity(normalizer) if normalizer else math.inf, self.dimension


@dataclass(frozen=True, eq=False)
class Selection(Tabular):
    """The scores of all candidates, in the order given. Information and logarithms are in nats."""

    rows: tuple[Row, ...]
    observation: Array | None = None
    bic_m: float | None = None
    warnings: tuple[str, ...] = ()
    search: Search | None = field(default=None, kw_only=True)  # whose models are the last rows

    def __getitem__(self, name: str) -> Row:
        return {row.name: row for row in self.rows}[name]

    def __repr__(self) -> str:
        columns = self.columns
        lines = [["candidate", "d", *columns]] + [
            [row.name, str(row.dimension), *(str(row.scores[column]) for column in columns)]
            for row in self.ranked()
        ]
        return with_warnings([*aligned(lines), "", *self.verdict()], self.warnings)

    @property
    def columns(self) -> list[str]:
        return [column for column in LABELS if column in self.rows[0].scores]

    def ranking(self, column: str) -> list[Row]:
        """Those that have this score, best first. A tie goes to the smaller NML normaliser."""
        sign = CRITERIA[column][1] if column in CRITERIA else 1
        left = [row for row in self.rows if row.scores[column].exists]
        ranked = []
        while left:
            best = max(sign * row.scores[column].value for row in left)
            tied = [row for row in left if sign * row.scores[column].value >= best - TIE]
            ranked.append(min(tied, key=lambda row: row.complexity))
            left.remove(ranked[-1])
        return ranked

    def ranked(self) -> list[Row]:
        """By a search's criterion; the rest by the evidence, then BIC, then information."""
        order: list[str] = [
            c for c in ("log_evidence", "bic", "mutual_information") if c in self.columns
        ]
        order = [self.search.column, *order] if self.search else order
        rows = [row for column in order for row in self.ranking(column)]
        return list(dict.fromkeys([*rows, *self.rows]))

    def preferred(self) -> dict[str, str]:
        """The winner of each criterion that has one."""
        rankings = {
            c: self.ranking(c) for c in ("mutual_information", *CRITERIA) if c in self.columns
        }
        return {column: rows[0].name for column, rows in rankings.items() if rows}

    def log_bayes_factor(self, name: str, other: str | None = None) -> Estimate:
        """log p(x | name) / p(x | other); `other` is by default the best by the evidence."""
        other = other or self.preferred().get("log_evidence", name)
        first, second = self[name].scores["log_evidence"], self[other].scores["log_evidence"]
        if not (first.exists and second.exists):
            return second if first.exists else first
        if name == other:
            return Estimate(0.0, 0.0, first.method)
        error = math.hypot(first.error, second.error)
        if first.bound and second.bound:
            return Estimate.missing("both evidences are only bounded")
        bound = first.bound or {"<": ">", ">": "<", "": ""}[second.bound]
        return Estimate(first.value - second.value, error, first.method, bound)

    def verdict(self) -> list[str]:
        """What the table says, and where the criteria disagree."""
        if self.search:
            own = replace(self, rows=self.rows[: -len(self.search.models)], search=None)
            others = own.verdict() if len(own.rows) > 1 else []
            return self.search.verdict(CRITERIA[self.search.column][0]) + others
        preferred = self.preferred()
        richest = preferred.get("mutual_information")
        preferred = {column: name for column, name in preferred.items() if column in _VOTERS}
        if not preferred:
            return [f"'{richest}' can learn the most from the data."] if richest else []
        voters: dict[str, list[str]] = {}
        for column, name in preferred.items():
            voters.setdefault(name, []).append(CRITERIA[column][0])
        votes = "; ".join(
            f"{listed(criteria)} prefer{'s' * (len(criteria) == 1)} '{name}'"
            for name, criteria in voters.items()
        )
        lines = [f"The criteria disagree: {votes}." if len(voters) > 1 else _sentence(votes)]
        if len(ranking := self.ranking("log_evidence")) > 1:
            lines.append(self._margin(ranking[0].name, ranking[1].name))
        for column in preferred:
            if absent := [f"'{row.name}'" for row in self.rows if not row.scores[column].exists]:
                lines.append(_sentence(f"{CRITERIA[column][0]} leaves out {listed(absent)}"))
        return lines

    def to_columns(self) -> dict[str, list[Any]]:
        """The ranked table. A score that does not exist is NaN, and its method is the reason."""
        rows = self.ranked()
        estimates = {column: [row.scores[column] for row in rows] for column in self.columns}
        if "log_evidence" in estimates:
            estimates["log_bayes_factor"] = [self.log_bayes_factor(row.name) for row in rows]
        table: dict[str, list[Any]] = {"candidate": [row.name for row in rows]}
        table |= {column: [entry.value for entry in cells] for column, cells in estimates.items()}
        table["free_parameters"] = [row.dimension for row in rows]
        if any(row.fit for row in rows):
            of_data = ("chi_squared", "residual_sum_of_squares") * (self.observation is not None)
            for name in ("log_likelihood", *of_data):
                table[name] = [getattr(row.fit, name, math.nan) for row in rows]
        for column, cells in estimates.items():
            table[f"{column}_error"] = [entry.error for entry in cells]
        for column, cells in estimates.items():
            if any(entry.bound for entry in cells):
                table[f"{column}_bound"] = [entry.bound for entry in cells]
        for column in self.columns:
            table[f"{column}_method"] = [entry.method for entry in estimates[column]]
        return table | {"description": [row.description for row in rows]}

    def fit_columns(self) -> dict[str, list[Any]]:
        """Every best fit, one parameter a row."""
        cells = [
            (row.name, name, value)
            for row in self.ranked()
            if row.fit
            for name, value in zip(row.fit.names, row.fit.point.tolist(), strict=True)
        ]
        return {
            key: [c[i] for c in cells] for i, key in enumerate(("candidate", "parameter", "value"))
        }

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict(),
            "preferred": self.preferred(),
            "ranking": [row.name for row in self.ranked()],
            "bic_m": self.bic_m,
            "missing_data": 0
            if self.observation is None
            else int(np.isnan(self.observation).sum()),
            **(self.search.summary() if self.search else {}),
            "warnings": self.warnings,
        }

    def plot(self, kind: str = "scores") -> Any:
        """A matplotlib figure: `scores`, the best `fits`, or what a `search` found."""
        if kind not in _FIGURES:
            raise InputError(unknown_name("figure", kind, _FIGURES))
        # By name, since a change to a figure must not make the workflow compute anything.
        module = import_module(f"{__name__.partition('.')[0]}.figures.{kind}")
        return getattr(module, f"{kind}_figure")(self)

    def with_search(self, search: Search, rows: list[Row], warnings: list[str]) -> "Selection":
        """A search computes only its own criterion, and those that come with the best fit."""
        every = (*self.rows, *rows)
        absent = Estimate.missing("not computed by the search; list this model under `candidates`")
        blank = {column: absent for row in every for column in row.scores}
        every = tuple(replace(row, scores=blank | row.scores) for row in every)
        return replace(self, rows=every, search=search, warnings=(*self.warnings, *warnings))

    def _margin(self, first: str, second: str) -> str:
        factor = self.log_bayes_factor(first, second)
        strength = next((word for top, word in _STRENGTHS if factor.value < top), "very strong")
        if factor.value < 2 * factor.error:
            strength = "within its error of zero"
        elif factor.bound:
            strength += " at least"
        return f"The log Bayes factor of '{first}' over '{second}' is {factor}: {strength}."


def simplicity(log_normalizer: Estimate) -> float:
    """What breaks ties. A normaliser that does not exist is infinite."""
    return log_normalizer.value if log_normalizer.exists else math.inf


def empty_cells(rows: tuple[Row, ...]) -> tuple[str, ...]:
    """One message for each reason that leaves cells empty."""
    reasons: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for row in rows:
        for column, score in row.scores.items():
            if not score.exists and column not in ("aic", "aicc"):
                names, labels = reasons.setdefault(score.method, ({}, {}))
                names[f"'{row.name}'"] = labels[LABELS[column]] = None
    return tuple(
        f"no {listed(list(labels), 'or')} for {listed(list(names))}: {reason}"
        for reason, (names, labels) in reasons.items()
    )


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
