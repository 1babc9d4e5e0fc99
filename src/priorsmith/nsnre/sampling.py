"""The sampling step of a round: nested sampling on each ratio, the decision, the next request."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nested.importance import refine
from priorsmith.nested.sampler import nested_sample, sample_above
from priorsmith.nsnre.checks import verdicts
from priorsmith.nsnre.cuts import PRESSURE, median_cut, safe_cut, widened
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem, request, round_size
from priorsmith.nsnre.records import Cut, Fit, Marginal, Network, Round
from priorsmith.nsnre.region import STAIR, Region, log_ratio_of
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable

MAX_WIDENINGS = 3
REGION_POINTS = 600
FEW_SIMULATIONS = 100
FOCUS = (1e-3, 0.1)  # a third of a round is drawn within each contour that leaves out this mass
LEAST_SAMPLES = 2000
PREDICTIVE_DRAWS = 60


def sample(problem: Problem, previous: Round | None, network: Network) -> Round:
    """Sample each group's posterior within its region, and decide whether and where to go on."""
    number = 1 if previous is None else previous.number + 1
    spent = network.simulations + (0 if previous is None else previous.spent)
    seed = child_seed(problem.seed, "nsnre", number, "sampling")
    count = len(problem.groups)
    with repeatable(seed):
        earlier = previous.marginals if previous else [None] * count
        explorations = [
            _Exploration(problem, group, number, fit, last, child_seed(seed, *group.columns))
            for group, fit, last in zip(
                problem.groups, network.fits or [None] * count, earlier, strict=True
            )
        ]
        marginals = [exploration.marginal for exploration in explorations]
        size = round_size(problem.settings, number + 1, spent)
        stop = "converged" if _converged(problem, marginals) else None if size else "budget"
        theta = problem.space.sample(0 if stop else size, generator(seed, "nuisances"))
        if stop:
            marginals = [exploration.finish() for exploration in explorations]
        else:
            for exploration in explorations:
                theta[:, exploration.group.columns] = exploration.propose(size)
    last_widened = 0 if previous is None else previous.last_widened
    return Round(
        number,
        tuple(marginals),
        stop,
        request(theta, problem.seed, number + 1),
        network.simulations,
        network.failed,
        network.usable,
        network.extra,
        spent,
        number if any(marginal.widened for marginal in marginals) else last_widened,
        _predictive(network, explorations, seed) if stop else None,
        _shortage(number, network),
    )


def _converged(problem: Problem, marginals: list[Marginal]) -> bool:
    return all(
        marginal.change is not None
        and marginal.change < problem.settings.tolerance
        and not (marginal.widened or marginal.warnings)
        for marginal in marginals
    )


def _predictive(network: Network, explorations: list["_Exploration"], seed: int) -> Array | None:
    """Simulations whose log-ratios match those of posterior draws, so that none need be spent."""
    if network.examples is None or network.example_log_ratios is None:
        return None
    rng = generator(seed, "predictive")
    levels = np.sum(
        [
            rng.choice(
                e.run.log_likelihoods, PREDICTIVE_DRAWS, p=e.run.weights / e.run.weights.sum()
            )
            for e in explorations
        ],
        axis=0,
    )
    nearest = np.abs(network.example_log_ratios - levels[:, None]).argmin(axis=1)
    return network.examples[np.unique(nearest)]


def _shortage(number: int, network: Network) -> tuple[str, ...]:
    if network.fits and network.usable >= FEW_SIMULATIONS:
        return ()
    if network.usable >= FEW_SIMULATIONS:
        return (f"in round {number} every simulation gave the same data, so it learnt nothing",)
    outcome = "its estimator is unreliable" if network.fits else "it trained no estimator"
    return (
        f"round {number} had too few usable simulations ({network.usable}; "
        f"{network.failed} of its {network.simulations} failed), so {outcome}",
    )


class _Exploration:
    """Nested sampling of one group's newest ratio. With no `fit`, the last one serves again."""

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
        self._explore(last.next_cuts if last else ())
        trained_in = self.region
        for _ in range(MAX_WIDENINGS if self.safe else 0):
            cuts = widened(self.region, self.coordinates, self.weights)
            if cuts is None:
                break
            self._explore(cuts)
        surprise, warnings = self._judge(trained_in)
        inside = sample_above(self.restricted, self.run, -STAIR, REGION_POINTS, seed=seed)[0]
        self.marginal = Marginal(
            cuts=self.region.cuts,
            next_cut=(safe_cut if self.safe else median_cut)(number, fit, self.run)
            if fit
            else None,
            log_volume=self.run.log_volume_above(-STAIR),
            region_points=group.space.from_unit(inside),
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
        cut = self.marginal.next_cut
        thresholds = [cut.threshold if cut else -STAIR]
        if cut and self.safe and len(self.problem.groups) == 1:
            rows = np.searchsorted(np.cumsum(self.run.weights), FOCUS)
            thresholds += list(np.nextafter(self.run.log_likelihoods[rows], -np.inf) - 1e-3)
        shares = np.array_split(np.arange(count), len(thresholds))
        unit = [
            sample_above(
                self.restricted, self.run, threshold, len(share), seed=child_seed(self.seed, i)
            )[0]
            for i, (threshold, share) in enumerate(zip(thresholds, shares, strict=True))
        ]
        return self.group.space.from_unit(
            generator(self.seed, "order").permutation(np.vstack(unit))
        )

    def finish(self) -> Marginal:
        """The marginal with as many effective samples as were asked for."""
        wanted = self.problem.settings.samples
        refined = refine(self.restricted, self.run, seed=self.seed, effective_samples=wanted)
        least = min(wanted, LEAST_SAMPLES)
        if refined.effective_sample_size < least:  # the posterior is no mixture of ellipsoids
            growth = 1.5 * least / self.run.effective_sample_size
            self._explore(self.region.cuts, max(growth, 1))
            posterior = self.run.posterior(self.group.space)
        else:
            kept = refined.weights > 0
            points = self.group.space.from_unit(refined.points[kept])
            posterior = WeightedPoints(self.group.space.names, points, refined.weights[kept])
        return replace(self.marginal, posterior=_trimmed(posterior), run=self.run)

    def _explore(self, cuts: tuple[Cut, ...], growth: float = 1.0) -> None:
        dimension = len(self.group.columns)
        live = self.problem.settings.live_points or 300 + 20 * dimension
        self.region = Region(self.problem, self.group, cuts)
        self.restricted = self.region.restrict(self.log_ratio)
        self.run = nested_sample(
            self.restricted,
            dimension,
            seed=self.seed,
            live_points=max(int(growth * live), 5 * (dimension + 4)),
        )
        kept = self.run.weights > 1e-9
        self.coordinates = self.group.from_unit(self.run.points[kept])
        self.values, self.weights = self.run.log_likelihoods[kept], self.run.weights[kept]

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
        warnings = [text for text in verdicts(self.fit.checks, surprise).values() if text]
        if self.safe:
            beyond = self.weights[~trained_in.holds(self.coordinates)].sum()
            if beyond > 10 * PRESSURE:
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
