"""The training step of a round: pool the simulations in the region, fit, and check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import log_softmax
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.simulator import failed_rows
from priorsmith.nsnre.blur import blur_of, choose_twins
from priorsmith.nsnre.checks import run_checks
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem, round_size
from priorsmith.nsnre.records import (
    CheckedRatio,
    Checks,
    Round,
    RoundTraining,
    SampledGroup,
    Simulations,
)
from priorsmith.nsnre.region import Region, log_ratio_of
from priorsmith.nsnre.verdict import divergence
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable
from priorsmith.ratio.train import train_ratio
from priorsmith.ratio.trained import TrainedRatio

HELD_OUT = 0.15
MAX_HELD_OUT = 5000
MAX_TRAINING_VALUES = 16_000_000  # several float64 copies of these must fit in a job's memory
EXAMPLES = 400
REPLICATES, MOST_REPLICATED_VALUES = 250, 500_000
SETTLED = 0.1  # nats; after a smaller change, a likelihood of the data needs no second opinion
MOST_PATTERNS = 8  # of missing data that each get an estimator; the rest share one
LEAST_NEARNESS = 0.02  # summaries serve best where their simulations weigh most
COMPARED, RIVALS = 1000, 512


def train(
    problem: Problem,
    previous: Round | None,
    batches: Sequence[Simulations],
    extra: Simulations | None,
) -> RoundTraining:
    """Fit each group's estimator. `batches` are those of every round so far, this one last."""
    seed = child_seed(problem.seed, "nsnre", len(batches), "training")
    rng = generator(seed, "split")
    extra = None if extra is None else _admissible(problem, extra, batches)
    failed = failed_rows(problem.summarise(batches[-1][1]))
    counts = len(failed), int(failed.sum()), 0 if extra is None else len(extra[0])
    spent = sum(len(theta) for theta, _ in batches)
    final = not round_size(problem.settings, len(batches) + 1, spent)
    thorough = final or (previous is not None and previous.quiet)
    blur = _blur(problem, batches)
    if blur is not None and len(batches) == 2:
        previous = None  # its cuts took the network's errors for noise
    with repeatable(seed):
        theta, raw = _pool(problem, previous, batches, extra)
        data = problem.summarise(raw) if len(raw) else raw
        usable = ~failed_rows(data)
        fewest = 20 + 2 * max(len(group.columns) for group in problem.groups)
        if usable.sum() < fewest or not np.ptp(data[usable], axis=0).any():
            return RoundTraining((), *counts, int(usable.sum()))
        held_out = np.zeros(len(data), dtype=bool)
        for rows in map(np.flatnonzero, (usable, ~usable)):
            share = min(HELD_OUT, MAX_HELD_OUT / len(data))
            held_out[rng.permutation(rows)[: round(share * len(rows))]] = True
        data = data if blur is None else rng.normal(data, blur)
        earlier = previous.marginals if previous else [None] * len(problem.groups)
        trainings = [
            _Training(problem, group, theta, data, held_out, seed, last, blur)
            for group, last in zip(problem.groups, earlier, strict=True)
        ]
        fits, log_ratios = zip(*(training.fit(thorough) for training in trainings), strict=True)
    examples = raw[np.flatnonzero(usable)[:EXAMPLES]]
    first = batches[0][0], problem.summarise(batches[0][1])
    twins = choose_twins(*first) if len(batches) == 1 and problem.joint else None
    return RoundTraining(
        fits, *counts, int(usable.sum()), examples, np.sum(log_ratios, axis=0), twins
    )


def _blur(problem: Problem, batches: Sequence[Simulations]) -> Array | None:
    if len(batches) < 2:
        return None
    return blur_of(*((theta, problem.summarise(data)) for theta, data in batches[:2]))


def _admissible(
    problem: Problem, extra: Simulations, batches: Sequence[Simulations]
) -> Simulations:
    """Those within the prior, less this run's own from the store. Choosing by θ biases nothing."""
    theta, data = extra
    kept = np.isfinite(problem.space.log_prior(theta))
    if problem.settings.reuse == "all":
        own = {point.tobytes() for points, _ in batches for point in points}
        kept &= np.array([point.tobytes() not in own for point in theta], dtype=bool)
    return extra if kept.all() else (theta[kept], data[kept])


def _pool(
    problem: Problem,
    previous: Round | None,
    batches: Sequence[Simulations],
    extra: Simulations | None,
) -> Simulations:
    """The simulations in the region, the newest first."""
    if previous is not None and len(problem.groups) > 1:
        # A marginal needs the other groups spread as their prior; narrower regions left gaps.
        batches = [batches[0], *batches[max(previous.last_widened, 1) :]]
    marginals = () if previous is None else previous.marginals
    regions = [
        Region(problem, *pair)
        for pair in zip(problem.groups, (m.next_cuts for m in marginals), strict=False)
    ]
    room = MAX_TRAINING_VALUES // max(
        problem.observed.targets.shape[1] + problem.space.dimension, 40
    )
    kept = []
    for theta, data in [*reversed(batches), *([] if extra is None else [extra])]:
        inside = np.ones(len(theta), dtype=bool)
        for region in regions:
            inside &= region.contains(theta)
        if problem.joint and marginals:
            inside |= _surroundings(problem, marginals[0], theta)
        rows = np.flatnonzero(inside)[:room]
        kept.append((theta[rows], data[rows]))
        room -= len(rows)
    return np.vstack([theta for theta, _ in kept]), np.vstack([data for _, data in kept])


def _surroundings(problem: Problem, last: SampledGroup, theta: Array) -> Array:
    """(n,) simulations beyond the region that some likelihoods need.

    Between hard edges the mean moves too little to be learnt. Evenly spaced modes alias a wave,
    unless simulations between them train it too.
    """
    if last.fit and last.next_start and "waves" in last.fit.ratio.parts:
        points = problem.space.from_unit(last.next_start.points)
        return ((theta >= points.min(axis=0)) & (theta <= points.max(axis=0))).all(axis=1)
    return np.full(len(theta), bool(last.fit and last.fit.ratio.family == "edges"))


class _Training:
    """One group's estimator, and what the verdict needs beside it."""

    def __init__(
        self,
        problem: Problem,
        group: Group,
        theta: Array,
        data: Array,
        held_out: Array,
        seed: int,
        last: SampledGroup | None,
        blur: Array | None,
    ) -> None:
        self.problem, self.group, self.last, self.blur = problem, group, last, blur
        self.points, self.data = group.coordinates(theta[:, group.columns]), data
        self.held_out, self.usable = held_out, ~failed_rows(data)
        self.seed, settings = child_seed(seed, *group.columns), problem.settings
        self.nearness = np.ones(len(data))
        if last and last.fit and settings.rows != "separate":
            ranks = rankdata(log_ratio_of(problem, last.fit.ratio)(self.points)) / len(data)
            self.nearness = ranks**1.5 + LEAST_NEARNESS
        exact = blur is not None and bool((blur > 0)[np.ptp(data[self.usable], axis=0) > 0].all())
        self._train = partial(
            train_ratio,
            blocks=problem.observed.blocks,
            seed=self.seed,
            noise="gaussian" if exact and settings.noise == "auto" else settings.noise,
            network=problem.network,
            shaped=problem.observed.shaped,
            device=settings.device,
            # A classifier's error would be multiplied by the number of repeats.
            classify=not exact and settings.rows != "repeats",
        )

    def fit(self, thorough: bool) -> tuple[CheckedRatio, Array]:
        """The estimator, and the observation's log-ratio at the first usable simulations."""
        before = self.last.fit.ratio if self.last and self.last.fit else None
        ratio = self._train(
            self.points,
            self.data,
            self.held_out,
            last=before,
            thorough=thorough,
            nearness=self.nearness,
        )
        ratio = self._with_gaps(ratio)
        estimator, usable = RatioEstimator(ratio, self.problem.network), self.usable
        points, data, held_out = self.points[usable], self.data[usable], self.held_out[usable]
        rng = generator(self.seed, "checks")
        checks = run_checks(estimator, points, data, held_out, self.problem.target, rng)
        log_ratios = estimator.for_observation(self.problem.target)(points[:10_000])
        checks = self._with_replicates(checks, estimator, points, data, log_ratios)
        second = None
        if thorough and not self._settled(ratio):
            second = self._on_half(ratio)
            rise = self._information(ratio) - self._information(second)
            error = rise.std() / np.sqrt(len(rise))
            checks = replace(checks, rise=float(rise.mean()), rise_error=float(error))
        return CheckedRatio(ratio, checks, second, self.blur), log_ratios[:EXAMPLES]

    def _with_gaps(self, ratio: TrainedRatio, rows: Array | slice = slice(None)) -> TrainedRatio:
        """With an estimator for each pattern of gaps that only some observed rows have."""
        gaps = np.isnan(self.problem.observed.targets)
        patterns = Counter(tuple(row) for row in gaps.tolist() if any(row))
        if not patterns or ratio.takes_gaps:
            return ratio
        common = [np.array(pattern) for pattern, _ in patterns.most_common()]
        shared = [np.any(common[MOST_PATTERNS:], axis=0)] * (len(common) > MOST_PATTERNS)
        partial_ratios = []
        for present in (~pattern for pattern in [*common[:MOST_PATTERNS], *shared]):
            columns = (np.cumsum(present) - 1).clip(min=0)
            found = self._train(
                *(self.points[rows], self.data[rows][:, present], self.held_out[rows]),
                blocks=[columns[block] for block in self.problem.observed.blocks],
                network=None,
                thorough=False,
            )
            partial_ratios.append(replace(found, present=present))
        return replace(ratio, partial=tuple(partial_ratios))

    def _with_replicates(
        self,
        checks: Checks,
        estimator: RatioEstimator,
        points: Array,
        data: Array,
        log_ratios: Array,
    ) -> Checks:
        """The simulations nearest the posterior, or their residuals, for the check of the data."""
        rows, settings = np.argsort(-log_ratios, kind="stable"), self.problem.settings
        wanted = REPLICATES * (len(self.problem.observed.targets) if settings.rows else 1)
        count = min(wanted, max(MOST_REPLICATED_VALUES // data.shape[1], 80))
        if estimator.trained.has_residuals:
            rows = np.sort(rows) if settings.rows == "separate" else rows
            unseen = rows[self.held_out[self.usable][rows]]
            rows = (rows if settings.rows == "repeats" else unseen)[:count]
            return replace(checks, replicates=estimator.residuals(data[rows], points[rows]))
        if settings.rows == "separate":
            return checks
        near = np.ptp(log_ratios[rows[:count]]) < 5 + points.shape[1]
        return replace(checks, replicates=data[rows[:count]], replicates_are_near=bool(near))

    def _settled(self, ratio: TrainedRatio) -> bool:
        last, problem = self.last, self.problem
        if last is None or last.fit is None or problem.settings.rows == "separate":
            return False
        kept = last.run.weights > 1e-9
        values = log_ratio_of(problem, ratio)(self.group.from_unit(last.run.points[kept]))
        change = divergence(last.run.log_volumes[kept], last.run.log_likelihoods[kept], values)
        return ratio.has_residuals and "correction" not in ratio.parts and change < SETTLED

    def _on_half(self, ratio: TrainedRatio) -> TrainedRatio:
        """The same route from other starting weights, on half of the simulations that train."""
        rows = self.held_out | (generator(self.seed, "half").random(len(self.data)) < 0.5)
        second = self._train(
            *(self.points[rows], self.data[rows], self.held_out[rows]),
            seed=child_seed(self.seed, "second"),
            last=ratio,
            keep_route=True,
            nearness=self.nearness[rows],
            classify="correction" in ratio.parts,
        )
        return self._with_gaps(second, rows)

    def _information(self, ratio: TrainedRatio) -> Array:
        """The log chance that each held-out simulation picks its own parameters among rivals."""
        estimator = RatioEstimator(ratio, self.problem.network)
        rng = generator(self.seed, "information")
        rows, rivals = (
            rng.permutation(np.flatnonzero(self.usable & side))[:count]
            for side, count in ((self.held_out, COMPARED), (~self.held_out, RIVALS))
        )
        table = estimator.contrasts(self.data[rows], self.points[rows], self.points[rivals])
        return log_softmax(table, axis=1)[:, 0].clip(min=-15)
