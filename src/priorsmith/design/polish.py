"""Frees the values from the search's grid, and finds how far each may slip."""

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint, minimize

from priorsmith.core.arrays import Array
from priorsmith.design.choices import Values
from priorsmith.design.objective import Objective

_STEP = 1e-3  # of a value's scale; a solver's rounding would swamp a shorter one
_ITERATIONS = 60
_SLIPS = np.append(
    np.geomspace(1e-6, 1e-3, 3, endpoint=False), np.geomspace(1e-3, 1, 9)
)  # of the way to a bound


def polish(objective: Objective, values: Values) -> Values:
    """SLSQP on all the values within bounds at once, under their spacing and the budget."""
    choices = objective.choices
    free = [choice for choice in choices.each.values() if choice.among is None]
    if not free:
        return values
    counts = [len(values[choice.name]) for choice in free]
    edges = np.cumsum([0, *counts])
    lower, upper = np.repeat([[c.lower, c.upper] for c in free], counts, axis=0).T
    start = np.concatenate([values[choice.name] for choice in free])
    # Values near the lower bound, as early times and small doses are, move in finer steps.
    scale = (start - lower).clip(np.repeat([c.finest for c in free], counts), (upper - lower) / 4)
    most = (upper - lower) / scale

    def at(steps: Array) -> Values:
        point = np.where(steps > most * (1 - 1e-9), upper, lower + scale * steps.clip(min=0))
        parts = np.split(point, edges[1:-1])
        return values | {choice.name: part for choice, part in zip(free, parts, strict=True)}

    def gradient(steps: Array) -> Array:
        low, high = (steps - _STEP).clip(0, most), (steps + _STEP).clip(0, most)
        here, below, above = at(steps), at(low), at(high)
        rises = [objective.rise(here, c.name, below[c.name], above[c.name]) for c in free]
        return -np.concatenate(rises) / (high - low)

    constraints = []
    for choice, first in zip(free, edges, strict=False):
        if choice.spacing and len(values[choice.name]) > 1:
            gaps = np.diff(np.diag(scale)[first + np.argsort(values[choice.name])], axis=0)
            constraints.append(LinearConstraint(gaps / choice.spacing, 1))
    if choices.cost_function:
        share = NonlinearConstraint(
            lambda steps: choices.cost(at(steps)) / choices.budget, -np.inf, 1 - 1e-5
        )
        constraints.append(share)
    found = minimize(
        lambda steps: -objective(at(steps)),
        (start - lower) / scale,
        jac=gradient,
        method="SLSQP",
        bounds=[(0, end) for end in most],
        constraints=constraints,
        options={"maxiter": _ITERATIONS, "ftol": 1e-7},
    )
    reached = at(found.x)
    reached |= {choice.name: choice.repaired(reached[choice.name]) for choice in free}
    better = choices.affordable(reached) and objective(reached) > objective(values)
    return objective.tidy(reached) if better else values


def slack(objective: Objective, values: Values, name: str, loss: float) -> Array:
    """(k, 2) how low and how high each entry of `name` may go alone, for at most `loss` nats."""
    choice, start = objective.choices.each[name], values[name][:, None]
    best, ends = objective(values), []
    for bound in (choice.lower, choice.upper):
        if choice.among is None:
            slips = _SLIPS[_SLIPS * (choice.upper - choice.lower) > choice.finest / 3]
            places = start + (bound - start) * np.append(0, slips)
        else:
            steps = np.arange(min(len(choice.among), 2 * len(_SLIPS)))
            places = (start + np.sign(bound - start) * steps).clip(choice.lower, choice.upper)
        lost = (best - objective.moved(values, name, places[:, 1:])).clip(min=0)
        # The root of the loss grows about in step with the distance.
        roots = np.maximum.accumulate(np.sqrt(np.pad(lost, ((0, 0), (1, 0)))), axis=1)
        rows = zip(roots, places, strict=True)
        if choice.among is None:
            ends.append([np.interp(np.sqrt(loss), root, place) for root, place in rows])
        else:
            ends.append([place[root**2 <= loss][-1] for root, place in rows])
    return choice.numbers(np.transpose(ends)).astype(float)
