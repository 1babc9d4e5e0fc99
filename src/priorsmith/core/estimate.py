"""A computed number that carries its error and how it was found."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value that does not exist is NaN, and its `method` is the reason.

    A `bound` of "<" says that the truth is at most `value`, and ">" that it is at least that.
    """

    value: float
    error: float
    method: str
    bound: str = ""

    @classmethod
    def missing(cls, reason: str) -> "Estimate":
        return cls(math.nan, math.nan, reason)

    @property
    def exists(self) -> bool:
        return not math.isnan(self.value)

    def __str__(self) -> str:
        if not self.exists:
            return "-"
        if self.bound:
            return f"{self.bound} {self.value:.1f}"
        if self.error < 5e-4:
            return f"{self.value:.3f}"
        digits = 3 if self.error < 0.02 else 2 if self.error < 0.5 else 1
        return f"{self.value:.{digits}f} ± {self.error:.{digits}f}"
