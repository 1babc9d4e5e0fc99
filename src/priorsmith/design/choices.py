"""The experiments that are open: arguments, the values that they may take, and their cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, unknown_name
from priorsmith.models.function import describe_exception
from priorsmith.settings.design import MAX_VALUES, ChoiceSettings

Values = dict[str, Array]  # by argument: numbers within bounds, or positions in its list
Cost = Callable[..., float]


class Choice:
    """One argument. `present` is its value in the model, or None."""

    def __init__(self, settings: ChoiceSettings, present: Any) -> None:
        self.name, self.spacing = settings.arg, settings.spacing
        self.among = None if settings.among is None else _listed(settings.among)
        self.distinct = bool(self.spacing) or not settings.repeats
        ends: tuple[float, float] = settings.bounds or (0, len(settings.among or []) - 1)
        self.lower: float = ends[0]
        self.upper: float = ends[1]
        depth = 0 if self.among is None else self.among.ndim - 1
        self.single = np.ndim(present) == depth and (
            settings.count is None or (settings.count == 1 and present is not None)
        )
        self.count = settings.count or (1 if self.single else len(present))
        require_within(self.count, MAX_VALUES, f"values of '{self.name}'")
        try:
            settings.require_room(self.count)
        except ValueError as error:
            raise InputError(str(error)) from error
        self.room = settings.room
        self.numeric = self.among is None or (self.among.dtype.kind in "if" and depth == 0)
        rising = present is None or not self.numeric or np.ndim(present) != 1
        rising = rising or bool((np.diff(present) > 0).all())
        ordered = self.numeric and rising if settings.ordered is None else settings.ordered
        self.ordered = ordered or bool(self.spacing)

    def numbers(self, values: Array) -> Array:
        """What `values` stand for."""
        return values if self.among is None else self.among[values.astype(int)]

    def argument(self, values: Array) -> Any:
        """`values` as the model takes them."""
        numbers = self.numbers(values)
        if not self.single:
            return numbers.copy()
        return numbers[0].item() if numbers.ndim == 1 else numbers[0].copy()

    def untied(self, argument: Any) -> Any:
        """`argument`, where equal neighbours among rising values within bounds are a hair apart."""
        if self.among is not None or self.single or not self.ordered:
            return argument
        if (gaps := np.diff(argument)).all() or (gaps < 0).any():
            return argument
        hair = max(1e-7 * self.finest, 1e-14 * max(abs(self.lower), abs(self.upper)))
        shifts = hair * np.arange(len(argument))
        packed = np.maximum.accumulate(argument - shifts).clip(max=self.upper - shifts[-1])
        return (packed + shifts).clip(max=self.upper)

    def locate(self, argument: Any) -> Array | None:
        """The values that stand for `argument`, if this choice allows it."""
        given = np.asarray([argument] if self.single else argument)
        if self.among is None:
            inside = given.dtype.kind in "if" and given.ndim == 1
            inside = inside and bool(((given >= self.lower) & (given <= self.upper)).all())
            return given.astype(float) if inside and self.holds(given) else None
        listed = self.among.tolist()
        if given.ndim == 0 or any(entry not in listed for entry in given.tolist()):
            return None
        values = np.array([listed.index(entry) for entry in given.tolist()], dtype=float)
        return values if self.holds(values) else None

    def options(self, count: int) -> Array:
        """The whole list, or `count` values that crowd toward the lower bound as times do."""
        if self.among is not None:
            return np.arange(len(self.among), dtype=float)
        least = max(1e-4, count**-2)
        if self.lower > 0:  # bounds decades apart ask for all of those decades
            least = min(least, self.lower / (self.upper - self.lower))
        crowded = np.geomspace(least, 0.2, count // (2 if least < 1e-4 else 4))
        unit = np.union1d(np.linspace(0, 1, count - len(crowded)), crowded)
        return self.lower * (1 - unit) + self.upper * unit

    @property
    def finest(self) -> float:
        """The least step from the lower bound that a search takes for granted."""
        return min(1e-3 * (self.upper - self.lower), self.lower if self.lower > 0 else np.inf)

    def fits(self, options: Array, others: Array) -> Array:
        """Whether each of `options` may stand beside `others`."""
        if not self.spacing:
            return ~(np.isin(options, others) & self.distinct)
        gaps = np.abs(self.numbers(options)[:, None] - self.numbers(others))
        return (gaps >= self.spacing * (1 - 1e-9)).all(axis=1)

    def holds(self, values: Array) -> bool:
        return all(self.fits(values[i : i + 1], values[:i])[0] for i in range(len(values)))

    def even(self, count: int) -> Array:
        """From one bound to the other, or a single value in the middle."""
        unit = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        if self.among is not None and self.numeric:
            wanted = self.among[0] * (1 - unit) + self.among[-1] * unit
            nearest = np.abs(wanted[:, None] - self.among).argmin(axis=1).astype(float)
            if self.holds(nearest):
                return nearest
        return self._placed(unit)

    def random(self, count: int, rng: np.random.Generator) -> Array:
        values = self._placed(np.sort(rng.random(count)))
        return values if self.ordered else rng.permutation(values)

    def repaired(self, values: Array) -> Array:
        """Values within bounds, with the rounding taken out of their spacing."""
        order = np.argsort(values, kind="stable")
        shifts = self.spacing * np.arange(len(values), dtype=float)
        if shifts[-1] * (1 + 1e-9) < self.upper - self.lower:
            shifts *= 1 + 1e-12
        digits = 5 - int(np.log10(self.finest))
        packed = np.maximum.accumulate(values[order].round(digits) + 0.0 - shifts)
        packed = packed.clip(self.lower, max(self.upper - shifts[-1], self.lower))
        return (packed + shifts).clip(max=self.upper)[np.argsort(order)]

    def _placed(self, unit: Array) -> Array:
        """Rising numbers of [0, 1], stretched over the room that the spacing leaves."""
        steps = np.arange(len(unit))
        if self.among is None:
            room = self.upper - self.lower - self.spacing * steps[-1]
            return self.repaired(self.lower + room * unit + self.spacing * steps)
        values = self.options(0)
        for _ in range(2):
            taken = steps * self.distinct
            placed = values[np.round(unit * (len(values) - 1 - taken[-1])).astype(int) + taken]
            if self.holds(placed):
                break
            packed = values[:1]
            for value in values[1:, None]:
                packed = np.append(packed, value[self.fits(value, packed)])
            values = packed
        return placed


@dataclass(frozen=True, eq=False)
class Choices:
    """All the arguments to choose. `cost(**arguments)` may be at most `budget`."""

    each: dict[str, Choice]
    present: dict[str, Any]
    cost_function: Cost | None = None
    budget: float = np.inf

    @classmethod
    def read(
        cls,
        settings: Sequence[ChoiceSettings],
        args: Mapping[str, Any],
        cost: Cost | None = None,
        budget: float | None = None,
    ) -> "Choices":
        """`args` are the model's present arguments."""
        for entry in settings:
            if entry.arg not in args and entry.count is None:
                message = unknown_name("argument", entry.arg, args)
                raise InputError(f"{message}. One that `args` leaves out needs a `count`")
        each = {entry.arg: Choice(entry, args.get(entry.arg)) for entry in settings}
        present = {name: args[name] for name in each if args.get(name) is not None}
        return cls(each, present if len(present) == len(each) else {}, cost, budget or np.inf)

    def arguments(self, values: Values) -> dict[str, Any]:
        return {name: choice.argument(values[name]) for name, choice in self.each.items()}

    def even(self, counts: Mapping[str, int] | None = None) -> Values:
        counts = counts or {}
        return {name: c.even(counts.get(name, c.count)) for name, c in self.each.items()}

    def random(self, like: Values, rng: np.random.Generator) -> Values:
        return {name: c.random(len(like[name]), rng) for name, c in self.each.items()}

    def present_values(self) -> Values | None:
        """The present design, if it is one of those that are open."""
        located = {name: self.each[name].locate(value) for name, value in self.present.items()}
        values = {name: found for name, found in located.items() if found is not None}
        counts = [(len(values.get(name, ())), c.count) for name, c in self.each.items()]
        fewer = self.cost_function is not None
        if all(count == most or (fewer and 0 < count < most) for count, most in counts):
            return values if self.affordable(values) else None
        return None

    def cost(self, values: Values) -> float:
        if self.cost_function is None:
            return 0.0
        try:
            total = np.asarray(self.cost_function(**self.arguments(values)), dtype=float)
        except Exception as error:
            raise InputError(f"`cost` raised {describe_exception(error)}") from error
        if total.size != 1 or np.isnan(total).any():
            raise InputError(f"`cost` must return one number, the total, not {total}")
        return min(total.item(), 1e30)

    def affordable(self, values: Values) -> bool:
        return self.cost(values) <= self.budget * (1 + 1e-9)


def positions(values: Sequence[Any], listed: list[Any]) -> list[int]:
    """Where each of `values` first stands among the candidate values."""
    if missing := [value for value in values if value not in listed]:
        raise InputError(f"{missing[0]} is not among the candidate values")
    return [listed.index(value) for value in values]


def _listed(among: Sequence[Any]) -> Array:
    try:
        listed = np.array(among)
    except ValueError as error:
        raise InputError("the entries of `among` must all have one shape") from error
    if listed.dtype.kind == "O" or len({isinstance(entry, str) for entry in among}) > 1:
        raise InputError("the entries of `among` must be all numbers, all text or all lists")
    return np.sort(listed) if listed.ndim == 1 and listed.dtype.kind in "if" else listed
