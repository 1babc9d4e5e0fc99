"""What one experiment tells, whichever the prior and the question."""

import math
from dataclasses import dataclass, field
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.priors.result import OptimalPrior

_DOUBTFUL = 0.2  # nats


@dataclass(frozen=True, eq=False)
class Score:
    """The information in nats, with the names that an `OptimalPrior` has for it.

    `widths` are the expected widths after the experiment, where they came with it.
    """

    mutual_information: float
    standard_error: float
    method: str
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    widths: Array | None = None

    converged = True

    @property
    def upper_bound(self) -> float:
        """The prior is not searched for, so no better one can raise the score."""
        return self.mutual_information

    @classmethod
    def of(cls, found: Estimate, seconds: float, **details: Any) -> "Score":
        doubt = (
            f"the information is known only to ± {found.error:.2g} nats, as the posteriors have "
            "many modes or long curved ridges"
        )
        warnings = (doubt,) * (found.error > _DOUBTFUL)
        return cls(found.value, found.error, found.method, seconds, warnings, details)


Scored = Score | OptimalPrior


def estimate(score: Scored) -> Estimate:
    return Estimate(score.mutual_information, score.standard_error, score.method)


def lead(first: Scored, second: Scored) -> Estimate:
    """How far `first` is ahead."""
    error = math.hypot(first.standard_error, second.standard_error)
    return Estimate(first.mutual_information - second.mutual_information, error, first.method)
