"""One experiment at many points at once, by the compiled `Stepper`."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.sbml.equations import PHASE, TIME
from priorsmith.models.sbml.integrator import Schedule, Tolerances, horizons, unchanged
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Period, compiled
from priorsmith.models.sbml.rosenbrock import (
    ABSOLUTE,
    DONE,
    RELATIVE,
    START,
    STEP,
    Stepper,
    padded,
)

# A step's error estimate is that of a formula of lower order. With this factor, the real errors
# on the benchmark problems are about libroadrunner's at the same tolerance, or less.
_PESSIMISM = 20


class Batched:
    """An `Integrator` of `network`, with the initial values of `targets` left open."""

    batch = 1024  # whose table then stays in the cache

    def __init__(
        self, network: Network, stepper: Stepper, targets: Sequence[str], tolerances: Tolerances
    ) -> None:
        self.network, self.stepper, self.tolerances = network, stepper, tolerances
        outside = [name for name in targets if name not in stepper.rows]
        first = max(stepper.rows.values()) + 1
        self.rows = stepper.rows | {name: row for row, name in enumerate(outside, first)}
        self.rows[TIME.name] = START
        self.state = [self.rows[name] for name in network.state]
        self._targets = [self.rows[name] for name in targets]
        initial = {k: v for k, v in stepper.equations.initial.items() if k not in targets}
        self._defaults = np.zeros((first + len(outside), 1))
        self._defaults[RELATIVE] = _PESSIMISM * tolerances.relative
        formulas = {}
        for name, value in initial.items():
            if value.is_Number:
                self._defaults[self.rows[name]] = float(value)
            else:
                formulas[name] = value
        needed = [*stepper.equations.rates.values(), *formulas.values()]
        for name in sorted({s.name for formula in needed for s in formula.free_symbols}):
            if np.isnan(self._defaults[self.rows[name]]):
                raise InputError(f"the SBML file gives no value for '{name}'")
        graph = {name: compiled(formula)[0] for name, formula in formulas.items()}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise InputError(
                f"the initial value of '{error.args[1][0]}' rests on itself"
            ) from error
        self._formulas = [(self.rows[name], formulas[name]) for name in order if name in formulas]

    @np.errstate(all="ignore")
    def settle(self, initial: Array) -> Array:
        course = self._course(initial)
        course.begin(Period(0.0))
        course.run_to_steady_state()
        return course.table[self.state, : len(initial)].T

    @np.errstate(all="ignore")
    def run(self, schedule: Schedule, inputs: Array) -> Array:
        course, meaning = self._course(inputs), self.stepper.equations.meaning
        table, waiting = course.table, list(reversed(schedule.periods))
        course.begin(waiting.pop())
        formulas = [meaning(name) if name in self.network else None for name in schedule.names]
        plain = [self.rows.get(name, DONE) for name in schedule.names]
        derived = [(j, formulas[j]) for j, row in enumerate(plain) if row == DONE]
        results = np.empty((len(schedule.times), len(plain), table.shape[1]))
        for i, time in enumerate(schedule.times):
            while waiting and waiting[-1].start <= time:
                course.advance(waiting[-1].start)
                course.begin(waiting.pop())
            if time == np.inf:
                course.run_to_steady_state()
            else:
                course.advance(time)
            results[i] = table[plain]
            for j, formula in derived:
                results[i, j] = self.value(formula, table)
        results[:, :, course.failed] = np.nan
        return results.reshape(schedule.size, -1).T[: len(inputs)]

    def value(self, expression: Any, table: Array) -> Array:
        names, function = compiled(expression)
        return function(*(table[self.rows[name]] for name in names))

    def _course(self, inputs: Array) -> "_Course":
        columns, count = inputs[padded(np.arange(len(inputs)))].T, len(self._targets)
        table = self._defaults.repeat(columns.shape[1], axis=1)
        table[self._targets] = columns[:count]
        for row, formula in self._formulas:
            table[row] = self.value(formula, table)
        if len(columns) > count:
            table[self.state] = columns[count:]
        return _Course(self, table)


class _Course:
    """A table's points on their way through time. Its row START is the time of each."""

    def __init__(self, integrator: Batched, table: Array) -> None:
        self._integrator, self.table = integrator, table

    @property
    def failed(self) -> Array:
        return np.isnan(self.table[DONE])

    def begin(self, period: Period) -> None:
        integrator, table = self._integrator, self.table
        table[START], equations = period.start, integrator.stepper.equations

        def current(name: float | str) -> Any:
            if not isinstance(name, str):
                return name
            if name in integrator.rows:
                return table[integrator.rows[name]].copy()
            return np.copy(integrator.value(equations.meaning(name), table))

        values = [formula.function(*map(current, formula.inputs)) for _, formula in period.changes]
        for (target, _), value in zip(period.changes, values, strict=True):
            table[integrator.rows[target]] = value
        times = [integrator.value(switch, table) for switch in equations.switches]
        self._switches = np.array(np.broadcast_arrays(table[START], *times)[1:])
        # A network in very small units must not vanish below the absolute tolerance.
        largest = np.abs(table[integrator.state]).max(axis=0, initial=0)
        unit = np.where(largest > 0, largest, 1).clip(max=1)
        table[ABSOLUTE] = _PESSIMISM * integrator.tolerances.absolute * unit
        table[STEP] = 0

    def advance(self, end: Array | float) -> None:
        """Stops at each switch on the way, so that no step passes over a pulse."""
        integrator, table, start = self._integrator, self.table, self.table[START]
        while len(self._switches) and (start < end).any():
            ahead = np.where(self._switches > start, self._switches, np.inf)
            stop = np.minimum(ahead.min(axis=0), end)
            table[integrator.rows[PHASE.name]] = (start + stop) / 2
            integrator.stepper.advance(table, stop, integrator.tolerances.steps)
        if not len(self._switches):
            integrator.stepper.advance(table, end, integrator.tolerances.steps)

    def run_to_steady_state(self) -> None:
        integrator, table = self._integrator, self.table
        start, moving = table[START].copy(), ~self.failed
        before = np.full(table[integrator.state].shape, np.nan)
        for horizon in horizons(integrator.network):
            self.advance(np.where(moving, start + horizon, table[START]))
            state = table[integrator.state]
            moving &= ~(unchanged(before, state, horizon, integrator.tolerances) | self.failed)
            if not moving.any():
                break
            before = state
        table[np.ix_(np.array([DONE, *integrator.state]), moving | self.failed)] = np.nan
