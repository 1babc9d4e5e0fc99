"""Nested sampling of one estimator's ratio, and what follows from it: a cut, draws, a verdict."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nested.importance import refine
from priorsmith.nested.sampler import Start, nested_sample, sample_above
from priorsmith.nsnre.checks import verdicts
from priorsmith.nsnre.cuts import median_cut, safe_cut, widened
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import Cut, Fit, Marginal
from priorsmith.nsnre.region import STAIR, Region, log_ratio_of
from priorsmith.ratio.estimator import RatioEstimator

MAX_WIDENINGS = 3
FOCUS = (1e-3, 0.1)  # a third of a round is drawn within each contour that leaves out this mass
LEAST_SAMPLES = 2000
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
        fit: Fit | None,
        last: Marginal | None,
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
        cut = (safe_cut if self.safe else median_cut)(number, fit, self.run) if fit else None
        self.threshold = cut.threshold if cut else -STAIR
        surprise, warnings = self._judge(trained_in)
        following = self._above(self.threshold, self.live_points, "start")
        self.marginal = Marginal(
            cuts=self.region.cuts,
            next_cut=cut,
            next_start=Start(following, -STAIR, self.run.log_volume_above(self.threshold)),
            log_volume=self.run.log_volume_above(-STAIR),
            region_points=group.space.from_unit(
                self.run.points[self.run.log_likelihoods > -STAIR][: self.live_points]
            ),
            posterior=self.run.posterior(group.space),
            run=self.run,
            change=self._change(last.fit) if fit and last and last.fit else None,
            widened=self.region is not trained_in,
            fit=self.fit,
            surprise=surprise,
            warnings=warnings,
        )

    def propose(self, count: int) -> Array:
        """Points (count, d) for the next round, from the prior within the new cut.

        A lone group may be drawn from anywhere without bias, and most of a region in several
        dimensions lies far from the posterior; so some draws come from inner contours.
        """
        thresholds = [self.threshold]
        if self.marginal.next_cut and self.safe and len(self.problem.groups) == 1:
            rows = np.searchsorted(np.cumsum(self.run.weights), FOCUS)
            thresholds += list(np.nextafter(self.run.log_likelihoods[rows], -np.inf) - 1e-3)
        sizes = map(len, np.array_split(np.arange(count), len(thresholds)))
        unit = [self._above(*pair, i) for i, pair in enumerate(zip(thresholds, sizes, strict=True))]
        return self.group.space.from_unit(
            generator(self.seed, "order").permutation(np.vstack(unit))
        )

    def finish(self) -> Marginal:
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
            self._explore(self.region.cuts)
            posterior, warnings = self.run.posterior(space), self.run.warnings
        warnings = (*self.marginal.warnings, *warnings)
        return replace(
            self.marginal, posterior=_trimmed(posterior), run=self.run, warnings=warnings
        )

    def _explore(self, cuts: tuple[Cut, ...]) -> None:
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
            )
            if self.run.log_likelihoods[-1] > -STAIR:
                break
        kept = self.run.weights > 1e-9
        self.coordinates = self.group.from_unit(self.run.points[kept])
        self.values, self.weights = self.run.log_likelihoods[kept], self.run.weights[kept]

    def _above(self, threshold: float, count: int, label: str | int) -> Array:
        return sample_above(
            self.restricted, self.run, threshold, count, seed=child_seed(self.seed, label)
        )[0]

    def _change(self, last: Fit) -> float:
        """KL(this posterior, the last one), on common samples so that their noise cancels."""
        difference = self.values - log_ratio_of(self.problem, last.ratio)(self.coordinates)
        difference -= np.average(difference, weights=self.weights)
        return float(logsumexp(-difference, b=self.weights / self.weights.sum()))

    def _judge(self, trained_in: Region) -> tuple[float | None, tuple[str, ...]]:
        if self.fit is None:
            return None, ("no estimator could be trained: these samples are the prior",)
        estimator = RatioEstimator(self.fit.ratio, self.problem.network)
        best = estimator.log_density(self.problem.target[None], self.coordinates[-500:]).max()
        surprise = float(self.fit.checks.log_densities.min() - best)
        found = verdicts(self.fit.checks, surprise)
        warnings = [text for text in found.values() if text]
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
        return surprise, tuple(warnings)


def _flat(coordinates: Array) -> Array:
    return np.zeros(len(coordinates))


def _trimmed(posterior: WeightedPoints) -> WeightedPoints:
    """Without the many points whose weights add up to a millionth."""
    order = np.argsort(posterior.weights, kind="stable")
    kept = np.sort(order[np.cumsum(posterior.weights[order]) > 1e-6])
    weights = posterior.weights[kept]
    return WeightedPoints(posterior.names, posterior.points[kept], weights / weights.sum())
