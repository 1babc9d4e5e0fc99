"""One experiment at one point after another, by libroadrunner's CVODE, which takes events."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import roadrunner

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.sbml.integrator import Schedule, Tolerances, horizons, unchanged
from priorsmith.models.sbml.network import GATE, Network, trigger_names
from priorsmith.models.sbml.protocol import Changes, Period

_INSTANT = 1e-12  # of the time, or of one unit
_FLAGS = roadrunner.SelectionRecord
_EVERYTHING = _FLAGS.ALL & ~_FLAGS.SBML_INITIALIZE & ~_FLAGS.CONSERVED_MOIETY


class IntegrationError(RuntimeError):
    """The equations have no solution that the integrator can follow at this point."""


class Cvode:
    """An `Integrator` of `network`, with the initial values of `targets` left open."""

    batch = 1

    def __init__(self, network: Network, targets: Sequence[str], tolerances: Tolerances) -> None:
        roadrunner.Logger.disableLogging()  # failures are counted instead
        try:
            self._runner = roadrunner.RoadRunner(network.prepared(targets))
        except RuntimeError as error:
            raise InputError(f"libroadrunner cannot run the SBML file: {error}") from error
        self._network, self._tolerances = network, tolerances
        self._model: Any = self._runner.model
        self._solver = self._runner.integrator
        self._solver.relative_tolerance = tolerances.relative
        self._solver.absolute_tolerance = tolerances.absolute
        self._solver.maximum_num_steps = tolerances.steps
        self._handles = [f"init({network.handle(name)})" for name in targets]
        self._triggers = [trigger_names(i) for i in range(network.events)]
        self._state = [network.selection(name) for name in network.state]
        self._selected: Schedule | None = None
        self._time = 0.0

    def settle(self, initial: Array) -> Array:
        return _each(self._settle, initial, len(self._state) + len(self._triggers))

    def run(self, schedule: Schedule, inputs: Array) -> Array:
        return _each(partial(self._run, schedule), inputs, schedule.size)

    def _settle(self, initial: Array) -> Array:
        self._reset(initial)
        self._restart(0.0)
        self._run_to_steady_state()
        return self._read([*self._state, *(holds for holds, _ in self._triggers)])

    def _run(self, schedule: Schedule, inputs: Array) -> Array:
        count, times = len(self._handles), schedule.times
        self._reset(inputs[:count])
        if settled := inputs[count:].tolist():
            self._assign(dict(zip(self._network.state, settled, strict=False)))
            self._hold(settled[len(self._state) :])
        if schedule is not self._selected:
            self._runner.timeCourseSelections = list(map(self._network.selection, schedule.names))
            self._selected = schedule
        rows, read = np.empty((len(times), len(schedule.names))), self._runner.getSelectedValues
        waiting = list(reversed(schedule.periods))
        self._begin(waiting.pop())
        for i, time in enumerate(times):
            while waiting and waiting[-1].start <= time:
                start = waiting[-1].start
                self._advance(start - _instant(start))
                self._hold([self._model[holds] for holds, _ in self._triggers])
                self._begin(waiting.pop())
            if time == np.inf:
                self._run_to_steady_state()
            else:
                self._advance(time)
            rows[i] = read()
        return rows

    def _reset(self, initial: Array) -> None:
        for handle, value in zip(self._handles, initial.tolist(), strict=True):
            self._model.setValue(handle, value)
        self._model.reset(_EVERYTHING)

    def _hold(self, states: Iterable[float]) -> None:
        for (_, held), state in zip(self._triggers, states, strict=False):
            self._model[held] = state

    def _begin(self, period: Period) -> None:
        self._model.setTime(period.start)
        if period.changes:
            self._assign(self._evaluated(period.changes))
        self._restart(period.start)

    def _restart(self, time: float) -> None:
        self._time = time
        if self._triggers:
            self._model[GATE] = time + _instant(time)
        self._solver.restart(time)
        if self._triggers:
            self._advance(time + 2 * _instant(time))

    def _advance(self, time: float) -> None:
        if time - self._time < _instant(time) / 2:
            return
        try:
            self._solver.integrate(self._time, time - self._time)
        except RuntimeError as error:
            raise IntegrationError from error
        self._time = time

    def _run_to_steady_state(self) -> None:
        start, before = self._time, np.full(len(self._state), np.nan)
        for horizon in horizons(self._network):
            self._advance(start + horizon)
            if unchanged(before, state := self._read(self._state), horizon, self._tolerances):
                return
            before = state
        raise IntegrationError("there is no steady state")

    def _read(self, selections: Sequence[str]) -> Array:
        return np.array([self._model.getValue(selection) for selection in selections])

    def _evaluated(self, changes: Changes) -> dict[str, Any]:
        def current(value: float | str) -> float:
            return self._model[self._network.selection(value)] if isinstance(value, str) else value

        return {
            target: float(formula.function(*np.array([current(v) for v in formula.inputs])))
            for target, formula in changes
        }

    def _assign(self, values: dict[str, float]) -> None:
        """All at once. A concentration stays as it is when its compartment changes size."""
        network = self._network
        sizes = {name: values[name] for name in values.keys() & network.compartments.keys()}
        if sizes:
            free = (name for name in network.species if name not in network.ruled)
            values = sizes | {name: self._model[network.selection(name)] for name in free} | values
        for name, value in values.items():
            self._model.setValue(network.selection(name), value)


def _each(function: Callable[[Array], Array], inputs: Array, size: int) -> Array:
    results = np.full((len(inputs), size), np.nan)
    for i, row in enumerate(inputs):
        with suppress(IntegrationError):
            results[i] = function(row).ravel()
    return results


def _instant(time: float) -> float:
    return _INSTANT * max(abs(time), 1)
