"""The atom solver where integrals are sampled.

Atoms climb f_KL while their weights take Newton steps, on more draws as the gap closes. An
optimiser fits its own draws, so I and the bound always come from fresh ones.
"""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.information.banded import Banded
from priorsmith.information.evaluator import SampledEvaluator, SampledMarginal
from priorsmith.information.mutual import REPLICATES, standard_error
from priorsmith.models.model import Model
from priorsmith.priors.cover import Cover, mutated, thinned, tree_frame
from priorsmith.priors.expansion import Expansion, expand
from priorsmith.priors.merging import best_merges, close_pairs, merged
from priorsmith.priors.peaks import climb, new_atoms, wide_starts
from priorsmith.priors.solution import Goal, Solution
from priorsmith.priors.stencil import predict_box

_FIRST_DRAWS = 128
_ROUND = 6  # steps between searches
_STRIDE = 0.5  # noise widths
CAUTION = 0.3
WDAMP = 0.01
VERBOSE = False


class AscentSolver:
    """Improves a prior until the gap plus three standard errors is within the tolerance."""

    def __init__(
        self,
        model: Model,
        evaluator: SampledEvaluator,
        probes: Cover,
        goal: Goal,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._evaluator, self._probes = model, evaluator, probes
        self._goal, self._rng = goal, rng
        self._scale = min(probes.radius, 0.5)
        self._draws, self._steps = _FIRST_DRAWS, 0
        self._peaks = probes.unit[:0]

    def solve(self, unit: Array, weights: Array) -> Solution:
        tolerance = self._goal.tolerance
        import time

        t0 = time.process_time()
        best = None
        with progress("moving atoms") as bar:
            while self._steps < self._goal.steps:
                seed = self._seed()
                for _ in range(_ROUND):
                    unit, weights, atoms, marginal = self._step(unit, weights, seed)
                    bar.update()
                t1 = time.process_time()
                marginal = self._marginal(unit, weights, seed)
                atoms = expand(self._model, marginal, unit)
                information = weights @ atoms.value
                peaks = self._glance(marginal, unit)
                gap = max(peaks.value[0], atoms.value.max()) - information
                fresh = self._marginal(unit, weights, self._seed()).divergence(atoms.predictions)
                noise = np.std(fresh - atoms.value) / np.sqrt(2)
                if VERBOSE:
                    print(
                        self._steps,
                        len(weights),
                        self._draws,
                        f"I {information:.4f} gap {gap:.4f} at {atoms.value.max() - information:.4f} noise {noise:.4f} t {t1 - t0:.1f} {time.process_time() - t0:.1f}",
                        flush=True,
                    )
                most = self._evaluator.most_draws(atoms.predictions)
                if gap < 0.6 * tolerance + (4 * noise if self._draws >= most else 0) and (
                    noise < tolerance / 8 or self._draws >= most
                ):
                    solution = self._certify(unit, weights)
                    if VERBOSE:
                        print(
                            "cert",
                            solution.information,
                            solution.bound - solution.information,
                            solution.standard_error,
                            time.process_time() - t0,
                        )
                    if solution.margin <= tolerance:
                        return solution
                if noise > max(gap / 8, tolerance / 10):
                    self._draws = min(2 * self._draws, most)
                unit, weights = self._grown(
                    unit, weights, atoms, peaks, max(tolerance / 4, gap / 4)
                )
        return self._certify(unit, weights)

    def _seed(self) -> int:
        return int(self._rng.integers(2**62))

    def _marginal(self, unit: Array, weights: Array, seed: int) -> SampledMarginal:
        return self._evaluator.marginal(predict_box(self._model, unit), weights, self._draws, seed)

    def _step(self, unit: Array, weights: Array, seed: int):
        self._steps += 1
        marginal = self._marginal(unit, weights, seed)
        atoms = expand(self._model, marginal, unit)
        weights = reweighted(marginal.overlap(), atoms.value, weights)
        unit = self._moved(atoms)[weights > 0]
        weights = weights[weights > 0]
        pairs = close_pairs(self._model, predict_box(self._model, unit), 0.8 * self._scale)
        if len(pairs):
            places, gains = best_merges(self._model, marginal, unit, weights, pairs)
            good = gains / weights[pairs].sum(axis=1) > -self._goal.tolerance / 100
            unit, weights = merged(unit, weights, pairs[good], places[good])
        return unit, weights, atoms, marginal

    def _moved(self, atoms: Expansion) -> Array:
        """Steps are halved where the predictions bend away from their linear model."""
        embed = self._model.noise.embed
        target = atoms.ascent(_STRIDE, CAUTION)[0]
        for _ in range(4):
            moved = embed(predict_box(self._model, target)) - embed(atoms.predictions)
            far = np.linalg.norm(moved, axis=1) > 2 * _STRIDE
            if not far.any():
                break
            target[far] = (target[far] + atoms.unit[far]) / 2
        return target

    def _glance(self, marginal: SampledMarginal, unit: Array) -> Expansion:
        """A short climb from the last peaks, and from the highest of many other points."""
        model, count = self._model, len(unit) + 20
        others = self._rng.permutation(self._probes.unit)[: 3 * count]
        others = np.vstack([others, mutated(model, unit, 3, self._scale + 1e-9, self._rng)])
        starts = np.vstack([self._peaks, self._highest(marginal, others, count)])
        peaks = climb(model, marginal, starts, 6, self._goal.tolerance / 30, self._scale + 1e-9)
        self._peaks = peaks.unit[: count // 4]
        return peaks

    def _highest(self, marginal: SampledMarginal, unit: Array, count: int) -> Array:
        predictions = predict_box(self._model, unit)
        order = np.argsort(-marginal.divergence(predictions), kind="stable")
        points = tree_frame(self._model, predictions)(self._model.noise.embed(predictions[order]))
        return unit[order[thinned(points, self._scale)][:count]]

    def _certify(self, unit: Array, weights: Array) -> Solution:
        model, tolerance = self._model, self._goal.tolerance
        predictions = predict_box(model, unit)
        marginal = self._evaluator.marginal(
            predictions, weights, min(self._draws, 2048), self._seed()
        )
        starts = np.vstack([self._peaks, wide_starts(model, self._probes, unit, self._rng)])
        peaks = climb(model, marginal, starts, 25, tolerance / 100, self._scale / 2 + 1e-9)
        top = thinned(model.noise.embed(peaks.predictions), self._scale / 2)[: len(unit) + 20]
        self._peaks = peaks.unit[top]
        points = np.vstack([predictions, peaks.predictions[top]])
        draws = min(2 * self._draws, self._evaluator.most_draws(points))
        values = np.array(
            [
                self._evaluator.marginal(
                    predictions, weights, draws, self._seed(), points
                ).divergence(points)
                for _ in range(REPLICATES)
            ]
        )
        information = values[:, : len(unit)] @ weights
        highest = np.argsort(-values.mean(axis=0))[:8]
        error = np.sqrt(
            np.mean(standard_error(values[:, highest]) ** 2) + standard_error(information) ** 2
        )
        bound = values[:, highest[0]].mean()
        return Solution(unit, weights, information.mean(), bound, error, self._steps)

    def _grown(self, unit, weights, atoms, peaks, excess):
        information = weights @ atoms.value
        peaks = peaks[peaks.value > information + excess]
        reached = 2 * atoms.summit() - information
        rows = new_atoms(self._model, peaks, atoms.predictions, reached, self._scale)
        added = peaks[rows[: max(self._goal.max_atoms - len(weights), 0)]]
        weights = np.append(
            weights, -0.3 * np.expm1(information - added.value) * np.exp(-information)
        )
        return np.vstack([unit, added.unit]), weights / weights.sum()


def reweighted(overlap: Array, values: Array, weights: Array) -> Array:
    """The weights after one damped Newton step, given f_KL and the overlaps at the atoms."""
    gradient, damping = values - weights @ values, WDAMP
    while True:
        hessian = Banded.from_dense(overlap + np.diag(damping * np.diag(overlap).clip(min=1)))
        step = hessian.bounded_step(gradient.clip(-0.7, 2), weights, np.inf)
        if step is not None:
            return (weights + step.change) / (weights + step.change).sum()
        damping *= 4
