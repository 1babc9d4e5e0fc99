"""The training step of a round: pool the simulations in the region, fit, and check."""

from collections.abc import Sequence

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.simulator import failed_rows
from priorsmith.nsnre.checks import run_checks
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import Fit, Network, Round, Simulations
from priorsmith.nsnre.region import Region
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable
from priorsmith.ratio.train import train_ratio

HELD_OUT = 0.15
MAX_HELD_OUT = 5000
MAX_TRAINING_VALUES = 12_000_000  # several float64 copies of these must fit in a job's memory
EXAMPLES = 400


def train(
    problem: Problem,
    previous: Round | None,
    batches: Sequence[Simulations],
    extra: Simulations | None,
) -> Network:
    """Fit each group's estimator. `batches` are those of every round so far, this one last."""
    seed = child_seed(problem.seed, "nsnre", len(batches), "training")
    rng = generator(seed, "split")
    extra = None if extra is None else _admissible(problem, extra, batches)
    failed = failed_rows(problem.summarise(batches[-1][1]))
    counts = len(failed), int(failed.sum()), 0 if extra is None else len(extra[0])
    with repeatable(seed):
        theta, raw = _pool(problem, previous, batches, extra)
        data = problem.summarise(raw) if len(raw) else raw
        usable = ~failed_rows(data)
        fewest = 20 + 2 * max(len(group.columns) for group in problem.groups)
        if usable.sum() < fewest or not np.ptp(data[usable], axis=0).any():
            return Network((), *counts, int(usable.sum()))
        held_out = np.zeros(len(data), dtype=bool)
        for rows in map(np.flatnonzero, (usable, ~usable)):
            share = min(HELD_OUT, MAX_HELD_OUT / len(data))
            held_out[rng.permutation(rows)[: round(share * len(rows))]] = True
        fits, log_ratios = zip(
            *(_fit(problem, group, theta, data, held_out, seed) for group in problem.groups),
            strict=True,
        )
    examples = raw[np.flatnonzero(usable)[:EXAMPLES]]
    return Network(fits, *counts, int(usable.sum()), examples, np.sum(log_ratios, axis=0))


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
    room = MAX_TRAINING_VALUES // max(len(problem.target) + problem.space.dimension, 40)
    kept = []
    for theta, data in [*reversed(batches), *([] if extra is None else [extra])]:
        inside = np.ones(len(theta), dtype=bool)
        for region in regions:
            inside &= region.contains(theta)
        rows = np.flatnonzero(inside)[:room]
        kept.append((theta[rows], data[rows]))
        room -= len(rows)
    return np.vstack([theta for theta, _ in kept]), np.vstack([data for _, data in kept])


def _fit(
    problem: Problem, group: Group, theta: Array, data: Array, held_out: Array, seed: int
) -> tuple[Fit, Array]:
    """The group's estimator, and the observation's log-ratio at the first usable simulations."""
    seed = child_seed(seed, *group.columns)
    points, settings = group.coordinates(theta[:, group.columns]), problem.settings
    ratio = train_ratio(
        points,
        data,
        held_out,
        seed=seed,
        noise=settings.noise,
        network=problem.network,
        device=settings.device,
    )
    estimator = RatioEstimator(ratio, problem.network)
    usable = ~failed_rows(data)
    checks = run_checks(
        estimator,
        points[usable],
        data[usable],
        held_out[usable],
        problem.target,
        generator(seed, "checks"),
    )
    return Fit(ratio, checks), estimator.for_observation(problem.target)(points[usable][:EXAMPLES])
