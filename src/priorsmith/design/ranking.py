"""Experiments, ranked by their information."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.core.results import Tabular, aligned, with_warnings
from priorsmith.design.score import Score, Scored, estimate, lead
from priorsmith.priors.result import OptimalPrior

CLEAR = 3.0  # standard errors


@dataclass(frozen=True, eq=False, repr=False)
class Design(Tabular):
    """The alternatives' `names`, most informative first, and their optimal `priors` or scores."""

    names: tuple[str, ...]
    priors: tuple[OptimalPrior | Score, ...]
    label: str = "information of the optimal prior"

    def __repr__(self) -> str:
        values = map(estimate, self.priors)
        rows = zip(self.ranks, self.names, values, strict=True)
        lines = aligned([[f"{rank:>3}", name, f"{value} nats"] for rank, name, value in rows])
        return with_warnings([*lines, "", self.verdict()], self.warnings)

    @property
    def ranks(self) -> list[int]:
        """One more than the number of alternatives that are clearly better."""
        return [1 + sum(_beats(other, prior) for other in self.priors) for prior in self.priors]

    @property
    def warnings(self) -> tuple[str, ...]:
        """Each alternative's own, but with one line for all that fell short of the tolerance."""
        named = list(zip(self.names, self.priors, strict=True))
        lines = [
            f"'{name}': {warning}"
            for name, prior in named
            for warning in prior.warnings
            if not warning.startswith("the tolerance")
        ]
        if short := [f"'{name}'" for name, prior in named if not prior.converged]:
            who = "any alternative" if len(short) == len(named) else ", ".join(short)
            lines.insert(0, f"the tolerance was not reached for {who}; the ranks allow for that")
        return tuple(lines)

    def verdict(self) -> str:
        tied = [f"'{name}'" for name, rank in zip(self.names, self.ranks, strict=True) if rank == 1]
        if len(tied) > 1:
            return f"{', '.join(tied[:-1])} and {tied[-1]} cannot be told apart at the top."
        margin = lead(*self.priors[:2])
        return f"{tied[0]} is the most informative, {margin} nats ahead of '{self.names[1]}'."

    def to_columns(self) -> dict[str, list[Any]]:
        best = self.priors[0]
        table: dict[str, list[Any]] = {"design": list(self.names), "rank": self.ranks}
        for key in ("mutual_information", "standard_error", "upper_bound", "converged"):
            table[key] = [getattr(prior, key) for prior in self.priors]
        return table | {
            "behind_best": [best.mutual_information - p.mutual_information for p in self.priors],
            "behind_best_error": [0.0, *(lead(best, prior).error for prior in self.priors[1:])],
            "atoms": [len(p.atoms) if isinstance(p, OptimalPrior) else None for p in self.priors],
        }

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict(),
            "best": self.names[0],
            "ranking": self.names,
            "simulations": sum(prior.details.get("simulations", 0) for prior in self.priors),
            "seconds": sum(prior.seconds for prior in self.priors),
            "warnings": self.warnings,
        }


def rank_scores(scores: Mapping[str, Scored], label: str = Design.label) -> Design:
    """Rank experiments, whether of formulas, simulators or tables. `label` says by what."""
    if len(scores) < 2:
        raise InputError("a ranking needs two alternatives or more")
    names = sorted(scores, key=lambda name: -scores[name].mutual_information)
    return Design(tuple(names), tuple(scores[name] for name in names), label)


def _beats(first: Scored, second: Scored) -> bool:
    """Whether `first` is clearly above all that a better prior might make of `second`."""
    margin = CLEAR * lead(first, second).error + 1e-12
    # Priors of draws fall short alike, and their upper figure holds the error already.
    drawn = all(getattr(score, "representation", "") == "draws" for score in (first, second))
    ceiling = second.mutual_information if drawn else second.upper_bound
    return first.mutual_information > ceiling + margin
