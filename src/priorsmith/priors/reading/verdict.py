"""The verdict on what an experiment resolves."""

from dataclasses import dataclass
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.core.results import Tabular, listed
from priorsmith.models.redundancy import Redundancy

ENOUGH_WEIGHT = 0.25
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False, repr=False)
class Resolution(Tabular):
    """`directions` counts the combinations of parameters that the experiment resolves.

    `shares` (d,) are the prior's weight for which the data rule out both bounds of a parameter.
    They are 0 for one in `redundancy`, for which the others can make up exactly.
    """

    names: tuple[str, ...]
    directions: int
    shares: Array
    redundancy: Redundancy

    @property
    def resolved(self) -> tuple[str, ...]:
        pairs = zip(self.names, self.shares, strict=True)
        return tuple(name for name, share in pairs if share >= ENOUGH_WEIGHT)

    @property
    def unresolved(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.resolved)

    def sentences(self) -> list[str]:
        count = f"{self.directions or 'no'} direction{'s' * (self.directions != 1)}"
        alone = listed(list(self.resolved), most=_MOST_NAMED) if self.resolved else "none"
        lines = [f"The experiment resolves {count}. Parameters resolved on their own: {alone}."]
        notes = [str(group) for group in self.redundancy.groups]
        if ignored := self.redundancy.ignored:
            notes.append(f"nothing depends on {listed(list(ignored), 'or', _MOST_NAMED)}")
        return lines + [f"At any precision, {'; '.join(notes)}."] * bool(notes)

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def to_columns(self) -> dict[str, Any]:
        notes = dict.fromkeys(self.redundancy.ignored, "nothing depends on it")
        notes |= {name: str(group) for group in self.redundancy.groups for name in group.names}
        return {
            "parameter": self.names,
            "resolved": [name in self.resolved for name in self.names],
            "weight_ruling_out_bounds": self.shares,
            "redundancy": [notes.get(name) for name in self.names],
        }

    def summary(self) -> dict[str, Any]:
        return {
            "resolved_directions": self.directions,
            "resolved_parameters": self.resolved,
            "unresolved_parameters": self.unresolved,
            "ignored_parameters": self.redundancy.ignored,
            "acting_together": [
                {"parameters": g.names, "directions": g.rank, "combinations": g.combinations}
                for g in self.redundancy.groups
            ],
        }
