"""Rival priors, each scored by its I and by its worst-case shortfall, max f_KL - I."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.core.seeds import child_seed, generator
from priorsmith.emulation.searches import emulated, searchable
from priorsmith.information.choice import sampled_evaluator
from priorsmith.information.evaluator import SummedEvaluator
from priorsmith.information.mutual import REPLICATES, mutual_information, standard_error
from priorsmith.information.shared_draws import SharedDraws
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import cover, rough_capacity
from priorsmith.priors.atoms.grid import evaluator_for, require_solvable
from priorsmith.priors.atoms.peaks import apart, climb, highest
from priorsmith.priors.box import arcsine, midpoints
from priorsmith.priors.continuous.densities import (
    Density,
    DrawsWithTails,
    NoLogNormalPriorError,
    named_density,
)
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError, node_counts
from priorsmith.priors.continuous.nml import nml
from priorsmith.priors.precise_rivals import score_density, score_projected_nml
from priorsmith.priors.scores import RivalScore, RivalScores
from priorsmith.settings.prior import PriorSettings, Rival

_DRAWS = 8192
_MOST_LISTED = 5.0  # nats
_MOST_TAILS = 8
_CANDIDATES = 40
_UNDERFLOW = 100.0  # nats: a lattice's tables do not reach so far into a tail


def score_rivals(
    model: Model, rivals: Sequence[str] = get_args(Rival), *, seed: int = 0, **settings: Any
) -> RivalScores:
    """Of the `settings` of a study's `prior`, `lognormal` and `evaluator` matter here."""
    chosen = PriorSettings.read({"rivals": list(rivals), **settings})
    require_solvable(model)
    scorer, scores = _Scorer(model, chosen, seed), []
    with progress("rival priors", len(chosen.rivals), "prior") as bar:
        for name in dict.fromkeys(chosen.rivals):
            scores.append(scorer.score(name))
            bar.update()
    return RivalScores(tuple(scores))


@dataclass(frozen=True, eq=False)
class _Prior:
    """Points that stand for a prior: well up to an I of `ceiling`, and within `error` of its I."""

    predictions: Array
    weights: Array
    ceiling: float = np.inf
    error: float = 0.0

    @classmethod
    def drawn(cls, predictions: Array, weights: Array) -> "_Prior":
        """f_KL varies by about one nat over a prior's own draws."""
        count = 1 / (weights @ weights)
        return cls(predictions, weights, np.log(count / 40), count**-0.5)


class _Scorer:
    def __init__(self, model: Model, settings: PriorSettings, seed: int) -> None:
        self._given, self._settings, self._seed = model, settings, seed
        self._model = model = searchable(model)
        # Worst cases are looked for in the embedding, and lists of points carry little information.
        self._listable = model.noise.flat
        if self._listable:
            self._probes = cover(emulated(model), 0.5, 3000, generator(seed, "cover"), _MOST_LISTED)
            self._listable = rough_capacity(model, self._probes.predictions) < _MOST_LISTED
        if self._listable:
            self._evaluator = evaluator_for(model, self._probes, settings)
            self._summed = isinstance(self._evaluator, SummedEvaluator)

    def score(self, name: str) -> RivalScore:
        seed = child_seed(self._seed, name)
        if name == "projected_nml":
            return self._projected_nml(seed)
        try:
            density = named_density(self._given, name, self._settings.lognormal, seed)
        except (NoJeffreysPriorError, NoLogNormalPriorError) as error:
            return RivalScore(name, warnings=(str(error),))
        found = self._by_points(name, density, seed) if self._listable else None
        return found or score_density(name, density, seed)

    def _by_points(self, name: str, density: Density, seed: int) -> RivalScore | None:
        box = density.box
        if box.space.dimension <= 3 and self._summed:
            unit, log_cells = arcsine(midpoints(np.ceil(node_counts(box)).astype(int)))
            weights = softmax(log_cells + density.log_density(unit))
            prior = _Prior(box.forecast(unit), weights, np.log(len(unit) / 10))
            return self._scored(name, prior, density.warnings)
        draws = DrawsWithTails.of(density, _DRAWS, seed)
        prior, warnings = _Prior.drawn(*draws.weighted()), density.warnings
        if not self._reach_worst_case(draws, generator(seed, "tails")):
            warnings += ("its shortfall may be too high, as draws missed some of its worst cases",)
        return self._scored(name, prior, warnings, draws.weighted())

    def _projected_nml(self, seed: int) -> RivalScore:
        model, score = self._given, None
        method = "sampled" if model.space.dimension > 3 else "auto"
        found = nml(model, seed=seed, method=method) if self._listable else None
        if found and found.projection:
            held = found.projection.weights > 1e-14
            points = model.forecast(found.projection.points[held]), found.projection.weights[held]
            drawn = found.log_normalizer.method == "sampled"
            score = self._scored(
                "projected_nml", _Prior.drawn(*points) if drawn else _Prior(*points), ()
            )
        return score or score_projected_nml(model, seed)

    def _reach_worst_case(self, draws: DrawsWithTails, rng: np.random.Generator) -> bool:
        """Add tails until the worst case is one that enough draws are near."""
        embed = self._model.noise.embed
        for _ in range(_MOST_TAILS):
            predictions, weights = draws.weighted()
            worst = embed(self._candidates(predictions, weights)[0])
            squares = ((embed(predictions) - worst) ** 2).sum(axis=1)
            shares = softmax(np.log(weights + 1e-300) - squares / 2)
            visited = any(np.linalg.norm(worst - target) < 1 for target in draws.targets)
            if visited or shares @ shares < 1 / 100:
                return True
            draws.reach(worst, rng)
        return False

    def _candidates(self, predictions: Array, weights: Array) -> Array:
        """The predictions where f_KL peaks, highest first, found as if the noise were Gaussian."""
        model = self._model
        marginal = SharedDraws(model.noise).marginal(predictions, weights, 64, self._seed)
        starts = highest(model, marginal, self._probes.unit, 1.0)[: 2 * _CANDIDATES]
        peaks = climb(model, marginal, starts, 20, 1e-3, 0.25)
        return peaks.predictions[apart(model, peaks.predictions, 0.25)[:_CANDIDATES]]

    def _bound(self, predictions: Array, weights: Array) -> tuple[float, float]:
        """The highest f_KL, and its standard error."""
        model, evaluator = self._model, self._evaluator
        if isinstance(evaluator, SummedEvaluator):
            marginal = evaluator.refined().marginal(predictions, weights)
            starts = highest(model, marginal, self._probes.unit, 0.25)[: 5 * _CANDIDATES]
            if (top := climb(model, marginal, starts, 30, 1e-8).value[0]) < _UNDERFLOW:
                return float(top), 0.0
            evaluator = sampled_evaluator(model.noise)
        points = self._candidates(predictions, weights)
        seeds = (child_seed(self._seed, i) for i in range(REPLICATES))
        marginals = (evaluator.marginal(predictions, weights, 512, seed, points) for seed in seeds)
        values = np.array([marginal.divergence(points) for marginal in marginals])
        top = values.mean(axis=0).argmax()
        return float(values[:, top].mean()), float(standard_error(values[:, top]))

    def _scored(
        self,
        name: str,
        prior: _Prior,
        warnings: tuple[str, ...],
        with_tails: tuple[Array, Array] | None = None,
    ) -> RivalScore | None:
        """None if there are too few points to stand for the prior."""
        points, wanted = (prior.predictions, prior.weights), "auto" if self._summed else "sampled"
        found = mutual_information(self._model.noise, *points, seed=self._seed, evaluator=wanted)
        if found.value > prior.ceiling:
            return None
        bound, bound_error = self._bound(*(with_tails or points))
        error, shortfall = (
            math.hypot(found.error, prior.error),
            max(bound - found.value, 0),
        )
        return RivalScore(
            name, found.value, error, shortfall, math.hypot(error, bound_error), warnings
        )
