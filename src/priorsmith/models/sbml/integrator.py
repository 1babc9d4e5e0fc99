"""One experiment at one point, by libroadrunner's CVODE. No run depends on those before it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import roadrunner

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.sbml.network import GATE, Network, trigger_names
from priorsmith.models.sbml.protocol import Changes, Period

MOST_STEPS = 10_000  # between two measurements
_INSTANT = 1e-12  # of the time, or of one unit
_HORIZONS = 10.0 ** np.arange(2, 17)
_FLAGS = roadrunner.SelectionRecord
_EVERYTHING = _FLAGS.ALL & ~_FLAGS.SBML_INITIALIZE & ~_FLAGS.CONSERVED_MOIETY


class IntegrationError(RuntimeError):
    """The equations have no solution that the integrator can follow at this point."""


@dataclass(frozen=True)
class Tolerances:
    relative: float = 1e-8
    absolute: float = 1e-12


class Integrator:
    """`network`, with the initial values of `targets` left open."""

    def __init__(self, network: Network, targets: Sequence[str], tolerances: Tolerances) -> None:
        roadrunner.Logger.disableLogging()  # failures are counted instead
        try:
            self._runner = roadrunner.RoadRunner(network.prepared(targets))
        except RuntimeError as error:
            raise InputError(f"libroadrunner cannot run the SBML file: {error}") from error
        self._network, self._tolerances = network, tolerances
        self._model, self._solver = self._runner.model, self._runner.integrator
        self._solver.relative_tolerance = tolerances.relative
        self._solver.absolute_tolerance = tolerances.absolute
        self._solver.maximum_num_steps = MOST_STEPS
        self._handles = [f"init({network.handle(name)})" for name in targets]
        self._triggers = [trigger_names(i) for i in range(network.events)]
        self._state = [network.selection(name) for name in network.state]
        self._selected: Sequence[str] | None = None
        self._time = 0.0

    def settle(self, initial: Array) -> Array:
        """The steady state, and then whether each trigger holds there."""
        self._reset(initial)
        self._restart(0.0)
        self._run_to_steady_state()
        return self._read([*self._state, *(holds for holds, _ in self._triggers)])

    def run(
        self,
        initial: Array,
        settled: Array | None,
        periods: Sequence[Period],
        times: Sequence[float],
        selections: Sequence[str],
    ) -> Array:
        """(times, selections). `times` rise, and `settled` is all or the first part of `settle`'s.

        A measurement at the time of a change sees the change, and any event that it sets off.
        """
        self._reset(initial)
        if settled is not None:
            values = settled.tolist()
            self._assign(dict(zip(self._network.state, values, strict=False)))
            self._hold(values[len(self._state) :])
        if selections is not self._selected:
            self._runner.timeCourseSelections, self._selected = list(selections), selections
        rows, read = np.empty((len(times), len(selections))), self._runner.getSelectedValues
        waiting = list(reversed(periods))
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
            cause = str(error).partition("; In ")[0]
            raise IntegrationError(f"before time {time:g}, {cause}") from error
        self._time = time

    def _run_to_steady_state(self) -> None:
        """Until a tenfold longer run changes nothing.

        Over very long steps, rounding moves what should be conserved. So a change that is both
        small and extremely slow also counts as none.
        """
        start, before = self._time, None
        for horizon in _HORIZONS[0 if self._network.autonomous else 3 :]:
            self._advance(start + horizon)
            state = self._read(self._state)
            allowed = min(max(100 * self._tolerances.relative, 1e-11 * horizon), 1e-3)
            limit = allowed * np.abs(state) + self._tolerances.absolute
            if before is not None and (np.abs(state - before) <= limit).all():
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


def _instant(time: float) -> float:
    return _INSTANT * max(abs(time), 1)
