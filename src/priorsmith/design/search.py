"""The search for the best values: swap one at a time for the best on a grid, then move them all.

That is coordinate exchange (Meyer and Nachtsheim 1995), followed by SLSQP.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.design.choices import Choices, Values
from priorsmith.design.measurements import side_by_side
from priorsmith.design.objective import MeasuredObjective, Objective
from priorsmith.design.polish import polish
from priorsmith.settings.design import MAX_VALUES

Price = Callable[[Any], Any]  # from costs to nats

_SWEEPS = 8
_WORTHWHILE = 2e-4  # nats in one sweep
_OPTIONS = 16, 128  # for one of many values whose every trial calls the model, and for one alone
_PRICES = 7


def best_values(
    objective: Objective, starts: Sequence[Values], polished: int = 2, sweeps: int = _SWEEPS
) -> Values:
    """The best that any of `starts` leads to. Only the leading few are `polished`."""
    choices = objective.choices
    if choices.cost_function:
        found = [end for start in starts for end in _within_budget(objective, start)]
        if not found:
            raise InputError(f"no design was found whose `cost` is within {choices.budget:g}")
    else:
        found = [_exchange(objective, start, np.zeros_like, sweeps) for start in starts]
    leading = _best_first(objective, found)
    return max([polish(objective, end) for end in leading[:polished]] or leading, key=objective)


def promising(objective: Objective, coarse: Objective, starts: Sequence[Values]) -> list[Values]:
    """The two best ends of a search from `starts` by the `coarse` likeness of `objective`."""
    return _best_first(objective, [_exchange(coarse, start, np.zeros_like) for start in starts])[:2]


def _best_first(objective: Objective, designs: Sequence[Values]) -> list[Values]:
    by_value = {round(objective(values), 6): values for values in designs}
    return [by_value[value] for value in sorted(by_value, reverse=True)]


def other_counts(count: int, room: float, points: int) -> list[int]:
    """About `points` numbers of measurements, from one to twice `count` if there is `room`."""
    most = int(min(2 * count, MAX_VALUES, room))
    counts = np.geomspace(1, most, points).round().astype(int).tolist()
    return [other for other in counts if abs(other - count) > 0.15 * count]


def _within_budget(objective: Objective, start: Values) -> list[Values]:
    """Under a hard limit no single swap trades one measurement for another. A price on cost does,
    so bisect the price, and mend each result to the limit."""
    choices = objective.choices
    log_rate, step = np.log(0.3 * max(abs(objective(start)), 0.1) / choices.budget), 2.0
    ends, values = [_exchange(objective, start, _limit(choices))], start
    for _ in range(_PRICES):
        values = _exchange(objective, values, partial(np.multiply, np.exp(log_rate)))
        ends.append(_exchange(objective, values, _limit(choices)))
        log_rate, step = log_rate + (-step if choices.affordable(values) else step), step * 0.6
    return [end for end in ends if choices.affordable(end)]


def _limit(choices: Choices) -> Price:
    return lambda cost: 1e3 * (cost / choices.budget) * (cost > choices.budget * (1 + 1e-9))


def _exchange(objective: Objective, values: Values, price: Price, sweeps: int = _SWEEPS) -> Values:
    cost = objective.choices.cost
    measured = objective.measurements.names if objective.measurements else ()
    others = [name for name in values if name not in measured]
    slots = sum(len(values[name]) for name in others)
    count = _OPTIONS[0] if measured else max(_OPTIONS[1] // slots, _OPTIONS[0])
    merit = objective(values) - price(cost(values))
    for _ in range(sweeps):
        if isinstance(objective, MeasuredObjective):
            values = _swap_measurements(objective, values, price)
        for name in others:
            values = _swap_entries(objective, values, price, name, count)
        before, merit = merit, objective(values) - price(cost(values))
        if merit < before + _WORTHWHILE:
            break
    return objective.tidy(values)


def _swap_entries(
    objective: Objective, values: Values, price: Price, name: str, count: int
) -> Values:
    """One sweep over the argument `name`, with `count` options that each call the model.

    Under a cost, entries are also dropped and added, if the model takes other lengths.
    """
    choices, choice = objective.choices, objective.choices.each[name]
    options, merit = choice.options(count), objective(values) - price(choices.cost(values))
    resizable = choices.cost_function is not None
    for slot in reversed(range(choice.count if resizable else len(values[name]))):
        rest = np.concatenate([values[name][:slot], values[name][slot + 1 :]])
        fitting = options[choice.fits(options, rest)]
        trials = [np.insert(rest, min(slot, len(rest)), option) for option in fitting]
        for entries in trials + [rest] * (resizable and len(rest) > 0):
            trial, resized = values | {name: entries}, len(entries) != len(values[name])
            with suppress(InputError) if resized else nullcontext():
                if (value := objective(trial) - price(choices.cost(trial))) > merit + 1e-9:
                    values, merit = trial, value
    return values


def _swap_measurements(objective: MeasuredObjective, values: Values, price: Price) -> Values:
    """One sweep. Under a cost, measurements are also dropped, and added up to their count."""
    measurements, choices, criterion = (
        objective.measurements,
        objective.choices,
        objective.criterion,
    )
    options, table = objective.options, objective.table(values)
    rows, pieces = measurements.rows(values), objective.pieces(values)
    each = [choices.each[name] for name in measurements.names]
    slots = max(len(rows), each[0].count if choices.cost_function else 0)

    def cost_of(rows: Array) -> float:
        return choices.cost(measurements.with_rows(values, rows)) if len(rows) else 0.0

    def merit_of(rows: Array, pieces: Array) -> float:
        return criterion.value(side_by_side(pieces)) - price(cost_of(rows))

    merit, looks, extra = merit_of(rows, pieces), 1 if criterion.exact_gains else 4, None
    if choices.cost_function:  # what each option adds, which only screens them if costs do not add
        extra = np.array([cost_of(np.vstack([rows[1:], row])) for row in options])
        extra, looks = extra - cost_of(rows[1:]), 4
    # The first row is tried against its rivals, and the winner goes to the end.
    for leaving in [1] * len(rows) + [0] * (slots - len(rows)):
        rest, others = rows[leaving:], pieces[:, leaving:]
        fit = np.all([c.fits(options[:, i], rest[:, i]) for i, c in enumerate(each)], axis=0)
        promise = np.where(fit, criterion.with_each(side_by_side(others), table), -np.inf)
        if extra is not None:
            promise -= price(cost_of(rest) + extra)
        tried = np.argsort(-promise)[: min(fit.sum(), looks)]
        trials = [
            (np.vstack([rest, options[i]]), np.concatenate([others, table[:, i : i + 1]], axis=1))
            for i in tried
        ]
        if choices.cost_function and leaving and len(rest):
            trials.append((rest, others))
        rows, pieces = np.roll(rows, -leaving, axis=0), np.roll(pieces, -leaving, axis=1)
        known = promise[tried] if criterion.exact_gains and extra is None else None
        for number, trial in enumerate(trials):
            if (value := merit_of(*trial) if known is None else known[number]) > merit + 1e-9:
                (rows, pieces), merit = trial, value
    return measurements.with_rows(values, rows)
