"""Measurements as a function of theta.

Formulas are evaluated for all points at once, outside the integrator. So a parameter that stands
only in them, as a scale, an offset or a width of the noise does, costs no integration.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import sympy

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.models.sbml.integrator import Tolerances
from priorsmith.models.sbml.protocol import Changes, Experiment, Formula, Measurement, Value
from priorsmith.models.sbml.runs import Laboratory, Run, essential

Reading = tuple[int, float, str]  # an experiment's number, a time, and a name in the network
Source = Value | Reading
Term = tuple[Callable[..., Any], list[Source]]  # a function and its arguments


class Sources:
    """Says where the numbers in formulas come from.

    `fixed` are the parameters that are not among the `names` of theta's columns. A parameter that
    the network has is its initial value there.
    """

    def __init__(
        self, laboratory: Laboratory, names: Sequence[str], fixed: Mapping[str, float]
    ) -> None:
        self.laboratory, self._network, self.names = laboratory, laboratory.network, tuple(names)
        self._parameters: dict[str, Value] = {**fixed, **{name: name for name in names}}
        self.experiments: list[Experiment] = []
        self._number = cache(self._register)

    def term(self, formula: Formula, measurement: Measurement) -> Term:
        number = self._number(measurement.experiment)
        if measurement.time < (start := measurement.experiment.periods[0].start):
            raise InputError(f"the time {measurement.time:g} is before the start at {start:g}")
        with under(f"observable '{measurement.observable}'"):
            return formula.function, [
                self._source(value, number, measurement.time) for value in formula.inputs
            ]

    def initial_terms(self, changes: Changes) -> list[Term]:
        return [(f.function, list(map(self._parameter, f.inputs))) for _, f in changes]

    def _register(self, experiment: Experiment) -> int:
        """Adds the parameters that the network or a later change needs to the initial values."""
        later = [change for period in experiment.periods for change in period.changes]
        for target, _ in (*experiment.initial, *(experiment.settled or ()), *later):
            self._network.require_settable(target)
        outside = {name for _, f in later for name in f.names if name not in self._network}
        names = sorted(self._parameters.keys() & self._network.entities.keys() | outside)
        for name in names:
            self._network.require_settable(name)
        given = {name: Formula(sympy.Symbol(name)) for name in names}

        def completed(changes: Changes) -> Changes:
            return tuple((given | dict(changes)).items())

        settled = None if experiment.settled is None else completed(experiment.settled)
        initial = completed(experiment.initial)
        self.experiments.append(replace(experiment, initial=initial, settled=settled))
        return len(self.experiments) - 1

    def _source(self, name: Value, number: int, time: float) -> Source:
        network, experiment = self._network, self.experiments[number]
        if not isinstance(name, str):
            return name
        if name == "time" and name not in network:
            return time
        changed = any(name == target for p in experiment.periods for target, _ in p.changes)
        if changed or (name in network and name not in network.steady):
            return number, time, name
        if formula := dict(experiment.initial).get(name):
            value = formula.value
            return (number, time, name) if value is None else self._parameter(value)
        if name in network and name not in network.defaults:
            return number, time, name
        return self._parameter(name)

    def _parameter(self, name: Value) -> Value:
        if not isinstance(name, str):
            return name
        if (value := self._parameters.get(name, self._network.defaults.get(name))) is None:
            raise InputError(
                unknown_name("name", name, {**self._parameters, **self._network.entities})
            )
        return value


class Predictions:
    """(n, d) -> (n, terms), with NaN where an integration fails."""

    __name__ = "the SBML model"

    def __init__(self, sources: Sources, terms: Sequence[Term], tolerances: Tolerances) -> None:
        self.laboratory, width = sources.laboratory, len(sources.names)
        columns: dict[Source, int] = {name: i for i, name in enumerate(sources.names)}
        self._runs: list[Run] = []
        self._initials: dict[int, _Table] = {}
        self.integrated: set[str] = set()  # the parameters whose change costs an integration
        for experiment, readings in _merged(sources, terms).items():
            times, names = (sorted({reading[i] for reading in readings}) for i in (1, 2))
            rows, places = ({value: i for i, value in enumerate(part)} for part in (times, names))
            for reading in readings:
                columns[reading] = width + rows[reading[1]] * len(names) + places[reading[2]]
            for changes in (experiment.initial, experiment.settled or ()):
                own = sources.initial_terms(changes)
                self._initials[id(changes)] = _Table(own, columns)
                self.integrated |= {s for _, inputs in own for s in inputs if isinstance(s, str)}
            self._runs.append(Run(self.laboratory, experiment, times, names, tolerances))
            width += self._runs[-1].size
        self._outputs = _Table(terms, columns)

    def __call__(self, theta: Array, **_: Any) -> Array:
        """The arguments are built in: `SbmlModel.with_args` makes another function for others."""
        with np.errstate(all="ignore"):
            parts = [run(partial(self._initial_values, theta)) for run in self._runs]
            results = self._outputs(np.hstack([theta, *parts]))
        for part in parts:  # a piecewise formula could hide it
            results[np.isnan(part).all(axis=1)] = np.nan
        return results

    def _initial_values(self, theta: Array, changes: Changes) -> Array:
        return self._initials[id(changes)](theta)


def _merged(sources: Sources, terms: Sequence[Term]) -> dict[Experiment, list[Any]]:
    """Readings by experiment, where those that differ only in what formulas see are one."""
    readings: dict[int, list[Reading]] = {}
    for source in dict.fromkeys(s for _, inputs in terms for s in inputs if isinstance(s, tuple)):
        readings.setdefault(source[0], []).append(source)
    merged: dict[Experiment, list[Any]] = {}
    for number, own in readings.items():
        read = {name for *_, name in own}
        experiment = essential(sources.experiments[number], sources.laboratory.network, read)
        merged.setdefault(experiment, []).extend(own)
    return merged


class _Table:
    """Terms as the columns of a result. Those with one function are computed in one call."""

    def __init__(self, terms: Sequence[Term], columns: Mapping[Source, int]) -> None:
        numbers = dict.fromkeys(s for _, inputs in terms for s in inputs if isinstance(s, float))
        self._numbers, self._size = np.array(list(numbers), dtype=float), len(terms)
        last = {number: i - len(numbers) for i, number in enumerate(numbers)}
        alike: dict[Callable[..., Any], list[int]] = {}
        for i, (function, _) in enumerate(terms):
            alike.setdefault(function, []).append(i)
        self._groups = []
        for function, rows in alike.items():
            places = [[last[s] if s in last else columns[s] for s in terms[i][1]] for i in rows]
            self._groups.append((function, np.array(rows), np.array(places, dtype=int).T))

    def __call__(self, known: Array) -> Array:
        values = np.empty((len(known), known.shape[1] + len(self._numbers)))
        values[:, : known.shape[1]], values[:, known.shape[1] :] = known, self._numbers
        results = np.empty((len(known), self._size))
        for function, rows, places in self._groups:
            results[:, rows] = function(*(values[:, own] for own in places))
        return results
