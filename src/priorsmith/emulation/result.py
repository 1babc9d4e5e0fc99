"""An emulator for one question, with its error on calls that did not train it."""

from dataclasses import dataclass, field
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.emulation.emulator import Emulator
from priorsmith.models.budget import Calls

WIDTHS, NATS = "noise widths", "nats of log-likelihood"


@dataclass(frozen=True, eq=False)
class Emulation:
    """`error` is a root mean square over the calls `checks`, in `unit`; `worst` is the largest.

    `calls` counts those of every section so far. One that serves a fit has `draws` of the
    posterior, and the errors of its candidates in `parts`.
    """

    emulator: Emulator
    checks: Calls
    error: float
    worst: float
    unit: str
    calls: int = 0
    warnings: tuple[str, ...] = ()
    draws: Array | None = None
    parts: dict[str, float] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """Entries for a section's `summary.json`."""
        own = {"error": self.error, "largest_error": self.worst, "unit": self.unit}
        counts = {"training_calls": len(self.emulator.calls), "checking_calls": len(self.checks)}
        return {"calls": self.calls, "emulator": own | counts}
