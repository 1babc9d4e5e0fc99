"""Importance sampling after a nested run: a sharper log Z and many more posterior samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.nested.mixture import Mixture, best_mixture
from priorsmith.nested.run import NestedRun
from priorsmith.nested.walk import CountedLikelihood, LogLikelihood

BATCH = 4000
DRAWS_PER_SAMPLE = 40  # give up on a proposal that is less efficient than this


@dataclass(frozen=True, eq=False)
class Refined:
    """Posterior points (n, d) in the unit cube, weights that add up to one, and log Z."""

    points: Array
    log_likelihoods: Array
    weights: Array
    log_evidence: float
    log_evidence_error: float
    method: str
    evaluations: int
    warnings: tuple[str, ...] = ()
    proposal: Mixture | None = None  # what the points were drawn from, unless they are the run's

    def __repr__(self) -> str:
        return (
            f"Refined(log Z = {self.log_evidence:.3f} ± {self.log_evidence_error:.3f} by "
            f"{self.method}, {self.effective_sample_size:.0f} effective samples)"
        )

    @property
    def effective_sample_size(self) -> float:
        return float(1 / (self.weights**2).sum())


def refine(
    log_likelihood: LogLikelihood, run: NestedRun, *, seed: int = 0, effective_samples: int = 4000
) -> Refined:
    """Draw from a heavy-tailed mixture fitted to the run's posterior, up to `effective_samples`.

    Importance weights cannot reveal a region that the proposal misses, but the run's own points
    can: half are held out to measure that. The run's result stands if its error is the smaller.
    """
    rng = generator(seed, "importance")
    likelihood = CountedLikelihood(log_likelihood)
    weights = run.weights
    chosen = rng.permutation(np.flatnonzero(rng.random(len(weights)) < weights / _cap(weights)))
    fitted, held_out = chosen[len(chosen) // 3 :], chosen[: len(chosen) // 3]
    dimension = run.points.shape[1]
    unrefined = (run.points, run.log_likelihoods, weights, run.log_evidence)
    if len(held_out) < dimension + 4:
        return Refined(
            *unrefined, run.log_evidence_error, "nested sampling", run.evaluations, run.warnings
        )
    mixture = best_mixture(run.points[fitted], run.points[held_out]).with_tails(dimension + 4)
    unit, values, log_weights, draws = _draw(likelihood, mixture, effective_samples, rng)
    log_evidence = float(logsumexp(log_weights) - np.log(draws))
    shares = np.exp(log_weights - log_evidence) / draws
    log_held_out = run.log_likelihoods[held_out] - log_evidence - np.log(draws)
    log_held_out += mixture.log_excess(mixture.from_cube(run.points[held_out]))
    error = _error(shares, np.exp(log_held_out.clip(max=0)), draws)

    calls = run.evaluations + likelihood.evaluations
    difference = abs(log_evidence - run.log_evidence)
    agree = difference < 4 * np.hypot(error, run.log_evidence_error)
    discord = f"nested and importance sampling differ by {difference:.2f} in log Z"
    if not error < run.log_evidence_error:
        error = run.log_evidence_error if agree else max(run.log_evidence_error, difference)
        return Refined(*unrefined, error, "nested sampling", calls, run.warnings)
    if run.warnings:  # the run may have lost a mode, which its held-out points then lack too
        error = max(error, run.log_evidence_error)
    return Refined(
        unit,
        values,
        shares,
        log_evidence,
        error if agree else max(error, difference / 2),
        "nested and importance sampling",
        calls,
        run.warnings if agree else (*run.warnings, discord),
        mixture,
    )


def _cap(weights: Array) -> float:
    """The weight from which a point is always kept; only 2% of the posterior weighs more."""
    return float(np.quantile(weights, 0.98, weights=weights, method="inverted_cdf"))


def _draw(
    likelihood: LogLikelihood, mixture: Mixture, wanted: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, int]:
    """The draws inside the cube, their log-likelihoods and log weights, and the number drawn."""
    batches: list[tuple[Array, Array, Array]] = []
    log_sum = log_squares = -np.inf
    while len(batches) * BATCH < DRAWS_PER_SAMPLE * wanted:
        points = mixture.draw(BATCH, rng)
        excess = mixture.log_excess(points)
        unit = mixture.to_cube(points[np.isfinite(excess)])
        values = likelihood(unit)
        log_weights = values + excess[np.isfinite(excess)]
        batches.append((unit, values, log_weights))
        log_sum = np.logaddexp(log_sum, logsumexp(log_weights))
        log_squares = np.logaddexp(log_squares, logsumexp(2 * log_weights))
        if 2 * log_sum >= log_squares + np.log(wanted) > -np.inf:
            break
    unit, values, log_weights = map(np.concatenate, zip(*batches, strict=True))
    return unit, values, log_weights, len(batches) * BATCH


def _error(shares: Array, held_out: Array, draws: int) -> float:
    """The relative error of Z, from the share of it that each draw or held-out point would have.

    Σ share² and the posterior mean of the share both estimate the variance plus 1/draws. Held-out
    points that would outweigh the whole sum stand for mass that was missed, which is a bias.
    """
    missed = held_out >= 1
    variance = max((shares**2).sum(), np.where(missed, 0, held_out).mean()) - 1 / draws
    return float(np.sqrt(max(variance, 0) + missed.mean() ** 2))
