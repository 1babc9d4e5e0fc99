"""The capacity of a table of measurements, as a record that is read without torch."""

import math
from dataclasses import dataclass
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.core.results import with_warnings
from priorsmith.priors.result import OptimalPrior


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MeasuredPrior(OptimalPrior):
    """`interval` holds the capacity with 95% confidence, and `upper_bound` is its top.

    `rows` (K,) were used of each input. `confusion` (K, K) has the share of them that ratios
    which had not seen them took for each input.
    """

    interval: tuple[float, float]
    rows: Array
    confusion: Array

    @property
    def headline(self) -> str:
        return (
            f"{self.mutual_information:.3f} nats (95%: {self.interval[0]:.3f} to "
            f"{self.interval[1]:.3f}) = {self.mutual_information / math.log(2):.2f} bits, "
            f"from {self.rows.sum():,} rows"
        )

    def __repr__(self) -> str:
        lines = [f"MeasuredPrior({len(self.atoms)} inputs, I = {self.headline})"]
        return with_warnings(lines, self.warnings)

    def summary(self) -> dict[str, Any]:
        rows = dict(zip(map(str, self.atoms.points[:, 0]), self.rows.tolist(), strict=True))
        counts = {"rows_used": sum(rows.values()), "rows_by_input": rows}
        return super().summary() | {"interval": self.interval} | counts
