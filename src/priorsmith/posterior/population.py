"""The posterior and evidence of a population model, sampled over its shared parameters alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.logs import log_sum_exp, normalised
from priorsmith.core.points import WeightedPoints
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.nested.importance import Draws
from priorsmith.nested.mixture import Mixture, blended, fit_mixture
from priorsmith.posterior.best_fit import Fit, best_fit, fit_at
from priorsmith.posterior.evidence import Evidence
from priorsmith.posterior.modes import within_reach
from priorsmith.posterior.subjects import Subjects

_KEPT = 0.25  # the effective share of the draws that each rise in the power leaves
_MOST_ROUNDS = 80
_NOISE = 0.25  # the variance wanted of a log-likelihood's estimate
_FEWEST_DRAWS, _MOST_DRAWS = 16, 2048  # for each subject
_DRAWS_PER_SAMPLE = 25
_SOUND_ERROR = 0.05
_HEAVY_TAILS = 1.4  # by which runs scatter more than their own weights say
_MOST_SEARCHES = 6
_SEED_WIDTH = 0.15  # in scores
_NEARLY_AS_HIGH = 10.0


def fit_population(subjects: Subjects, wanted: int, starts: int, seed: int) -> tuple[Fit, Evidence]:
    """Laplace's approximation finds a proposal, and exact weights then correct it.

    The best fit is that of the likelihood with the subjects integrated out.
    """
    rng = generator(seed, "population")
    with progress("fitting the population", unit="round") as bar:
        mixture, complete = _proposal(subjects, starts, rng, bar)
        count = _draws_per_subject(subjects, mixture, rng)
        size = _round_size(subjects)
        batches: list[tuple[Draws, Array]] = []
        while True:
            batches.append(_weighed(subjects, _defended(mixture), size, count, rng))
            draws = _pooled([batch for batch, _ in batches])
            missing = wanted - draws.effective_sample_size
            if missing <= 0 or len(draws) > _DRAWS_PER_SAMPLE * wanted:
                break
            mixture = _refitted(draws.points, draws.log_weights, rng)
            size = int(
                np.clip(missing / max(batches[-1][0].efficiency, draws.efficiency), 500, len(draws))
            )
            bar.update()
    theta = np.concatenate([points for _, points in batches])
    error = float(np.sqrt(1 / draws.effective_sample_size - 1 / len(draws)))
    # Batches from different proposals disagree beyond their noise if one of them misses weight.
    logs, sizes = np.array([(b.log_evidence, b.effective_sample_size) for b, _ in batches]).T
    error = max(error, float(np.sqrt(np.cov(logs, aweights=sizes, ddof=0) / len(logs))))
    error *= _HEAVY_TAILS
    warnings = []
    if missing > 0:
        error = max(3 * error, _SOUND_ERROR)
        warnings.append(
            f"only {draws.effective_sample_size:.0f} of {len(draws):,} draws are effective, so the "
            "posterior and evidence are rough. Narrow the priors of the spreads, or let fewer "
            "parameters vary"
        )
    if not complete:
        error = max(error, np.log(2))
        warnings.append(
            "the shared parameters have more modes than were followed, so the posterior may lack "
            "some. Narrow their priors"
        )
    point, height = _best(subjects, draws, mixture, count, rng)
    return replace(fit_at(subjects.model, subjects.data, point), log_likelihood=height), Evidence(
        Estimate(draws.log_evidence, error, "importance sampling, subjects integrated out"),
        WeightedPoints(subjects.model.space.names, theta, draws.weights),
        tuple(warnings),
    )


def _round_size(subjects: Subjects) -> int:
    return max(1000, 10 * subjects.space.dimension**2)


def _prior(dimension: int) -> Mixture:
    unit = np.eye(dimension)[None]
    return Mixture(np.ones(1), np.zeros((1, dimension)), unit, unit, True)


def _defended(mixture: Mixture) -> Mixture:
    """With heavy tails and a wider copy, so that no weight is huge."""
    parts = [(0.85, mixture), (0.15, mixture.widened(1.6))]
    return blended(parts).with_tails(mixture.means.shape[1] + 6)


def _proposal(
    subjects: Subjects, starts: int, rng: np.random.Generator, bar: Any
) -> tuple[Mixture, bool]:
    """One search from the whole prior, and one from each fit of all subjects alike that it does
    not reach. Also says whether the best search arrived, and no such fit was left."""
    dimension = subjects.space.dimension
    found = [_search(subjects, _prior(dimension), rng, bar)]
    seeds, placed = _pooled_fits(subjects, starts, int(rng.integers(2**32)))
    while True:
        mixture = found[-1][0]
        offsets = (seeds - mixture.means[:, None])[..., placed]
        covariances = (mixture.factors @ mixture.factors.mT)[:, placed][:, :, placed]
        distances = np.vecdot(offsets, np.linalg.solve(covariances, offsets.mT).mT)
        seeds = seeds[distances.min(axis=0) > 2 * within_reach(int(placed.sum()))]
        if not len(seeds) or len(found) > _MOST_SEARCHES:
            break
        factor = np.diag(np.where(placed, _SEED_WIDTH, 1))[None]
        start = Mixture(np.ones(1), seeds[:1], factor, np.linalg.inv(factor), True)
        found.append(_search(subjects, start, rng, bar, local=True))
        seeds = seeds[np.abs(seeds - seeds[0]).max(axis=1) > _SEED_WIDTH]
    logs = np.array([log_mass for _, log_mass, _ in found])
    shares = normalised(logs)[0] + 0.3 * normalised(logs / 3)[0]  # these masses are rough
    heavy = [(share, one[0]) for share, one in zip(shares, found, strict=True) if share > 0.003]
    return blended(heavy), found[logs.argmax()][2] and not len(seeds)


def _pooled_fits(subjects: Subjects, starts: int, seed: int) -> tuple[Array, Array]:
    """Shared scores (k, h) of good fits without any spread, the best first; and (h,) which of
    them such a fit places. It cannot place the spreads, nor the noise, which takes their part."""
    model, space = subjects.model, subjects.space
    spreads = {population.member.spread for population in model.space.populations}
    kept = np.array([name not in spreads for name in space.names])
    placed = kept & ~np.isin(space.names, model.noise.parameters)
    if not placed.any():
        return np.empty((0, space.dimension)), placed
    pooled_space = space.subspace(np.array(space.names)[kept].tolist())

    def scores_of(points: Array) -> Array:
        shared = np.tile(space.typical, (len(points), 1))
        shared[:, kept] = points
        return space.to_scores(shared)

    def alike(points: Array) -> Array:
        centres = np.zeros((len(points), 1, *subjects.members.shape))
        return model.computed(subjects.whole(scores_of(points), centres)[:, 0])

    centres = {
        model.space.names[i]: p.member.centre for p in model.space.populations for i in p.columns
    }
    pooled = model.derived(alike, pooled_space, model.noise.substituted(centres), None)
    ends = best_fit(pooled, subjects.data, starts=starts, seed=seed).rivals
    assert ends is not None
    heights = pooled.log_likelihood(subjects.data, ends)
    scores = scores_of(ends[heights > heights.max() - _NEARLY_AS_HIGH]).clip(-3, 3)
    return np.where(placed, scores, 0), placed


def _search(
    subjects: Subjects, mixture: Mixture, rng: np.random.Generator, bar: Any, local: bool = False
) -> tuple[Mixture, float, bool]:
    """Follow the posterior with a mixture. Returns that, its log mass, and whether it arrived.

    The likelihood's power rises from zero. A `local` search instead goes part of the way from
    wherever it is, and so stays in its own mode.
    """
    power, settled = 0.0, 0
    for number in range(_MOST_ROUNDS):
        size = _round_size(subjects) // (1 if settled or local else 2)  # the way there may be rough
        proposal = _defended(mixture) if number else mixture
        points = proposal.draw(size, rng)
        peaks, excess = subjects.peaks(points), proposal.log_excess(points)
        values = peaks.log_masses.sum(axis=1)
        raised, fixed = (values + excess, 0 * excess) if local else (values, excess)
        power = _next_power(raised, fixed, 0.0 if local else power, _KEPT / (1 + local))
        log_weights = power * raised + fixed
        offsets = peaks.scores * subjects.spreads(points)
        subjects.offsets = np.tensordot(normalised(log_weights)[0], offsets, 1)
        mixture = _refitted(points, log_weights, rng)
        bar.update()
        if (settled := settled + (power == 1)) == 2 - local:
            break
    return mixture, normalised(values + excess)[1] - np.log(size), power == 1


def _efficiency(log_weights: Array) -> float:
    weights = normalised(log_weights)[0]
    return float(1 / (weights @ weights) / len(weights))


def _next_power(values: Array, excess: Array, power: float, kept: float) -> float:
    powers = np.append(np.geomspace(1, max(power, 1e-30), 400), power)
    least = min(kept, 0.7 * _efficiency(power * values + excess))
    return float(next(p for p in powers if _efficiency(p * values + excess) >= least))


def _refitted(points: Array, log_weights: Array, rng: np.random.Generator) -> Mixture:
    """Fitted to distinct points, since copies would pass for narrow modes."""
    weights = normalised(log_weights)[0]
    cap = np.sort(weights)[-max(len(weights) // 25, 2 * points.shape[1] + 4)]
    return fit_mixture(points[rng.random(len(weights)) * cap <= weights], probit=True)


def _draws_per_subject(subjects: Subjects, mixture: Mixture, rng: np.random.Generator) -> int:
    shared, count = mixture.draw(48, rng), _FEWEST_DRAWS
    peaks = subjects.peaks(shared)
    while count < _MOST_DRAWS:
        first, second = (subjects.sample(shared, peaks, count, rng)[0] for _ in range(2))
        if np.median(((first - second) ** 2).sum(axis=1)) / 2 < _NOISE:
            break
        count *= 2
    return count


def _weighed(
    subjects: Subjects, proposal: Mixture, size: int, count: int, rng: np.random.Generator
) -> tuple[Draws, Array]:
    """Draws of the shared scores, and the whole points θ (size, d) that go with them."""
    points = proposal.draw(size, rng)
    log_integrals, own = subjects.sample(points, subjects.peaks(points), count, rng)
    values = log_integrals.sum(axis=1)
    draws = Draws(points, values, values + proposal.log_excess(points))
    return draws, subjects.whole(points, own[:, None], rng)[:, 0]


def _pooled(batches: list[Draws]) -> Draws:
    """Each batch counts as much as it is effective, so an early poor proposal does no harm."""
    points, values = (
        np.concatenate([vars(b)[key] for b in batches]) for key in ("points", "values")
    )
    mean = sum(batch.effective_sample_size for batch in batches) / len(values)
    log_weights = [batch.log_weights + np.log(batch.efficiency / mean) for batch in batches]
    return Draws(points, values, np.concatenate(log_weights))


def _best(
    subjects: Subjects, draws: Draws, mixture: Mixture, count: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """From the best draw, steps toward the top of a quadratic through noisy values around it."""

    def heights(points: Array, repeats: int) -> Array:
        copies = points.repeat(repeats, axis=0)
        logs = subjects.sample(copies, subjects.peaks(copies), 2 * count, rng)[0]
        return (log_sum_exp(logs.reshape(len(points), repeats, -1), 1) - np.log(repeats)).sum(1)

    leaders, d = draws.points[np.argsort(-draws.values)[:12]], subjects.space.dimension
    centre, (rows, columns) = leaders[heights(leaders, 4).argmax()], np.triu_indices(d)
    root = mixture.factors[mixture.log_components(centre[None]).argmax()]
    for width in (0.7, 0.5, 0.5):
        moves = width * rng.standard_normal((3 * len(rows) + 60, d))
        terms = np.column_stack([np.ones(len(moves)), moves, moves[:, rows] * moves[:, columns]])
        fitted = np.linalg.lstsq(terms, heights(centre + moves @ root.T, 1))[0]
        curvature = np.zeros((d, d))
        curvature[rows, columns] = -fitted[d + 1 :]
        sizes, axes = np.linalg.eigh(curvature + curvature.T)
        step = root @ axes @ (fitted[1 : d + 1] @ axes / sizes.clip(min=0.2)).clip(-2, 2)
        trials = centre + np.outer([0, 0.5, 1], step)
        centre = trials[heights(trials, 24).argmax()]
    own = subjects.peaks(centre[None]).scores
    return subjects.whole(centre[None], own[:, None])[0, 0], float(heights(centre[None], 128)[0])
