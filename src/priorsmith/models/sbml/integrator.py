"""What the two integrators share. Each takes many points, and no result depends on the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Period

_HORIZONS = 10.0 ** np.arange(2, 17)


@dataclass(frozen=True)
class Tolerances:
    relative: float = 1e-8
    absolute: float = 1e-12
    steps: int = 10_000  # the most between two measurements


@dataclass(frozen=True)
class Schedule:
    """`names` are read at rising `times`. A reading at the time of a change sees the change."""

    periods: Sequence[Period]
    times: Sequence[float]
    names: Sequence[str]

    @property
    def size(self) -> int:
        return len(self.times) * len(self.names)


class Integrator(Protocol):
    """A network, with some initial values left open. A point that fails gets a row of NaN."""

    batch: int  # the most points that are worth passing at once

    def settle(self, initial: Array) -> Array:
        """(n, open values) -> (n, state + events): the steady state, and the triggers that hold."""

    def run(self, schedule: Schedule, inputs: Array) -> Array:
        """(n, times × names). `inputs` are the open values, then any first columns of `settle`."""


def horizons(network: Network) -> Array:
    """A state is steady once it is the same at two of these in a row. Inputs may come late."""
    return _HORIZONS[0 if network.autonomous else 3 :]


def unchanged(before: Array, state: Array, horizon: float, tolerances: Tolerances) -> Array:
    """(state, ...) -> (...) whether the run up to `horizon` has changed nothing.

    Over very long steps, rounding moves what should be conserved. So a change that is both small
    and extremely slow also counts as none.
    """
    allowed = min(max(100 * tolerances.relative, 1e-11 * horizon), 1e-3)
    return np.all(np.abs(state - before) <= allowed * np.abs(state) + tolerances.absolute, axis=0)
