"""What the atom solvers share: what they are asked for, and what they return."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.emulation.searches import emulated
from priorsmith.information.evaluator import DataMarginal
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import Cover
from priorsmith.priors.atoms.expansion import Expansion
from priorsmith.priors.atoms.peaks import apart, climb, wide_search
from priorsmith.priors.box import forecast_box

Evaluator = TypeVar("Evaluator")
_LAST_STEPS = 10
FLOPS_PER_STEP = 1e10  # a dearer step counts as several, so that `steps` limits the time


@dataclass(frozen=True)
class Goal:
    tolerance: float
    steps: int
    max_atoms: int

    def out_of_atoms(self, count: int, gap: float) -> bool:
        """Whether the gap is far from the tolerance, with no room left for atoms to close it."""
        return count >= 0.95 * self.max_atoms and gap > 10 * self.tolerance


@dataclass(frozen=True, eq=False)
class Solution:
    """Atoms (K, d) on the unit box, their weights, I and the highest f_KL that was found."""

    unit: Array
    weights: Array
    information: float
    bound: float
    standard_error: float
    steps: int

    @property
    def margin(self) -> float:
        """What must be within the tolerance."""
        return self.bound - self.information + 3 * self.standard_error


class AtomSolver(ABC, Generic[Evaluator]):
    """One solve. It knows the data through `evaluator` alone, and searches from `probes`."""

    def __init__(
        self,
        model: Model,
        evaluator: Evaluator,
        probes: Cover,
        goal: Goal,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._evaluator, self._probes = model, evaluator, probes
        self._goal, self._rng, self._emulator = goal, rng, emulated(model)
        self._scale = min(probes.radius, 0.5)  # noise widths within which atoms count as close
        self._peaks = probes.unit[:0]  # the highest of the last search, to start the next
        self._steps = 0

    def solve(self, unit: Array, weights: Array) -> Solution:
        """Improve the prior that has `weights` (K,) on points (K, d) of the unit box."""
        model = self._model
        if self._emulator is not model:  # its solution leaves the costly model only a few steps
            self._model = self._emulator
            start = self._solve(unit, weights)
            self._model, unit, weights = model, start.unit, start.weights
        return self._solve(unit, weights)

    @abstractmethod
    def _solve(self, unit: Array, weights: Array) -> Solution: ...

    def _wide_search(
        self, marginal: DataMarginal, known: Array, precision: float, count: int
    ) -> Expansion:
        """The emulator's peaks. It rounds kinks, so the model climbs on from `count`."""
        peaks = wide_search(self._emulator, marginal, self._probes, known, precision, self._rng)
        if self._emulator is self._model:
            return peaks
        starts = peaks.unit[apart(self._model, peaks.predictions, self._scale / 10)[:count]]
        return climb(self._model, marginal, starts, _LAST_STEPS, precision, self._scale / 10)

    def _revalued(self, marginal: DataMarginal, points: Expansion) -> Expansion:
        """An expansion of the emulator, with the predictions and f_KL of the model itself."""
        if self._emulator is self._model:
            return points
        predictions = forecast_box(self._model, points.unit)
        return replace(points, predictions=predictions, value=marginal.divergence(predictions))
