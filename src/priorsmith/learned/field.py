"""The candidates of a choice between simulators, and the first simulations of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.learned.proposals import exploring, require_learnable
from priorsmith.models.model import Model, checked_length
from priorsmith.models.simulator import Chunk, Simulator
from priorsmith.selection.candidate import Candidate, Restriction, naming

PILOT_SHARE = 0.35
FEWEST_EACH = 300
MOST_SIMULATIONS = 500_000
MOST_SCORES = 20_000_000  # simulations × candidates
Candidates = Mapping[str, Candidate[Any]]  # an own model is a Simulator, or a Model


@dataclass(frozen=True, eq=False)
class Entrant:
    """A candidate, with the simulator that it runs on and its `points`, if it is a set of them."""

    name: str
    prior: str
    simulator: Simulator
    restriction: Restriction
    points: WeightedPoints | None
    own: bool
    observed: Array | None = None  # its NaN are missing data

    @property
    def space(self) -> Space:
        return self.restriction.space

    def describe(self) -> str:
        count = 0 if self.points is None else len(self.points)
        prior = f"{count} point{'s' * (count > 1)}" if count else f"{self.prior} prior"
        parts = [self.simulator.function.name * self.own, self.restriction.describe(), prior]
        return "; ".join(filter(None, parts))

    def simulate(self, theta: Array, seed: int) -> Array:
        """At points (n, d) of the whole simulator, without the data that were not observed."""
        with naming(self.name):
            data = self.simulator.run(theta, seed)
            if self.observed is None:
                return data
            checked_length(np.nan_to_num(self.observed), data.shape[1])
            return data[:, ~np.isnan(self.observed)]

    def pilot(self, count: int, seed: int) -> tuple[Array, Chunk]:
        """Free parameters to learn the likelihood from, and their request.

        The first rows do not depend on `count`, so that a check can try them ahead of the run.
        """
        rng = generator(seed, "pilot", self.name)
        if self.points is not None:
            free = self.points.points[np.arange(count) % len(self.points)]
        else:
            free = self.space.sample(count, rng)
            if self.prior != "given" and self.space.bounded and not self.space.discrete.any():
                free[count // 4 :] = exploring(self.space, count - count // 4, rng)
        return free, Chunk(self.restriction.expand(free), child_seed(seed, "pilot", self.name))


def entrants(
    simulator: Simulator, candidates: Candidates, budget: int, observed: Array | None = None
) -> list[Entrant]:
    require_within(budget, MOST_SIMULATIONS, "simulations")
    require_within(budget * len(candidates), MOST_SCORES, "simulations × candidates")
    if budget < FEWEST_EACH * len(candidates):
        raise InputError(
            f"`simulations` is {budget}, but {len(candidates)} candidates need at least "
            f"{FEWEST_EACH * len(candidates)}"
        )
    found = []
    for name, candidate in candidates.items():
        own = candidate.model
        source = own.as_simulator() if isinstance(own, Model) else own or simulator
        with naming(name):
            restriction = Restriction(source.space, candidate.fix, candidate.tie)
            points = restriction.points(candidate.points)
            if candidate.prior == "optimal" and points is None:
                restriction.space.require_box("the optimal prior")
        found.append(
            Entrant(name, candidate.prior, source, restriction, points, own is not None, observed)
        )
    return found


class JointSpace:
    """All the simulators' parameters side by side, and a switch for each simulator but the first.

    One likelihood learnt over it serves every candidate, on one scale.
    """

    def __init__(self, field: list[Entrant]) -> None:
        self._simulators = list(dict.fromkeys(entrant.simulator for entrant in field))
        parameters: dict[str, object] = {}
        self._starts = []
        for number, simulator in enumerate(self._simulators):
            self._starts.append(len(parameters))
            parameters |= {f"{number} {k}": v for k, v in simulator.space.parameters.items()}
            parameters |= {f"{number}": (0, 1)} if number else {}
        self.space = Space(parameters)
        self._idle = self.space.from_unit(np.full(len(parameters), 0.5))
        self._idle[[name.isdigit() for name in parameters]] = 0

    def lift(self, entrant: Entrant, free: Array) -> Array:
        """An entrant's free parameters (n, d) -> (n, all)."""
        number, theta = self._simulators.index(entrant.simulator), entrant.restriction.expand(free)
        own = np.column_stack([theta, np.ones(len(free))]) if number else theta
        joint = np.tile(self._idle, (len(free), 1))
        joint[:, self._starts[number] : self._starts[number] + own.shape[1]] = own
        return joint


def require_same_data(data: Array, first: Array, observed: Array | None, budget: int) -> None:
    """Refuse an entrant's `data` (n, m) unless they match the `first`'s and the observation."""
    require_learnable(data.shape[1], budget)
    if observed is not None:
        checked_length(np.nan_to_num(observed), data.shape[1])
    if data.shape[1] != first.shape[1]:
        raise InputError(
            f"it simulates {data.shape[1]} numbers, but the first candidate {first.shape[1]}"
        )
