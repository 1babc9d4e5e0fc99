"""Importance sampling after a nested run: a sharper log Z and many more posterior samples."""

from dataclasses import dataclass, replace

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
    """`run` sharpened by `importance_sample`; the run's result stands if its error is smaller."""
    own = Refined(
        run.points,
        run.log_likelihoods,
        run.weights,
        run.log_evidence,
        run.log_evidence_error,
        "nested sampling",
        run.evaluations,
        run.warnings,
    )
    drawn = importance_sample(log_likelihood, run, seed, effective_samples)
    if drawn is None:
        return own
    error, difference = drawn.log_evidence_error, abs(drawn.log_evidence - run.log_evidence)
    chosen = drawn if error < run.log_evidence_error else own
    # A doubtful run may have lost a mode, which its held-out points then lack too.
    least_error, warnings = run.log_evidence_error if run.warnings else 0.0, run.warnings
    if not difference < 4 * np.hypot(error, run.log_evidence_error):
        least_error = max(least_error, difference / 2)
        warnings += (f"nested and importance sampling differ by {difference:.2f} in log Z",)
    return replace(
        chosen,
        log_evidence_error=max(chosen.log_evidence_error, least_error),
        evaluations=run.evaluations + drawn.evaluations,
        warnings=warnings,
    )


def importance_sample(
    log_likelihood: LogLikelihood, run: NestedRun, seed: int, effective_samples: int = 4000
) -> Refined | None:
    """Draws from a heavy-tailed mixture fitted to the run's posterior; None if that is too thin.

    Importance weights cannot reveal a region that the proposal misses, but the run's own points
    can: a third of them are held out to measure that.
    """
    rng, likelihood = generator(seed, "importance"), CountedLikelihood(log_likelihood)
    weights, dimension = run.weights, run.points.shape[1]
    chosen = rng.permutation(np.flatnonzero(rng.random(len(weights)) < weights / _cap(weights)))
    held_out, fitted = np.split(chosen, [len(chosen) // 3])
    if len(held_out) < dimension + 4:
        return None
    mixture = best_mixture(run.points[fitted], run.points[held_out]).with_tails(dimension + 4)
    unit, values, log_weights, draws = _draw(likelihood, mixture, effective_samples, rng)
    log_total = float(logsumexp(log_weights))
    if log_total == -np.inf:
        return None
    shares = np.exp(log_weights - log_total)
    log_held_out = run.log_likelihoods[held_out] - log_total
    log_held_out += mixture.log_excess(mixture.from_cube(run.points[held_out]))
    error = _error(shares, np.exp(log_held_out.clip(max=0)), draws)
    method, calls = "nested and importance sampling", likelihood.evaluations
    return Refined(
        unit, values, shares, log_total - np.log(draws), error, method, calls, (), mixture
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
