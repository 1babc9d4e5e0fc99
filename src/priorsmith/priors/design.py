"""Experiments, ranked by the information of each one's optimal prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.results import Tabular, aligned, with_warnings
from priorsmith.priors.result import OptimalPrior

CLEAR = 3.0  # standard errors


@dataclass(frozen=True, eq=False, repr=False)
class Design(Tabular):
    """The alternatives' `names` and `priors`, most informative first."""

    names: tuple[str, ...]
    priors: tuple[OptimalPrior, ...]

    def __repr__(self) -> str:
        values = [Estimate(p.mutual_information, p.standard_error, p.method) for p in self.priors]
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
        lead = self.priors[0].mutual_information - self.priors[1].mutual_information
        margin = Estimate(lead, _error(*self.priors[:2]), "")
        return f"{tied[0]} is the most informative, {margin} nats ahead of '{self.names[1]}'."

    def to_columns(self) -> dict[str, list[Any]]:
        best = self.priors[0]
        table: dict[str, list[Any]] = {"design": list(self.names), "rank": self.ranks}
        for key in ("mutual_information", "standard_error", "upper_bound", "converged"):
            table[key] = [getattr(prior, key) for prior in self.priors]
        return table | {
            "behind_best": [best.mutual_information - p.mutual_information for p in self.priors],
            "behind_best_error": [0.0, *(_error(best, prior) for prior in self.priors[1:])],
            "atoms": [len(prior.atoms) for prior in self.priors],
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


def rank_priors(priors: Mapping[str, OptimalPrior]) -> Design:
    """Rank experiments by their optimal priors, whether of formulas, simulators or tables."""
    if len(priors) < 2:
        raise InputError("a ranking needs two alternatives or more")
    names = sorted(priors, key=lambda name: -priors[name].mutual_information)
    return Design(tuple(names), tuple(priors[name] for name in names))


def _error(first: OptimalPrior, second: OptimalPrior) -> float:
    return math.hypot(first.standard_error, second.standard_error)


def _beats(first: OptimalPrior, second: OptimalPrior) -> bool:
    """Whether `first` is clearly above all that a better prior might make of `second`."""
    return first.mutual_information > second.upper_bound + CLEAR * _error(first, second) + 1e-12
