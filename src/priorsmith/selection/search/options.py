"""The ways in which a search may simplify a model, and choices among them."""

import re
from itertools import combinations

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, under
from priorsmith.core.space import Space
from priorsmith.selection.automatic import box_faces
from priorsmith.selection.candidate import Restriction
from priorsmith.settings.select import SimplestSettings

FREE = -1
MOST_OPTIONS = 2000
Choice = tuple[int, ...]  # for each parameter, the option that it takes, or FREE


class Options:
    """Each option holds its `owner` at a `value`, or ties it to an earlier `partner`."""

    def __init__(self, space: Space, settings: SimplestSettings) -> None:
        self.space = space
        with under("fix"):
            held = _held(space, settings)
        with under("tie"):
            pairs = _pairs(space, settings)
        if not (held or pairs):
            raise InputError("there is nothing to search over: give values under `fix`, or `tie`")
        self.owner: Array = np.array([owner for owner, _ in held + pairs])
        self.value: Array = np.array([value for _, value in held] + [np.nan] * len(pairs))
        self.partner: Array = np.array([FREE] * len(held) + [partner for _, partner in pairs])
        self._fixing = {entry: i for i, entry in enumerate(held)}
        self._tying = {entry: len(held) + i for i, entry in enumerate(pairs)}
        self.whole: Choice = (FREE,) * space.dimension

    def __len__(self) -> int:
        return len(self.owner)

    def of(self, column: int) -> list[int]:
        return list(np.flatnonzero(self.owner == column).tolist())

    def changed(self, choice: Choice, freed: int = FREE, option: int = FREE) -> Choice:
        """With the parameter `freed` set free, and `option` taken. Equal models come out equal."""
        entries = list(choice)
        if freed != FREE:
            entries[freed] = FREE
        if option != FREE:
            entries[self.owner[option]] = int(option)
        for column, partner in self.ties(tuple(entries)):
            if (own := entries[partner]) != FREE:
                fixing = self._fixing.get((column, float(self.value[own])), entries[column])
                entries[column] = self._tying.get((column, int(self.partner[own])), fixing)
        return tuple(entries)

    def variants(self, choice: Choice, column: int) -> list[Choice]:
        """The choices that differ from `choice` in one parameter alone."""
        others = [option for option in (FREE, *self.of(column)) if option != choice[column]]
        return [self.changed(choice, column, option) for option in others]

    def ties(self, choice: Choice) -> list[tuple[int, int]]:
        """Each tied parameter in turn, with its partner."""
        first = len(self._fixing)
        return [(i, int(self.partner[own])) for i, own in enumerate(choice) if own >= first]

    def followers(self, choice: Choice) -> Array:
        """(d, d) booleans: in each column, the parameters that move with that one."""
        moving = np.eye(len(choice), dtype=bool)
        for column, partner in self.ties(choice):
            moving[column] |= moving[partner]
        return moving

    def applied(self, choice: Choice, theta: Array) -> Array:
        """`theta` (n, d), with the fixed and the tied parameters put in place."""
        theta, own = theta.copy(), np.array(choice)
        theta[:, own != FREE] = self.value[own[own != FREE]]
        for column, partner in self.ties(choice):
            theta[:, column] = theta[:, partner]
        return theta.clip(self.space.lower, self.space.upper)

    def restriction(self, choice: Choice, also: dict[str, float] | None = None) -> Restriction:
        names, first = self.space.names, len(self._fixing)
        fix = {names[i]: float(self.value[own]) for i, own in enumerate(choice) if 0 <= own < first}
        tie: dict[int, list[str]] = {}
        if ties := self.ties(choice):
            roots = self.followers(choice).argmax(axis=1)
            for column, _ in ties:
                tie.setdefault(roots[column], [names[roots[column]]]).append(names[column])
        return Restriction(self.space, fix | (also or {}), list(tie.values()))


def _named(space: Space, name: str) -> list[int]:
    """A `*` stands for any text."""
    pattern = ".*".join(map(re.escape, name.split("*")))
    if name in space.names:
        return [space.index(name)]
    return [i for i, own in enumerate(space.names) if re.fullmatch(pattern, own)] or [
        space.index(name)
    ]


def _held(space: Space, settings: SimplestSettings) -> list[tuple[int, float]]:
    if settings.fix is None:
        return [(space.index(n), value) for face in box_faces(space) for n, value in face.items()]
    held: dict[tuple[int, float], None] = {}
    for name, values in settings.fix.items():
        for i in _named(space, name):
            ends = {"lower": space.lower[i], "upper": space.upper[i]}
            for given in values:
                value = float(ends[given] if isinstance(given, str) else given)
                if not np.isfinite(value):
                    raise InputError(f"'{space.names[i]}' has no {given} bound")
                if not space.lower[i] <= value <= space.upper[i]:
                    Restriction(space, {space.names[i]: value})  # which explains
                held[i, value] = None
    require_within(len(held), MOST_OPTIONS, "values to try")
    return sorted(held)


def _pairs(space: Space, settings: SimplestSettings) -> list[tuple[int, int]]:
    pairs = set()
    for names in settings.tie:
        group = sorted({i for name in names for i in _named(space, name)})
        if len(group) < 2:
            raise InputError(f"{names} names only one parameter")
        pairs |= {(second, first) for first, second in combinations(group, 2)}
    require_within(len(pairs), MOST_OPTIONS, "pairs to try")
    return sorted(pairs)
