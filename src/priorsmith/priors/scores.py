"""The scores of rival priors."""

import math
from dataclasses import dataclass
from typing import Any

from priorsmith.core.results import Tabular, with_warnings
from priorsmith.priors.result import OptimalPrior

_COLUMNS = ("mutual_information", "standard_error", "shortfall", "shortfall_standard_error")


@dataclass(frozen=True)
class RivalScore:
    """I and max f_KL - I, in nats. Both are NaN for a prior that the model does not have."""

    name: str
    mutual_information: float = math.nan
    standard_error: float = math.nan
    shortfall: float = math.nan
    shortfall_standard_error: float = math.nan
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class RivalScores(Tabular):
    scores: tuple[RivalScore, ...]

    def __getitem__(self, name: str) -> RivalScore:
        return {score.name: score for score in self.scores}[name]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"rival '{s.name}': {text}" for s in self.scores for text in s.warnings)

    def beside(self, optimal: OptimalPrior) -> "RivalScores":
        """With the optimal prior first. Its shortfall is its gap."""
        error = optimal.standard_error
        first = RivalScore("optimal", optimal.mutual_information, error, optimal.gap, error)
        return RivalScores((first, *self.scores))

    def to_columns(self) -> dict[str, list[Any]]:
        numbers = {key: [getattr(score, key) for score in self.scores] for key in _COLUMNS}
        return {"prior": [score.name for score in self.scores], **numbers}

    def __repr__(self) -> str:
        lines = [
            f"{s.name:14} I = {s.mutual_information:.4f}, shortfall {s.shortfall:.3g} nats"
            for s in self.scores
        ]
        return with_warnings(lines, self.warnings)
