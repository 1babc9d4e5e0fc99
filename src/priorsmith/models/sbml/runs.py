"""Experiments on many points, none of them integrated twice for the same inputs."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.sbml.integrator import IntegrationError, Integrator, Tolerances
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Changes, Experiment

_REMEMBERED = 4_000_000  # numbers
_OVERHEAD = 50  # of an entry, in numbers


class Laboratory:
    """A network's compiled forms, and its latest results. Models of one network share these."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.integrations = 0
        self.last_failure = ""
        self._integrators: dict[Hashable, Integrator] = {}
        self._results: OrderedDict[tuple[int, bytes], Array] = OrderedDict()
        self._kinds: dict[Hashable, int] = {}
        self._held = 0

    def integrator(self, initial: Changes, tolerances: Tolerances) -> Integrator:
        key = tuple(target for target, _ in initial), tolerances
        if key not in self._integrators:
            self._integrators[key] = Integrator(self.network, *key)
        return self._integrators[key]

    def kind(self, description: Hashable) -> int:
        """A short name for runs whose results differ by their inputs alone."""
        return self._kinds.setdefault(description, len(self._kinds))

    def results(self, kind: int, run: Callable[[Array], Array], inputs: Array, size: int) -> Array:
        """(n, size) `run` of each row of `inputs`, and NaN where it fails."""
        results = np.full((len(inputs), size), np.nan)
        for i in np.flatnonzero(np.isfinite(inputs).all(axis=1)):
            key = kind, inputs[i].tobytes()
            if (known := self._results.get(key)) is not None:
                results[i] = known
                self._results.move_to_end(key)
                continue
            self.integrations += 1
            try:
                results[i] = run(inputs[i]).ravel()
            except IntegrationError as error:
                self.last_failure = str(error)
            self._remember(key, results[i].copy())
        return results

    def _remember(self, key: tuple[int, bytes], result: Array) -> None:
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
        self._laboratory, self.experiment, self._times = laboratory, experiment, tuple(times)
        self._selections = tuple(map(laboratory.network.selection, names))
        self.size = len(times) * len(names)
        self._main = laboratory.integrator(experiment.initial, tolerances)
        self._kind = laboratory.kind((self._main, experiment.periods, self._times, tuple(names)))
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
        return laboratory.results(self._kind, self._one, inputs, self.size)

    def _one(self, inputs: Array) -> Array:
        count = len(self.experiment.initial)
        settled = None if self.experiment.settled is None else inputs[count:]
        periods = self.experiment.periods
        return self._main.run(inputs[:count], settled, periods, self._times, self._selections)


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


def _size(key: tuple[int, bytes], result: Array) -> int:
    return len(key[1]) // 8 + len(result) + _OVERHEAD
