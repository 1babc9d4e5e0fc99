"""The atom solver where integrals are sampled.

Atoms climb f_KL while their weights take Newton steps, on more draws as the gap closes. An
optimiser fits its own draws, so I and the bound always come from fresh ones.
"""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.information.banded import Banded
from priorsmith.information.evaluator import SampledEvaluator, SampledMarginal
from priorsmith.information.mutual import REPLICATES, standard_error
from priorsmith.priors.atoms.cover import mutated
from priorsmith.priors.atoms.expansion import Expansion, expand
from priorsmith.priors.atoms.merging import best_merges, close_pairs, merged
from priorsmith.priors.atoms.peaks import apart, climb, highest, new_atoms
from priorsmith.priors.atoms.solution import FLOPS_PER_STEP, AtomSolver, Solution
from priorsmith.priors.box import changes, forecast_box
from priorsmith.priors.embedding import embedded

_FIRST_DRAWS = 128
_SEARCH_DRAWS = 10  # over the tolerance
_MOST_REPLICATES = 64
_ROUND = 6  # steps between searches
_PATIENCE = 15  # rounds in which neither the gap falls by a fifth nor the draws rise
_SHORTEST, _STRIDE = 0.06, 0.5  # noise widths
_CAUTION = 0.3  # damping, as a moving atom also changes the f_KL that it climbs
_NEIGHBOURS = 250  # about the most atoms that one atom's data reach


class AscentSolver(AtomSolver[SampledEvaluator]):
    """Improves a prior until the gap plus three standard errors is within the tolerance."""

    _draws, _flops, _stride = _FIRST_DRAWS, 0.0, _STRIDE

    def _solve(self, unit: Array, weights: Array) -> Solution:
        tolerance, measured = self._goal.tolerance, []
        mark, waited = np.inf, 0
        self._sloped = self._emulator  # whose slopes the steps follow
        resting = self._steps > 0  # atoms that an emulator has placed may need no step
        with progress("moving atoms") as bar:
            while True:
                most = self._evaluator.most_draws(forecast_box(self._model, unit))
                self._draws = min(self._draws, most)
                unit, weights, marginal = self._round(unit, weights, self._draws == most, resting)
                resting = False
                atoms = self._expand(marginal, unit)
                information, noise = weights @ atoms.value, self._noise(atoms, weights)
                peaks = self._search(unit, weights, marginal)
                gap = max(peaks.value.max(), atoms.value.max()) - information
                bar.set_postfix(atoms=len(weights), gap=f"{gap:.2g}", refresh=False)
                bar.update(self._steps - bar.n)

                mark, waited = (gap, 0) if gap < 0.8 * mark else (mark, waited + 1)
                if waited > 1:
                    self._sloped = self._model
                patience = 1 if self._goal.out_of_atoms(len(weights), gap) else _PATIENCE
                last = self._exhausted() or waited >= patience
                # Averaged draws leave the prior better than any one set of them can show.
                promising = 0.7 * tolerance + (3 if self._draws == most else -1) * noise
                if last or gap < promising:
                    peaks = self._search(unit, weights, marginal, max(gap, tolerance) / 200)
                    if last or peaks.value.max() - information < promising + 0.2 * tolerance:
                        measured.append(self._measure(unit, weights, peaks))
                        if last or measured[-1].margin <= tolerance:
                            return min(measured, key=lambda solution: solution.margin)

                if noise > max(gap / 8, tolerance / 12) and self._draws < most:
                    self._draws, waited = 2 * self._draws, 0
                excess = max(tolerance / 4, gap / 4, 2 * noise)
                unit, weights = self._grown(atoms, weights, peaks, excess)

    def _exhausted(self) -> bool:
        return max(self._steps, self._flops / FLOPS_PER_STEP) >= self._goal.steps

    def _spend(self, draws: int, atoms: int) -> None:
        self._flops += self._evaluator.flops * draws * atoms * min(atoms, _NEIGHBOURS)

    def _seed(self) -> int:
        return int(self._rng.integers(2**62))

    def _marginal(
        self, unit: Array, weights: Array, draws: int, seed: int, focus: Array | None = None
    ) -> SampledMarginal:
        self._spend(2 * draws, len(unit))
        return self._evaluator.marginal(
            forecast_box(self._model, unit), weights, draws, seed, focus
        )

    def _expand(self, marginal: SampledMarginal, unit: Array) -> Expansion:
        """Until they stall, steps take the emulator's slopes, which have no solver's noise."""
        points = expand(self._sloped, marginal, unit)
        return points if self._sloped is self._model else self._revalued(marginal, points)

    def _round(
        self, unit: Array, weights: Array, averaging: bool, resting: bool
    ) -> tuple[Array, Array, SampledMarginal]:
        """Some steps on one set of draws or, once those can be no more, the mean of fresh sets."""
        seed, before = self._seed(), -np.inf
        self._stride = min(1.3 * self._stride, _STRIDE)
        steps = _ROUND if averaging or self._draws < 1024 else _ROUND // 2
        for step in range(0 if resting else min(steps, self._goal.steps - self._steps)):
            self._steps += 1
            seed, share = (self._seed(), 2 / (step + 2)) if averaging else (seed, 1.0)
            marginal = self._marginal(unit, weights, self._draws, seed)
            atoms = self._expand(marginal, unit)
            information = float(weights @ atoms.value)
            if not averaging and information < before - self._goal.tolerance / 30:
                # On the same draws I can fall only because the atoms overshot.
                self._stride = max(self._stride / 2, _SHORTEST)
            before = information
            aim = reweighted(marginal.overlap(), atoms.value, weights, self._goal.tolerance / 3)
            weights = (weights + share * (aim - weights))[aim > 0]
            unit, weights = self._merged(marginal, self._moved(atoms)[aim > 0], weights)
        return unit, weights, self._marginal(unit, weights, self._draws, seed)

    def _moved(self, atoms: Expansion) -> Array:
        """Steps are halved where the predictions bend away from their linear model."""
        noise = self._model.noise
        target = atoms.ascent(self._stride, _CAUTION)[0]
        for _ in range(4):
            line = atoms.predictions + np.einsum("nd,ndm->nm", target - atoms.unit, atoms.jacobian)
            bent = changes(
                self._model, forecast_box(self._sloped, target), noise.clean(line)[:, None]
            )
            far = np.linalg.norm(bent[:, 0], axis=1) > self._stride / 2
            if not far.any():
                break
            target[far] = (target[far] + atoms.unit[far]) / 2
        return target

    def _merged(
        self, marginal: SampledMarginal, unit: Array, weights: Array
    ) -> tuple[Array, Array]:
        pairs = close_pairs(self._model, forecast_box(self._model, unit), 0.8 * self._scale)
        if len(pairs):
            places, gains = best_merges(self._model, marginal, unit, weights, pairs)
            good = gains / weights[pairs].sum(axis=1) > -self._goal.tolerance / 100
            unit, weights = merged(unit, weights, pairs[good], places[good])
        return unit, weights / weights.sum()

    def _noise(self, atoms: Expansion, weights: Array) -> float:
        """The sampling error of f_KL at an atom, from one more set of draws."""
        fresh = self._marginal(atoms.unit, weights, self._draws, self._seed())
        return float(np.sqrt(np.mean((fresh.divergence(atoms.predictions) - atoms.value) ** 2) / 2))

    def _search(
        self, unit: Array, weights: Array, marginal: SampledMarginal, precision: float = 0.0
    ) -> Expansion:
        """The highest peaks of f_KL. Few draws serve to find them; `marginal` then values them.

        With a `precision`, this is the wide search; else a short climb from the last peaks and
        from the highest of some other points.
        """
        model, scale, tolerance = self._emulator, self._scale, self._goal.tolerance
        wide = precision > 0
        draws = min(self._draws, 2 ** max(7, round(np.log2(_SEARCH_DRAWS / tolerance))))
        rough = self._marginal(unit, weights, draws, self._seed())
        self._spend((30 if wide else 6) * draws, len(unit))
        count = len(unit) + 20
        if wide:
            known = np.vstack([unit, self._peaks])
            peaks = self._wide_search(rough, known, precision, count)
        else:
            others = self._rng.permutation(self._probes.unit)[: 3 * count]
            others = np.vstack([others, mutated(model, unit, 3, scale, self._rng)])
            starts = np.vstack([self._peaks, highest(model, rough, others, scale)[:count]])
            peaks = climb(model, rough, starts, 6, tolerance / 30, scale)
        rows = apart(model, peaks.predictions, scale / 2)[: 2 * count if wide else count]
        peaks = self._expand(marginal, peaks.unit[rows]).highest_first()
        self._peaks = peaks.unit[: count // 2]
        return peaks

    def _measure(self, unit: Array, weights: Array, peaks: Expansion) -> Solution:
        """I and the highest f_KL, from independent sets of draws that nothing was fitted to."""
        atoms, embed = forecast_box(self._model, unit), partial(embedded, self._model)
        points = np.vstack([atoms, peaks.predictions])
        remote = cdist(embed(peaks.predictions), embed(atoms)).min(axis=1) > 2
        focus = np.vstack([atoms, peaks.predictions[remote][:50]]) if remote.any() else None
        draws = min(2 * self._draws, self._evaluator.most_draws(atoms if focus is None else focus))
        rows: list[Array] = []
        while True:
            for _ in range(REPLICATES):
                marginal = self._marginal(unit, weights, draws, self._seed(), focus)
                rows.append(marginal.divergence(points))
            information, bound, error = _averaged(np.array(rows), weights)
            enough = error < max(self._goal.tolerance, bound - information) / 10
            if enough or len(rows) >= _MOST_REPLICATES or self._exhausted():
                return Solution(unit, weights, information, bound, error, self._steps)

    def _grown(
        self, atoms: Expansion, weights: Array, peaks: Expansion, excess: float
    ) -> tuple[Array, Array]:
        """New atoms enter with a part of the weight that would bring their f_KL down to I."""
        information = weights @ atoms.value
        peaks = peaks[peaks.value > information + excess]
        reached = 2 * atoms.summit() - information
        rows = new_atoms(self._model, peaks, atoms.predictions, reached, self._scale)
        added = peaks[rows[: max(self._goal.max_atoms - len(weights), 0)]]
        weights = np.append(weights, 0.3 * (np.exp(-information) - np.exp(-added.value)))
        return np.vstack([atoms.unit, added.unit]), weights / weights.sum()


def _averaged(values: Array, weights: Array) -> tuple[float, float, float]:
    """I, the highest f_KL and the gap's error, from replicates of f_KL at the atoms and peaks."""
    information, means = values[:, : len(weights)] @ weights, values.mean(axis=0)
    # Few replicates give a rough error, so those of the highest points are pooled.
    variance = np.mean(standard_error(values[:, np.argsort(-means)[:8]]) ** 2)
    error = np.sqrt(variance + standard_error(information) ** 2)
    return float(information.mean()), float(means.max()), float(error)


def reweighted(overlap: Array, values: Array, weights: Array, crumb: float) -> Array:
    """The weights after one damped Newton step, given the overlaps and f_KL at the atoms.

    An atom goes if it would make up less than `crumb` of p(x) around it.
    """
    gradient, damping = (values - weights @ values).clip(-0.7, 2), 0.01
    own = np.diag(overlap).clip(min=1)
    while True:
        hessian = Banded.from_dense(overlap + np.diag(damping * own))
        if (step := hessian.bounded_step(gradient, weights, np.inf)) is not None:
            break
        damping *= 4  # sampled overlaps can be slightly indefinite
    weights = weights + step.change
    weights[(weights * own < min(crumb, 0.01)) & (weights < weights.max())] = 0
    return weights / weights.sum()
