"""Experiments on many points, none of them integrated twice for the same inputs."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.cores import core_count, spread
from priorsmith.models.sbml.batched import Batched
from priorsmith.models.sbml.choice import stepper_of
from priorsmith.models.sbml.cvode import Cvode
from priorsmith.models.sbml.integrator import Integrator, Schedule, Tolerances
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Changes, Experiment

_LEAST_SHARE = 64  # points of a batch that are worth sending to another core
_REMEMBERED = 4_000_000  # numbers
_OVERHEAD = 50  # of an entry, in numbers


@dataclass(frozen=True, eq=False)
class _Task:
    """`function` maps up to `batch` rows of inputs to `size` results each."""

    function: Callable[[Array], Array]
    size: int
    batch: int

    def __call__(self, inputs: Array) -> Array:
        each = min(self.batch, max(-(-len(inputs) // core_count()), _LEAST_SHARE))
        parts: Any = np.array_split(inputs, -(-len(inputs) // each))
        return np.vstack(spread(self.function, parts))


class Laboratory:
    """A network's compiled forms, and its latest results. Models of one network share these."""

    def __init__(self, network: Network) -> None:
        self.network, self.stepper = network, stepper_of(network)
        self.integrations = 0
        self._integrators: dict[Hashable, Integrator] = {}
        self._results: OrderedDict[tuple[_Task, bytes], bytes] = OrderedDict()
        self._tasks: dict[tuple[Integrator, Schedule | None], _Task] = {}
        self._held = 0

    def integrator(self, initial: Changes, tolerances: Tolerances) -> Integrator:
        key = tuple(target for target, _ in initial), tolerances
        if key not in self._integrators:
            if self.stepper:
                self._integrators[key] = Batched(self.network, self.stepper, *key)
            else:
                self._integrators[key] = Cvode(self.network, *key)
        return self._integrators[key]

    def task(self, initial: Changes, tolerances: Tolerances, schedule: Schedule | None) -> _Task:
        """The run along `schedule`, or else to the steady state. Equal runs are one task."""
        one = self.integrator(initial, tolerances)
        if schedule is None:
            task = _Task(one.settle, len(self.network.state) + self.network.events, one.batch)
        else:
            task = _Task(partial(one.run, schedule), schedule.size, one.batch)
        return self._tasks.setdefault((one, schedule), task)

    def results(self, task: _Task, inputs: Array) -> Array:
        """`task` of `inputs`, of which it sees only the rows that are finite and new."""
        results = np.full((len(inputs), task.size), np.nan)
        new: dict[tuple[_Task, bytes], int] = {}
        sources = np.arange(len(inputs))
        for i in np.flatnonzero(np.isfinite(inputs).all(axis=1)).tolist():
            key = task, inputs[i].tobytes()
            if (known := self._results.get(key)) is None:
                sources[i] = new.setdefault(key, i)
            else:
                results[i] = np.frombuffer(known)
                self._results.move_to_end(key)
        if rows := list(new.values()):
            self.integrations += len(rows)
            results[rows] = task(inputs[rows])
        for key, i in new.items():
            self._remember(key, results[i].tobytes())
        return results[sources]

    def _remember(self, key: tuple[_Task, bytes], result: bytes) -> None:
        self._results[key] = result
        self._held += _size(key, result)
        while self._held > _REMEMBERED:
            self._held -= _size(*self._results.popitem(last=False))


class Run:
    """`experiment`, read at rising `times` for the network's `names`."""

    def __init__(
        self,
        laboratory: Laboratory,
        experiment: Experiment,
        times: Sequence[float],
        names: Sequence[str],
        tolerances: Tolerances,
    ) -> None:
        self._laboratory, self.experiment = laboratory, experiment
        schedule = Schedule(experiment.periods, tuple(times), tuple(names))
        self.size, self._main = (
            schedule.size,
            laboratory.task(experiment.initial, tolerances, schedule),
        )
        if experiment.settled is not None:
            self._before = laboratory.task(experiment.settled, tolerances, None)

    def __call__(self, values: Callable[[Changes], Array]) -> Array:
        """(n, times × names). `values` gives the (n, targets) numbers of initial changes."""
        laboratory, experiment = self._laboratory, self.experiment
        inputs, state = values(experiment.initial), len(laboratory.network.state)
        if experiment.settled is not None:
            settled = laboratory.results(self._before, values(experiment.settled))
            inputs = np.hstack([inputs, settled if experiment.resumes else settled[:, :state]])
        return laboratory.results(self._main, inputs)


def essential(experiment: Experiment, network: Network, read: Collection[str] = ()) -> Experiment:
    """Without the changes that leave the equations, and all that is `read`, as they are."""
    felt = network.entities.keys() - network.inert
    later = {n for p in experiment.periods for _, formula in p.changes for n in formula.names}

    def kept(changes: Changes, needed: Collection[str] = felt | later | {*read}) -> Changes:
        return tuple(sorted((c for c in changes if c[0] in needed), key=lambda change: change[0]))

    return replace(
        experiment,
        initial=kept(experiment.initial),
        periods=tuple(replace(p, changes=kept(p.changes)) for p in experiment.periods),
        settled=None if experiment.settled is None else kept(experiment.settled, felt),
    )


def _size(key: tuple[_Task, bytes], result: bytes) -> int:
    return (len(key[1]) + len(result)) // 8 + _OVERHEAD
