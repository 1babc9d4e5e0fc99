"""Ever simpler models, each with one more parameter fixed, and the information that each loses."""

import json
from dataclasses import dataclass
from typing import Any

from priorsmith.core.estimate import Estimate
from priorsmith.core.results import Tabular, aligned, listed

_MOST_NAMED = 8


@dataclass(frozen=True)
class Rung:
    """`fix` has the parameters in the order that they were fixed; `free` counts the others."""

    fix: dict[str, float]
    free: int
    information_lost: Estimate

    @property
    def name(self) -> str:
        return f"{self.free} free" if self.fix else "full"

    @property
    def step(self) -> str:
        """What this rung adds to the one above."""
        return [f"{name} = {value:g}" for name, value in self.fix.items()][-1] if self.fix else ""


@dataclass(frozen=True, eq=False, repr=False)
class Ladder(Tabular):
    """`rungs` run from the full model to one with nothing free. Losses are in nats."""

    rungs: tuple[Rung, ...]
    acceptable_loss: float

    @property
    def simplest(self) -> Rung:
        return [r for r in self.rungs if r.information_lost.value <= self.acceptable_loss][-1]

    def sentence(self) -> str:
        rung = self.simplest
        if len(self.rungs) == 1:
            return "This model has too many parameters to search for a simpler one."
        if not rung.fix:
            return f"No parameter can be fixed for {self.acceptable_loss:g} nats or less."
        values = listed([f"{n} = {v:g}" for n, v in rung.fix.items()], most=_MOST_NAMED)
        left = f"{rung.free} parameter{'s' * (rung.free != 1)}"
        return f"Fixing {values} leaves {left}, and loses {rung.information_lost.value:.3f} nats."

    def __repr__(self) -> str:
        rows = [[rung.name, rung.step, str(rung.information_lost)] for rung in self.rungs]
        return "\n".join([*aligned([["model", "fixes", "nats lost"], *rows]), "", self.sentence()])

    def to_columns(self) -> dict[str, Any]:
        return {
            "free_parameters": [rung.free for rung in self.rungs],
            "parameter": [next(reversed(rung.fix), None) for rung in self.rungs],
            "value": [next(reversed(rung.fix.values()), None) for rung in self.rungs],
            "information_lost": [rung.information_lost.value for rung in self.rungs],
            "standard_error": [rung.information_lost.error for rung in self.rungs],
        }

    def summary(self) -> dict[str, Any]:
        rung = self.simplest
        lost = rung.information_lost
        return {"fix": rung.fix, "information_lost": lost.value, "standard_error": lost.error}

    def candidates(self) -> str:
        """YAML to paste under a study's `select`. Only a given prior exists for every model."""
        lines = ["candidates:"]
        for rung in self.rungs:
            note = ", the simplest that is enough" * (rung is self.simplest)
            fix = json.dumps(rung.fix, ensure_ascii=False)
            lost = f"loses {rung.information_lost.value:.2f} nats{note}"
            lines.append(f"  {rung.name}: {{prior: given, fix: {fix}}}  # {lost}")
        return "\n".join(lines) + "\n"
