"""A run's trained estimators, put to further observations without new simulations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.nsnre.adaptive import CubePosterior, sample_one
from priorsmith.nsnre.checks import impossibility, undercoverage
from priorsmith.nsnre.groups import Group, side_by_side
from priorsmith.nsnre.observed import as_recorded, checked_observation
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import CheckedRatio, Judged, SampledGroup
from priorsmith.nsnre.region import LogRatio, Region
from priorsmith.nsnre.verdict import (
    check_data,
    divergence,
    instability,
    misfit,
    pressed_bounds,
    surprise,
)
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable

CLOUD = 4096  # prior draws that all observations share
BATCH = 128
SAMPLES = 1000
COMPARED = 400
MOST_OUTSIDE = 0.01
OUTSIDE = (
    "this observation's posterior lies outside the region that the later rounds trained on, so it "
    "comes from the first round alone; to serve any observation, train with `rounds: 1` or "
    "`rows: separate`"
)


class Estimator:
    """`history` has each round's marginals, of which the last serve.

    With the `model`, its posteriors can predict.
    """

    def __init__(
        self,
        problem: Problem,
        history: Sequence[Sequence[SampledGroup]],
        model: Model | Simulator | None = None,
    ) -> None:
        self._problem, self._model = problem, model
        self._readers = [
            Reader(problem, group, [marginals[i] for marginals in history])
            for i, group in enumerate(problem.groups)
        ]

    def posterior(self, observation: ArrayLike, *, samples: int = SAMPLES, seed: int = 0) -> Judged:
        """That of one data set, with about `samples` effective samples and its own verdict."""
        rows = checked_observation(observation)[None]
        return self.posteriors(rows, samples=samples, seed=seed)[0]

    def posteriors(
        self, observations: ArrayLike, *, samples: int = SAMPLES, seed: int = 0
    ) -> list[Judged]:
        """One for each entry along the first axis of `observations`."""
        rows, problem = self._rows(checked_observation(observations)), self._problem
        rng, targets, results = generator(seed, "estimator"), problem.observed.reduce(rows), []
        with repeatable(0):
            each = [reader.judged(targets, samples, rng) for reader in self._readers]
            for row, *parts in zip(rows, *each, strict=True):
                posteriors = [posterior for posterior, _ in parts]
                doubts = tuple(doubt for _, some in parts for doubt in some)
                results.append(
                    Judged(
                        posterior=side_by_side(posteriors, problem.named, rng),
                        effective_sample_size=min(p.effective_sample_size for p in posteriors),
                        warnings=doubts,
                        periods=problem.periods,
                        missing_data=int((np.isnan(row) | ~problem.observed.present).sum()),
                        doubted=bool(doubts),
                    )
                )
                if self._model is not None and len(parts) == 1:
                    results[-1].of(self._model, row, seed=seed)
        return results

    def log_density(self, theta: ArrayLike, observation: ArrayLike, *, seed: int = 0) -> Array:
        """(n,) the normalised log posterior density at points (n, d) of the model's parameters.

        With `marginals`, it is the sum of the groups' log densities.
        """
        points, space = np.atleast_2d(finite_array(theta, "theta")), self._problem.space
        if points.shape[1] != space.dimension:
            raise InputError(f"theta must have {space.dimension} columns, not {points.shape[1]}")
        target = self._problem.observed.reduce(self._rows(checked_observation(observation)[None]))
        rng = generator(seed, "estimator")
        with repeatable(0):
            return np.sum([r.log_density(points, target, rng) for r in self._readers], axis=0)

    def _rows(self, observations: Array) -> Array:
        self._problem.observed.require_shape(observations.shape[1:])
        rows = observations.reshape(len(observations), -1)
        return as_recorded(self._model, rows) if isinstance(self._model, Model) else rows


class Reader:
    """One group's estimator in the last of its `marginals`, with earlier ones to fall back on."""

    def __init__(self, problem: Problem, group: Group, marginals: Sequence[SampledGroup]) -> None:
        fits = [marginal.fit for marginal in marginals if marginal.fit]
        if not fits:
            raise InputError("the run trained no estimator")
        self._group, self._region = group, Region(problem, group, marginals[-1].cuts)
        uncut = [m.fit for m in marginals if m.fit and not m.cuts]
        second = fits[-1].second or (fits[-2].ratio if len(fits) > 1 else None)
        self._last, self._wide = (
            (fit, RatioEstimator(fit.ratio, problem.network)) for fit in (fits[-1], uncut[-1])
        )
        self._second = RatioEstimator(second, problem.network) if second else None
        cloud = group.space.sample(CLOUD, generator(0, "cloud"))
        self._cloud = group.space.to_unit(cloud).clip(1e-12, 1 - 1e-12)
        self._coordinates = group.from_unit(self._cloud)

    def draws(
        self, targets: Array, samples: int, rng: np.random.Generator, power: float = 1.0
    ) -> Iterator[tuple[CubePosterior, bool]]:
        """For each of `targets` (K, k): its posterior from r^`power`, and if the region has it."""
        wide, last = self._wide[1], self._last[1]
        for batch in np.array_split(targets, -(-len(targets) // BATCH)):
            table = wide.for_each(batch, self._coordinates)
            for row, values in zip(batch, table, strict=True):
                function = self._on_cube(wide, row, power)
                found = sample_one(function, self._cloud, power * values, samples, rng)
                if not self._region.cuts:
                    yield found, True
                    continue
                outside = ~self._region.holds(self._group.from_unit(found.unit))
                if found.weights[outside].sum() > MOST_OUTSIDE:
                    yield found, False
                    continue
                function = self._region.restrict(last.for_observation(row))
                unit = found.unit.clip(1e-12, 1 - 1e-12)
                yield sample_one(function, unit, function(unit), samples, rng), True

    def judged(
        self, targets: Array, samples: int, rng: np.random.Generator
    ) -> Iterator[tuple[WeightedPoints, list[str]]]:
        space = self._group.space
        for row, (found, inside) in zip(targets, self.draws(targets, samples, rng), strict=True):
            kept = found.weights > 0
            posterior = WeightedPoints(
                space.names, space.from_unit(found.unit[kept]), found.weights[kept]
            )
            doubts = self._doubts(row, found, *self._last, rng) if inside else [OUTSIDE]
            yield posterior, [*doubts, *found.warnings, *pressed_bounds(posterior, space)]

    def log_density(self, theta: Array, target: Array, rng: np.random.Generator) -> Array:
        group, (found, inside) = self._group, next(self.draws(target, 20 * SAMPLES, rng))
        own, estimator = theta[:, group.columns], (self._last if inside else self._wide)[1]
        values = group.space.log_prior(own) + group.space.log_allowed_share.value
        possible = np.isfinite(values)
        if possible.any():
            coordinates = group.coordinates(own[possible])
            log_ratios = estimator.for_observation(target)(coordinates) - found.log_integral
            values[possible] += np.where(
                self._region.holds(coordinates) | (not inside), log_ratios, -np.inf
            )
        return values

    def _on_cube(self, estimator: RatioEstimator, row: Array, power: float) -> LogRatio:
        log_ratio = estimator.for_observation(row)
        return self._group.on_cube(lambda coordinates: power * log_ratio(coordinates))

    def _doubts(
        self,
        row: Array,
        found: CubePosterior,
        fit: CheckedRatio,
        estimator: RatioEstimator,
        rng: np.random.Generator,
    ) -> list[str]:
        some = rng.choice(len(found.weights), COMPARED, p=found.weights)
        points, values = self._group.from_unit(found.unit[some]), found.log_ratios[some]
        disagreement = None
        if self._second is not None:
            disagreement = divergence(-values, values, self._second.for_observation(row)(points))
        best = points[np.argsort(-values)[:50]]
        strange = impossibility(
            replace(fit.checks, stray_columns=()), surprise(estimator, fit.checks, row[None], best)
        )
        data = (
            check_data(estimator, fit, row[None], best[0], rng) if fit.ratio.has_residuals else None
        )
        return [
            *filter(None, [undercoverage(fit.checks), strange]),
            *instability(fit.checks, None, disagreement),
            *misfit(data),
        ]
