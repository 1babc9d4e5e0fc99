"""The atom solver where integrals are sums: Newton steps, merges, and new atoms on peaks."""

from typing import NamedTuple

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.information.evaluator import SummedEvaluator
from priorsmith.information.lattice import NoQuadratureError
from priorsmith.priors.atoms.expansion import Expansion, expand, joined
from priorsmith.priors.atoms.merging import best_merges, close_pairs, merged
from priorsmith.priors.atoms.newton import ROUNDING, State, newton_step
from priorsmith.priors.atoms.peaks import climb, new_atoms
from priorsmith.priors.atoms.solution import FLOPS_PER_STEP, AtomSolver, Solution


class _Effort(NamedTuple):
    """The most steps, the most of them without halving the gap, and the most wide searches."""

    steps: int
    patience: int
    checks: int


# A gap of 1e-6 does not settle how many atoms there are, so small priors are taken further,
_POLISHED_GAP, _POLISHED_ATOMS, _POLISH = 1e-10, 40, _Effort(60, 20, 2)
# and large ones are solved again without atoms this much lighter than the median.
_CRUMB, _SWEEP = 3e-3, _Effort(20, 20, 2)


class NewtonSolver(AtomSolver[SummedEvaluator]):
    """Improves a prior until a wide search finds no f_KL above I by more than the tolerance."""

    _refinements, _rule_error = 0, 0.0

    def _solve(self, unit: Array, weights: Array) -> Solution:
        tolerance, full = self._goal.tolerance, _Effort(self._goal.steps, 120, 40)
        first = self._converge(unit, weights, tolerance, full)
        if first.margin > tolerance:
            return first
        tidied = self._tidied(first)
        if tidied.margin <= tolerance:
            return tidied
        if tidied.information <= first.bound and self._steps >= self._goal.steps:
            return first
        # The second search may have found a peak that the first missed, so its bound is in doubt.
        return self._converge(tidied.unit, tidied.weights, tolerance, full)

    def _tidied(self, solution: Solution) -> Solution:
        unit, weights = solution.unit, solution.weights
        finest = min(_POLISHED_GAP + 2 * self._rule_error, self._goal.tolerance)
        if len(weights) <= _POLISHED_ATOMS:
            polished = solution.margin <= finest
            return solution if polished else self._converge(unit, weights, finest, _POLISH)
        heavy = weights > _CRUMB * np.median(weights)
        if heavy.all():
            return solution
        return self._converge(unit[heavy], weights[heavy], self._goal.tolerance, _SWEEP)

    def _converge(self, unit: Array, weights: Array, tolerance: float, effort: _Effort) -> Solution:
        steps, checks = min(effort.steps, self._goal.steps - self._steps), effort.checks
        state = best = State.at(self._model, self._evaluator, unit, weights)
        damping, least, mark, spent, halved = 0.1, np.inf, np.inf, 0.0, 0.0
        with progress("refining atoms") as bar:
            while spent < steps and spent - halved < effort.patience:
                # Less damping than the gap only lets atoms wander where I is flat.
                floor = max(min(least, 0.1), 1e-10)
                state, damping, cost = newton_step(
                    self._model, self._evaluator, state, max(damping, floor)
                )
                state = self._merged(state)
                spent += max(1.0, cost / FLOPS_PER_STEP)
                self._steps += 1
                bar.update()
                gap = state.local_gap(self._model)
                if self._steps % 2 and gap > tolerance:
                    continue
                peaks = self._glance(state, max(tolerance / 100, gap / 30))
                gap = max(peaks.value[0] - state.information, gap)
                if gap < 0.9 * tolerance:
                    solution, state, peaks = self._certify(state, tolerance)
                    checks -= 1
                    if solution.margin <= tolerance or not checks:
                        return solution
                    gap = solution.margin
                if gap < least:
                    best, least = state, gap
                if gap < mark / 2:
                    mark, halved = gap, spent
                if self._goal.out_of_atoms(len(state.weights), gap) and spent - halved > 10:
                    break
                bar.set_postfix(atoms=len(state.weights), gap=f"{gap:.1e}", refresh=False)
                state = self._grown(state, peaks, max(tolerance / 4, gap / 10))
        last = state[state.weights > 0]
        ends = [last] if best.information == last.information else [best, last]
        return min((self._certify(end, tolerance)[0] for end in ends), key=lambda end: end.margin)

    def _glance(self, state: State, precision: float) -> Expansion:
        """A short climb from the last wide search's peaks, and from some of the probes."""
        starts = self._rng.permutation(self._probes.unit)[: 3 * len(state.weights) + 20]
        starts = np.vstack([self._peaks, starts])
        peaks = climb(self._emulator, state.marginal, starts, 4, precision, self._scale)
        return self._revalued(state.marginal, peaks).highest_first()

    def _certify(self, state: State, tolerance: float) -> tuple[Solution, State, Expansion]:
        """Search widely on a finer rule, and adopt that rule if the present one errs too much."""
        model, unit = self._model, state.atoms.unit
        try:
            finer = self._evaluator.refined()
        except NoQuadratureError:
            finer = self._evaluator
        checked = State.at(model, finer, unit, state.weights)
        precision = max(tolerance, state.local_gap(model)) / 300
        peaks = self._wide_search(checked.marginal, unit, precision, 3 * len(unit))
        self._peaks = peaks.unit[:20]
        error = self._rule_error = float(np.abs(checked.atoms.value - state.atoms.value).max())
        # The finer rule errs far less than it differs from the coarser one.
        bound = max(peaks.value[0], checked.information) + 3 * precision + error / 10
        solution = Solution(unit, state.weights, checked.information, bound, 0.0, self._steps)
        if error > self._goal.tolerance / 4 and self._refinements < 3:
            self._evaluator, self._refinements = finer, self._refinements + 1
            return solution, checked, peaks
        highest = peaks.unit[: 4 * len(unit)]
        return solution, state, expand(model, state.marginal, highest)

    def _merged(self, state: State) -> State:
        """Close atoms merge only if I does not fall: beside a cusp, distinct ones lie close."""
        unit, weights = state.atoms.unit, state.weights
        pairs = close_pairs(self._model, state.atoms.predictions, 0.8 * self._scale)
        if not len(pairs):
            return state
        places, gains = best_merges(self._model, state.marginal, unit, weights, pairs)
        good = gains > -ROUNDING
        if not good.any():
            return state
        fewer = merged(unit, weights, pairs[good], places[good])
        trial = State.at(self._model, self._evaluator, *fewer)
        return trial if trial.information > state.information - 3 * ROUNDING else state

    def _grown(self, state: State, peaks: Expansion, excess: float) -> State:
        """New atoms enter with no weight, and the next step gives them some."""
        peaks = peaks[peaks.value > state.information + excess]
        reached = 2 * state.atoms.summit() - state.information
        rows = new_atoms(self._model, peaks, state.atoms.predictions, reached, self._scale)
        added = peaks[rows[: max(self._goal.max_atoms - len(state.weights), 0)]]
        weights = np.append(state.weights, np.zeros(len(added.value)))
        return State(weights, joined([state.atoms, added]), state.marginal)
