"""Candidates: parts of a parameter space, cut out by fixing, tying or listing points."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar, cast

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space, with_parents
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model
from priorsmith.settings.model import ModelSettings
from priorsmith.settings.select import SelectSettings

PRIORS = ("jeffreys", "given", "optimal")
Own = TypeVar("Own")  # a Model, a Likelihood or a Simulator
Whole = TypeVar("Whole", bound=Fittable)


@dataclass(frozen=True, eq=False)
class Candidate(Generic[Own]):
    """What is left after `fix` and `tie`, under `prior`; or `points` of equal weight.

    `model` replaces the model that the other candidates share.
    """

    prior: str = "jeffreys"
    fix: Mapping[str, float] = field(default_factory=dict)
    tie: Sequence[Sequence[str]] = ()
    points: Sequence[Mapping[str, float]] | None = None
    model: Own | None = None

    def __post_init__(self) -> None:
        if self.prior not in PRIORS:
            raise InputError(unknown_name("prior", self.prior, PRIORS))


def candidates_from(
    settings: SelectSettings, build: Callable[[str, ModelSettings], Own]
) -> dict[str, Candidate[Own]]:
    """The listed candidates of a study. `build(name, settings)` makes one's own model."""
    candidates = {}
    for name, given in settings.candidates.items():
        with naming(name):
            own = build(name, given.model) if given.model else None
        candidates[name] = Candidate(given.prior, given.fix, given.tie, given.points, own)
    return candidates


def naming(candidate: str) -> AbstractContextManager[None]:
    """Any refusal inside the block names the candidate."""
    return under(f"candidate '{candidate}'")


class Restriction:
    """The part of `full` where `fix` and `tie` hold. It needs no likelihood.

    `space` has the free parameters. A tied group goes by its first name and that one's
    distribution, or by the range that all of the group share.
    """

    def __init__(
        self,
        full: Space,
        fix: Mapping[str, float] | None = None,
        tie: Sequence[Sequence[str]] = (),
    ) -> None:
        self.full = full
        self.fix = dict(fix or {})
        self.tie = [list(group) for group in tie]
        self._constants = np.full(full.dimension, np.nan)
        self._columns = np.full(full.dimension, -1)  # where each parameter stands among the free
        for name in self.fix:
            full.index(name)
        free: dict[str, Any] = {}
        self._renamed: dict[str, float | str] = {}
        for group in _groups(full, self.tie + _without_spread(full, self.fix)):
            indices = [full.index(name) for name in group]
            if given := {name: self.fix[name] for name in group if name in self.fix}:
                self._constants[indices] = value = _common_value(full, group, given)
                self._renamed |= dict.fromkeys(group, value)
            else:
                self._columns[indices] = len(free)
                free[group[0]] = _common_range(full, group)
                self._renamed |= dict.fromkeys(group[1:], group[0])
        if not (free or full.allowed(self._constants)):
            raise InputError(f"the constraint forbids {full.describe(self._constants)}")
        self.space = full if len(free) == full.dimension else self._free_space(free)

    def _free_space(self, free: dict[str, Any]) -> Space:
        """The free parameters keep their own prior, and the constraint holds for the whole."""
        full = self.full

        def allowed(points: Array) -> Array:
            return full.allowed(self.expand(points))

        return Space(
            with_parents(free, self._renamed),
            constraint=allowed if full.constraint and free else None,
            periodic=[name for name in free if full.periodic[full.index(name)]],
        )

    def expand(self, free: Array) -> Array:
        """(n, free parameters) -> (n, all parameters)."""
        theta = np.tile(self._constants, (len(free), 1))
        varying = self._columns >= 0
        theta[:, varying] = free[:, self._columns[varying]]
        return theta

    def points(self, listed: Sequence[Mapping[str, float]] | None) -> WeightedPoints | None:
        """The `listed` points in the free parameters, or the only point when none is free."""
        if listed is None and self.space.dimension:
            return None
        rows = [self._free_values(point) for point in listed or [{}]]
        points = np.array(rows, dtype=float).reshape(len(rows), self.space.dimension)
        return WeightedPoints(self.space.names, points, np.full(len(rows), 1 / len(rows)))

    def project(self, theta: Array) -> Array:
        """(n, all parameters) -> (n, free parameters), within their bounds."""
        free = theta[:, [self.full.index(name) for name in self.space.names]]
        return free.clip(self.space.lower, self.space.upper)

    def restrict(self, model: Whole) -> Whole:
        """`model` as a function of the free parameters."""
        if self.space.dimension == self.full.dimension:
            return model
        if isinstance(model, Likelihood):
            return cast(Whole, model.derived(self.expand, self.space))
        return cast(Whole, self._of_predictions(cast(Model, model)))

    def _of_predictions(self, model: Model) -> Model:
        def restricted(free: Array) -> Array:
            return model.computed(self.expand(free))

        layout = model.layout and replace(model.layout, columns=self._columns[model.layout.columns])
        return model.derived(restricted, self.space, model.noise.substituted(self._renamed), layout)

    def describe(self) -> str:
        fixed = [f"{name} = {value:g}" for name, value in self.fix.items()]
        return ", ".join(fixed + [" = ".join(group) for group in self.tie])

    def _free_values(self, point: Mapping[str, float]) -> Array:
        for name in point.keys() & self.fix.keys():
            _common_value(self.full, [name], {"fix": self.fix[name], "points": point[name]})
        pinned = Restriction(self.full, self.fix | dict(point), self.tie)
        if pinned.space.dimension:
            raise InputError(f"the point {dict(point)} has no value for '{pinned.space.names[0]}'")
        return pinned._constants[[self.full.index(name) for name in self.space.names]]


def _without_spread(space: Space, fix: Mapping[str, float]) -> list[list[str]]:
    """Where a population's spread is fixed at zero, its members are tied to its centre."""
    return [
        [str(population.member.centre), *(space.names[i] for i in population.columns)]
        for population in space.populations
        if fix.get(str(population.member.spread)) == 0
    ]


def _groups(space: Space, tie: list[list[str]]) -> list[list[str]]:
    """Every parameter in one group of equal ones, in the order of the space."""
    labels = np.arange(space.dimension)
    for names in tie:
        joined = labels[[space.index(name) for name in names]]
        labels[np.isin(labels, joined)] = joined.min()
    return [[space.names[i] for i in np.flatnonzero(labels == k)] for k in np.unique(labels)]


def _common_value(space: Space, group: list[str], given: Mapping[str, float]) -> float:
    if len(set(given.values())) > 1:
        raise InputError(f"{' = '.join(group)} cannot take two values: {dict(given)}")
    value = next(iter(given.values()))
    for name in group:
        lower, upper = space.lower[space.index(name)], space.upper[space.index(name)]
        if not lower <= value <= upper:
            raise InputError(f"{name} = {value:g} is outside its range [{lower:g}, {upper:g}]")
    return value


def _common_range(space: Space, group: list[str]) -> Any:
    indices = [space.index(name) for name in group]
    lower, upper = space.lower[indices].max(), space.upper[indices].min()
    if not lower < upper:
        raise InputError(f"{' and '.join(group)} are tied, but their ranges do not overlap")
    for name, i in zip(group, indices, strict=True):
        if (space.lower[i], space.upper[i]) == (lower, upper):
            return space.parameters[name]
    return lower, upper
