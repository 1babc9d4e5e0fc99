"""Experiments on many points, none of them integrated twice for the same inputs."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.sbml.batched import Batched
from priorsmith.models.sbml.choice import stepper_of
from priorsmith.models.sbml.cvode import Cvode
from priorsmith.models.sbml.integrator import Integrator, Schedule, Tolerances
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Changes, Experiment

_BATCH = 1024  # points, whose table then stays in the cache
_REMEMBERED = 4_000_000  # numbers
_OVERHEAD = 50  # of an entry, in numbers


class Laboratory:
    """A network's compiled forms, and its latest results. Models of one network share these."""

    def __init__(self, network: Network) -> None:
        self.network, self.stepper = network, stepper_of(network)
        self.integrations = 0
        self._integrators: dict[Hashable, Integrator] = {}
        self._results: OrderedDict[tuple[int, bytes], bytes] = OrderedDict()
        self._kinds: dict[Hashable, int] = {}
        self._held = 0

    def integrator(self, initial: Changes, tolerances: Tolerances) -> Integrator:
        key = tuple(target for target, _ in initial), tolerances
        if key not in self._integrators:
            if self.stepper:
                self._integrators[key] = Batched(self.network, self.stepper, *key)
            else:
                self._integrators[key] = Cvode(self.network, *key)
        return self._integrators[key]

    def kind(self, description: Hashable) -> int:
        """A short name for runs whose results differ by their inputs alone."""
        return self._kinds.setdefault(description, len(self._kinds))

    def results(self, kind: int, run: Callable[[Array], Array], inputs: Array, size: int) -> Array:
        """(n, size) `run` of `inputs`, which sees only rows that are finite and new."""
        results = np.full((len(inputs), size), np.nan)
        new: dict[tuple[int, bytes], int] = {}
        sources = np.arange(len(inputs))
        for i in np.flatnonzero(np.isfinite(inputs).all(axis=1)).tolist():
            key = kind, inputs[i].tobytes()
            if (known := self._results.get(key)) is None:
                sources[i] = new.setdefault(key, i)
            else:
                results[i] = np.frombuffer(known)
                self._results.move_to_end(key)
        rows = list(new.values())
        self.integrations += len(rows)
        for first in range(0, len(rows), _BATCH):
            batch = rows[first : first + _BATCH]
            results[batch] = run(inputs[batch])
        for key, i in new.items():
            self._remember(key, results[i].tobytes())
        return results[sources]

    def _remember(self, key: tuple[int, bytes], result: bytes) -> None:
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
        main = laboratory.integrator(experiment.initial, tolerances)
        self.size, self._run = schedule.size, partial(main.run, schedule)
        self._kind = laboratory.kind((main, schedule))
        if experiment.settled is not None:
            self._before = laboratory.integrator(experiment.settled, tolerances)

    def __call__(self, values: Callable[[Changes], Array]) -> Array:
        """(n, times × names). `values` gives the (n, targets) numbers of initial changes."""
        laboratory, experiment = self._laboratory, self.experiment
        inputs, state = values(experiment.initial), len(laboratory.network.state)
        if experiment.settled is not None:
            settled = laboratory.results(
                laboratory.kind(self._before),
                self._before.settle,
                values(experiment.settled),
                state + laboratory.network.events,
            )
            inputs = np.hstack([inputs, settled if experiment.resumes else settled[:, :state]])
        return laboratory.results(self._kind, self._run, inputs, self.size)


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


def _size(key: tuple[int, bytes], result: bytes) -> int:
    return (len(key[1]) + len(result)) // 8 + _OVERHEAD
