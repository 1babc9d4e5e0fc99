"""Importance sampling after a nested run: a sharper log Z and many more posterior samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.logs import normalised
from priorsmith.core.seeds import generator
from priorsmith.nested.mixture import Mixture, best_mixture
from priorsmith.nested.run import NestedRun
from priorsmith.nested.walk import CountedLikelihood, LogLikelihood

DRAWS_PER_SAMPLE = 40  # give up on a proposal that is less efficient than this
PRECISION = 0.01  # in log Z, sought for up to a quarter as many draws
LARGEST_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Draws:
    """`points` (n, d) from a mixture and in its coordinates, their log-likelihoods and weights."""

    points: Array
    values: Array
    log_weights: Array

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def weights(self) -> Array:
        return normalised(self.log_weights)[0]

    @cached_property
    def log_evidence(self) -> float:
        return normalised(self.log_weights)[1] - float(np.log(len(self)))

    @property
    def effective_sample_size(self) -> float:
        return float(self.weights.sum() / (self.weights @ self.weights + 1e-300))

    @property
    def efficiency(self) -> float:
        return self.effective_sample_size / len(self)

    def shares(self, log_weights: Array) -> Array:
        """The share of the sum that other points would have, up to one."""
        return np.exp((log_weights - self.log_evidence - np.log(len(self))).clip(max=0))

    def error(self, held_out: Array) -> float:
        """The relative error of Z, given the log weights of other points from the posterior.

        Σ share² and the posterior mean of the share both estimate the variance plus 1/draws. Points
        that would outweigh the whole sum stand for mass that was missed, which is a bias. So
        does the heaviest draw, since draws heavier still were too rare to come up.
        """
        shares = self.shares(held_out)
        missed = shares >= 1
        squares = max(self.weights @ self.weights, np.where(missed, 0, shares).mean())
        unseen = max(missed.mean(), 2 * self.weights.max())
        return float(np.sqrt(max(squares - 1 / len(self), 0) + unseen**2))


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
    draws = draw_until(lambda p: likelihood(mixture.to_cube(p)), mixture, effective_samples, rng)
    if draws.log_evidence == -np.inf:
        return None
    excess = mixture.log_excess(mixture.from_cube(run.points[held_out]))
    kept = np.isfinite(draws.log_weights)
    return Refined(
        mixture.to_cube(draws.points[kept]),
        draws.values[kept],
        draws.weights[kept],
        draws.log_evidence,
        draws.error(run.log_likelihoods[held_out] + excess),
        "nested and importance sampling",
        likelihood.evaluations,
        proposal=mixture,
    )


def _cap(weights: Array) -> float:
    """The weight from which a point is always kept; only 2% of the posterior weighs more."""
    return float(np.quantile(weights, 0.98, weights=weights, method="inverted_cdf"))


def draw(
    log_likelihood: LogLikelihood, mixture: Mixture, count: int, rng: np.random.Generator
) -> Draws:
    """`log_likelihood` takes the mixture's coordinates, and is not called outside the prior."""
    points = mixture.draw(count, rng)
    excess, values = mixture.log_excess(points), np.full(count, -np.inf)
    inside = np.isfinite(excess)
    values[inside] = log_likelihood(points[inside])
    return Draws(points, values, values + excess)


def draw_until(
    log_likelihood: LogLikelihood,
    mixture: Mixture,
    wanted: int,
    rng: np.random.Generator,
    draws: Draws | None = None,
    hopeless: float = 0.0,
) -> Draws:
    """Add to `draws` until `wanted` are effective, or their efficiency falls below `hopeless`."""
    draws = draws or draw(log_likelihood, mixture, wanted, rng)
    most = DRAWS_PER_SAMPLE * wanted
    while len(draws) < most and draws.efficiency >= hopeless:
        cost = 1 / max(draws.efficiency, 1e-9)
        needed = max(wanted * cost, min((cost - 1) / PRECISION**2, most / 4))
        if len(draws) >= needed:
            break
        count = int(min(1.04 * needed - len(draws) + 50, 2 * len(draws), LARGEST_BATCH))
        more = draw(log_likelihood, mixture, count, rng)
        draws = Draws(
            np.vstack([draws.points, more.points]),
            np.append(draws.values, more.values),
            np.append(draws.log_weights, more.log_weights),
        )
    return draws
