"""The optimal prior, with the bound that says how far from optimal it can be."""

import math
from dataclasses import dataclass, field
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.priors.reading.verdict import Resolution


@dataclass(frozen=True, eq=False, repr=False)
class PriorDraws(WeightedPoints):
    """Draws from a prior of too many atoms to list. `log_mass` normalises its density."""

    log_mass: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPrior(Tabular):
    """`mutual_information` ≤ capacity ≤ `upper_bound`, in nats.

    `standard_error` is that of the gap, and 0 without sampling. `method` names the evaluator.
    `predictions` (K, m) belong to the atoms, where the model has any. `details` join the summary.

    Where atoms would be too many, `atoms` are weighted draws from the prior. The error is then
    that of I, and the bound is an estimate. A simulator's prior brings its own `resolution`.
    """

    atoms: WeightedPoints | PriorDraws
    mutual_information: float
    upper_bound: float
    standard_error: float
    tolerance: float
    converged: bool
    method: str
    steps: int
    seconds: float
    predictions: Array | None = None
    warnings: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    resolution: Resolution | None = None

    @property
    def representation(self) -> str:
        return "draws" if isinstance(self.atoms, PriorDraws) else "atoms"

    @property
    def gap(self) -> float:
        return self.upper_bound - self.mutual_information

    def __repr__(self) -> str:
        error = f" ± {self.standard_error:.1g}" if self.standard_error else ""
        digits = 2 if self.representation == "draws" else 4 if self.standard_error else 7
        status = "converged" if self.converged else "not converged"
        headline = (
            f"OptimalPrior({len(self.atoms)} {self.representation}, "
            f"I = {self.mutual_information:.{digits}f} nats "
            f"= {self.mutual_information / math.log(2):.3f} bits, gap {self.gap:.2g}{error}, "
            f"{status}, {self.method})"
        )
        return with_warnings([headline], self.warnings)

    def to_columns(self) -> dict[str, Any]:
        return self.atoms.to_columns()

    def summary(self) -> dict[str, Any]:
        """The entries of `summary.json`."""
        return {
            "mutual_information": self.mutual_information,
            "upper_bound": self.upper_bound,
            "gap": self.gap,
            "standard_error": self.standard_error,
            "tolerance": self.tolerance,
            "converged": self.converged,
            "representation": self.representation,
            "atoms": len(self.atoms),
            "evaluator": self.method,
            "steps": self.steps,
            "seconds": self.seconds,
            **self.details,
            "warnings": list(self.warnings),
        }


def unreached(tolerance: float, gap: float, error: float, advice: str) -> str:
    """The warning for a tolerance that was not reached."""
    size = f"{gap:.2g}, with a standard error of {error:.1g}" if error else f"{gap:.2g}"
    return (
        f"the tolerance {tolerance:g} was not reached: the gap is {size}. "
        f"The best prior found is kept. {advice}"
    ).strip()
