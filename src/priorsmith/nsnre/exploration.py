"""Nested sampling of one estimator's ratio, and what follows from it: a cut, draws, a verdict."""

from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nested.importance import refine
from priorsmith.nested.integrate import HASTY_MEMORY
from priorsmith.nested.sampler import Start, nested_sample, sample_above
from priorsmith.nested.walk import MEMORY
from priorsmith.nsnre.checks import verdicts
from priorsmith.nsnre.cuts import median_cut, safe_cut, widened
from priorsmith.nsnre.estimator import Reader
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import CheckedRatio, Cut, SampledGroup
from priorsmith.nsnre.region import STAIR, Region, log_ratio_of
from priorsmith.nsnre.verdict import (
    check_data,
    divergence,
    instability,
    misfit,
    pressed_bounds,
    surprise,
)
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.trained import TrainedRatio

MAX_WIDENINGS = 3
FOCUS = (1e-3, 0.1)  # a third of a round is drawn within each contour that leaves out this mass
LEAST_SAMPLES = 2000
REMAINDER = 0.1  # of the posterior, left to the last live points; importance sampling follows
WIDENING_POWER = 0.15  # of r, for the draws around each separate observation
MOST_FOLLOWED = 100
MOST_UNTRAINED = 0.01  # of the posterior, beyond the region whose simulations trained it
# A region of more prior mass is found anew in each round, so that a lost mode can return.
SMALL_LOG_VOLUME = -3.0


class Exploration:
    """One group's part of a round. With no `fit`, the `last` round's estimator serves again."""

    def __init__(
        self,
        problem: Problem,
        group: Group,
        number: int,
        fit: CheckedRatio | None,
        last: SampledGroup | None,
        seed: int,
    ) -> None:
        self.problem, self.group, self.seed = problem, group, seed
        self.fit = fit or (last.fit if last else None)
        self.log_ratio = log_ratio_of(problem, self.fit.ratio) if self.fit else _flat
        self.safe = problem.settings.cut == "safe"
        dimension = len(group.columns)
        self.live_points = max(
            problem.settings.live_points or 250 + 15 * dimension, 5 * (dimension + 4)
        )
        self.start = last.next_start if last else None
        self.given_cuts = last.next_cuts if last else ()
        self._explore(self.given_cuts)
        trained_in = self.region
        for _ in range(MAX_WIDENINGS if self.safe else 0):
            if (cuts := widened(self.region, self.coordinates, self.weights)) is None:
                break
            self._explore(cuts)
        self.separate = problem.settings.rows == "separate"
        cutting = safe_cut if self.safe else median_cut
        cut = cutting(number, fit, self.run) if fit and not self.separate else None
        self.threshold = cut.threshold if cut else -STAIR
        following = self._above(self.threshold, self.live_points, "start")
        self.marginal = SampledGroup(
            cuts=self.region.cuts,
            next_cut=cut,
            next_start=Start(following, -STAIR, self.run.log_volume_above(self.threshold)),
            log_volume=self.run.log_volume_above(-STAIR),
            region_points=group.space.from_unit(
                self.run.points[self.run.log_likelihoods > -STAIR][: self.live_points]
            ),
            posterior=self.run.posterior(group.space),
            run=self.run,
            change=self._divergence(last.fit.ratio) if fit and last and last.fit else None,
            widened=self.region is not trained_in,
            fit=self.fit,
            surprise=None,
            warnings=("no estimator could be trained: these samples are the prior",),
        )
        if self.fit:
            self.marginal = self._judged(self.fit, trained_in)

    def propose(self, count: int) -> Array:
        """Points (count, d) for the next round, from the prior within the new cut.

        A lone group may be drawn from anywhere without bias, and most of a region in several
        dimensions lies far from the posterior; so some draws come from inner contours.
        """
        if self.separate:
            return self._around_each(count)
        thresholds = [self.threshold]
        if self.marginal.next_cut and self.safe and len(self.problem.groups) == 1:
            rows = np.searchsorted(np.cumsum(self.run.weights), FOCUS)
            thresholds += list(np.nextafter(self.run.log_likelihoods[rows], -np.inf) - 1e-3)
        sizes = map(len, np.array_split(np.arange(count), len(thresholds)))
        unit = [self._above(*pair, i) for i, pair in enumerate(zip(thresholds, sizes, strict=True))]
        return self.group.space.from_unit(
            generator(self.seed, "order").permutation(np.vstack(unit))
        )

    def finish(self) -> SampledGroup:
        """The marginal with as many effective samples as were asked for."""
        wanted, space = self.problem.settings.samples, self.group.space
        refined = refine(self.restricted, self.run, seed=self.seed, effective_samples=wanted)
        posterior = WeightedPoints(space.names, space.from_unit(refined.points), refined.weights)
        least = min(wanted, LEAST_SAMPLES)
        # Importance weights are exact however well the run's chains had mixed.
        warnings = self.run.warnings if refined.points is self.run.points else ()
        if posterior.effective_sample_size < least:  # it is no mixture of ellipsoids
            self.live_points = int(
                self.live_points * max(1.5 * least / self.run.effective_sample_size, 1)
            )
            self._explore(self.region.cuts, MEMORY)
            posterior, warnings = self.run.posterior(space), self.run.warnings
        warnings = (*self.marginal.warnings, *warnings, *pressed_bounds(posterior, space))
        return replace(
            self.marginal, posterior=_trimmed(posterior), run=self.run, warnings=warnings
        )

    def _around_each(self, count: int) -> Array:
        """A quarter from the prior, so that any observation is served, and the rest near ours."""
        rng, space = generator(self.seed, "separate"), self.group.space
        targets, theta = self.problem.observed.targets, space.sample(count, rng)
        if not (self.fit and self.problem.joint) or len(targets) > MOST_FOLLOWED:
            return theta
        shares = np.array_split(np.arange(count // 4, count), len(targets))
        reader = Reader(self.problem, self.group, [self.marginal])
        draws = reader.draws(targets, 2 * len(shares[0]) + 100, rng, WIDENING_POWER)
        for rows, (found, _) in zip(shares, draws, strict=True):
            theta[rows] = space.from_unit(rng.choice(found.unit, len(rows), p=found.weights))
        return rng.permutation(theta)

    def _explore(self, cuts: tuple[Cut, ...], memory: float = HASTY_MEMORY) -> None:
        """Short chains do for a cut, and for a start from which importance sampling goes on."""
        self.region = Region(self.problem, self.group, cuts)
        self.restricted = self.region.restrict(self.log_ratio)
        small = self.start is not None and self.start.log_volume < SMALL_LOG_VOLUME
        for start in [self.start] if small and cuts == self.given_cuts else [None, self.start]:
            self.run = nested_sample(
                self.restricted,
                len(self.group.columns),
                seed=self.seed,
                live_points=self.live_points,
                start=start,
                remainder=REMAINDER,
                memory=memory,
            )
            if self.run.log_likelihoods[-1] > -STAIR:
                break
        kept = self.run.weights > 1e-9
        self.coordinates = self.group.from_unit(self.run.points[kept])
        self.weights = self.run.weights[kept]

    def _above(self, threshold: float, count: int, label: str | int) -> Array:
        seed = child_seed(self.seed, label)
        return sample_above(
            self.restricted, self.run, threshold, count, seed=seed, memory=HASTY_MEMORY
        )[0]

    def _divergence(self, other: TrainedRatio, tails: bool = False) -> float:
        """From the posterior of an `other` estimator, on common samples so that noise cancels.

        Only a thoroughly trained one is held to its `tails`.
        """
        inside = self.run.log_likelihoods > -STAIR
        points = self.group.from_unit(self.run.points[inside])
        values = log_ratio_of(self.problem, other)(points)
        own = self.run.log_likelihoods[inside]
        return divergence(self.run.log_volumes[inside], own, values, points if tails else None)

    def _judged(self, fit: CheckedRatio, trained_in: Region) -> SampledGroup:
        estimator, rows = RatioEstimator(fit.ratio, self.problem.network), self.problem.target
        rows, best = np.atleast_2d(rows), self.coordinates[-500:]
        below = surprise(estimator, fit.checks, rows, best)
        found = verdicts(fit.checks, below)
        data = check_data(estimator, fit, rows, best[-1], generator(self.seed, "data"))
        disagreement = self._divergence(fit.second, tails=True) if fit.second else None
        warnings = [
            *filter(None, found.values()),
            *misfit(data),
            *instability(fit.checks, self.marginal.change, disagreement),
        ]
        if self.safe:
            beyond = self.weights[~trained_in.holds(self.coordinates)].sum()
            if beyond > MOST_UNTRAINED and not found["observation"]:
                warnings.append(
                    f"{beyond:.1%} of the posterior lies beyond the region that trained the last "
                    "estimator; raise `rounds`"
                )
        elif widened(self.region, self.coordinates, self.weights):
            warnings.append(
                "the median cuts have reached the posterior, and may have removed some of it"
            )
        return replace(
            self.marginal,
            surprise=below,
            warnings=tuple(warnings),
            disagreement=disagreement,
            data_check=data,
        )


def _flat(coordinates: Array) -> Array:
    return np.zeros(len(coordinates))


def _trimmed(posterior: WeightedPoints) -> WeightedPoints:
    """Without the many points whose weights add up to a millionth."""
    order = np.argsort(posterior.weights, kind="stable")
    kept = np.sort(order[np.cumsum(posterior.weights[order]) > 1e-6])
    weights = posterior.weights[kept]
    return WeightedPoints(posterior.names, posterior.points[kept], weights / weights.sum())
