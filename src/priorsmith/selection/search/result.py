"""What a search found."""

from dataclasses import dataclass
from typing import Any

from priorsmith.core.results import Tabular, listed

CLOSE = 2.0  # in -2 log of the odds; a rival within this is too close to choose by
_NAMED = 12


@dataclass(frozen=True, eq=False)
class Found:
    """A model, as its candidate is written. It scores `behind` the best, in units of -2 log L."""

    name: str
    fix: dict[str, float]
    tie: list[list[str]]
    free: list[str]
    behind: float


@dataclass(frozen=True, eq=False)
class Search(Tabular):
    """`models` are the simplest that is enough, and then its rivals. `column` is the criterion.

    `chances` has, for each parameter that was searched over, the weight of the models that need it.
    """

    column: str
    models: tuple[Found, ...]
    chances: dict[str, float]
    models_fitted: int
    restarts_agreeing: int  # that met the best model by themselves
    calls: int

    @property
    def simplest(self) -> Found:
        return self.models[0]

    def to_columns(self) -> dict[str, list[Any]]:
        return {
            "parameter": list(self.chances),
            "chance_needed": list(self.chances.values()),
            "free_in_simplest": [name in self.simplest.free for name in self.chances],
        }

    def summary(self) -> dict[str, Any]:
        best = self.simplest
        return {
            "simplest": {"fix": best.fix, "tie": best.tie, "free": best.free},
            "rivals": [vars(model) for model in self.models[1:]],
            "chance_needed": self.chances,
            "models_fitted": self.models_fitted,
            "restarts_agreeing": self.restarts_agreeing,
            "calls": self.calls,
        }

    def verdict(self, criterion: str) -> list[str]:
        best, *rivals = self.models
        changes = [f"{name} = {value:g}" for name, value in best.fix.items()]
        changes += [" = ".join(group) for group in best.tie]
        what = f"has {listed(changes, most=_NAMED)}" if changes else "is the whole model"
        if len(changes) > len(best.free) > 0:
            what = f"leaves only {listed(best.free, most=_NAMED)} free"
        lines = [
            f"By {criterion}, the best of {self.models_fitted:,} models that were fitted {what}."
        ]
        close = [rival for rival in rivals if rival.behind < CLOSE]
        if open_names := [n for n in self.chances if any(_differ(best, r, n) for r in close)]:
            names = listed(open_names, most=_NAMED)
            lines.append(f"Rivals that are too close to rule out differ from it in {names}.")
        return lines


def _differ(one: Found, other: Found, name: str) -> bool:
    return (name in one.free, one.fix.get(name)) != (name in other.free, other.fix.get(name))
