"""Whether this observation's posterior can be trusted. Each doubt is a sentence with its remedy."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space
from priorsmith.nsnre.records import CheckedRatio, Checks
from priorsmith.posterior.checks import FEWEST_REPLICATES, DataCheck, check_replicates, undecided
from priorsmith.ratio.estimator import RatioEstimator

MOST_DISAGREEMENT = 0.15  # nats, as are the next two
MOST_CHANGE = 0.5
MOST_RISE = 0.12
PRESSED_SHARE, CRUSHED_SHARE = 0.03, 0.001  # of a parameter's prior, from the bound to the mean
EXPONENTIAL = 0.07  # a normal's tail beyond three deviations has a spread this near to its mean


def divergence(
    log_masses: Array, first: Array, second: Array, points: Array | None = None
) -> float:
    """Between two posteriors whose log-ratios are given at points of these prior masses.

    It is four times Bhattacharyya's distance. That equals the KL divergence where either is small,
    but is not ruled by a sliver that one posterior excludes. Given the `points` (n, d), it is at
    least what their means and widths alone would give, as those feel the tails more.
    """
    overlap = logsumexp(log_masses + (first + second) / 2)
    own = logsumexp(log_masses + first) + logsumexp(log_masses + second)
    moments = 0.0
    if points is not None:
        a, b = (WeightedPoints((), points, softmax(log_masses + v)) for v in (first, second))
        spreads = np.array([a.standard_deviation(), b.standard_deviation()]) + 1e-150
        shifts = (a.mean() - b.mean()) / spreads.max(axis=0)
        moments = float((shifts**2 / 2 + np.log(spreads[0] / spreads[1]).clip(-3, 3) ** 2).sum())
    return max(float(2 * own - 4 * overlap), moments)


def instability(checks: Checks, change: float | None, disagreement: float | None) -> list[str]:
    doubts = []
    if change is not None and change > MOST_CHANGE:
        doubts.append(
            f"the posterior still moves, by {change:.2g} nats in the last round; raise `rounds` "
            "and `simulations`"
        )
    if disagreement is not None and disagreement > MOST_DISAGREEMENT:
        doubts.append(
            f"two estimators disagree on this posterior, by {disagreement:.2g} nats; raise "
            "`simulations`"
        )
    if checks.rise > max(MOST_RISE, 2 * checks.rise_error):
        doubts.append(
            f"information is still rising with the budget: the second half of the simulations "
            f"added {checks.rise:.2g} nats, so the posterior is probably too wide; raise "
            "`simulations`, or give a `summary`"
        )
    return doubts


def surprise(estimator: RatioEstimator, checks: Checks, rows: Array, best: Array) -> float:
    """How far the least likely of `rows` (K, m), at its `best`, is below all held-out pairs."""
    whole = rows[~np.isnan(rows).any(axis=1)]
    tops = [estimator.log_density(row[None], best).max() for row in whole]
    return float(checks.log_densities.min() - min(tops) - np.log(len(tops))) if tops else 0.0


def check_data(
    estimator: RatioEstimator, fit: CheckedRatio, rows: Array, best: Array, rng: np.random.Generator
) -> DataCheck | None:
    """`rows` (K, m) against simulations near the `best` point (d,), as residuals if it can."""
    replicates = fit.checks.replicates
    if replicates is None or len(replicates) < FEWEST_REPLICATES:
        return None
    gaps = np.isnan(rows).ravel()
    if fit.ratio.has_residuals:
        rows = np.vstack(
            [estimator.reader_of(row).residuals(row[None], best[None]) for row in rows]
        )
    if len(rows) > 1:
        picks = rng.integers(len(replicates), size=(2 * FEWEST_REPLICATES, len(rows)))
        replicates = replicates[picks].reshape(len(picks), -1)
    found = check_replicates(
        np.where(gaps, 0, rows.ravel()), np.where(gaps, 0, replicates), fitted=len(best)
    )
    # Simulations from far around scatter more than one data set, and so does added noise.
    lenient = not fit.checks.replicates_are_near or fit.blur is not None
    kept = {k: v for k, v in found.failures.items() if not lenient or k in ("too_far", "outlier")}
    return replace(found, failures=kept)


def misfit(check: DataCheck | None) -> list[str]:
    advice = ". Look for faulty data, or add what the simulator lacks"
    return [warning + advice for warning in check.warnings] if check else []


def pressed_bounds(posterior: WeightedPoints, space: Space) -> list[str]:
    """Weight piled at a bound is sound if the data give a limit, but not if they pull far past it.

    Then the posterior is a thin, exponential tail of the likelihood.
    """
    doubts, unit = [], None
    for name, side in undecided(posterior, space).piled.items():
        unit = space.to_unit(posterior.points) if unit is None else unit
        column = space.index(name)
        depths = np.abs(unit[:, column] - (side == "upper"))
        mean = posterior.weights @ depths
        spread = np.sqrt(posterior.weights @ (depths - mean) ** 2)
        exponential = mean < PRESSED_SHARE and abs(spread / mean - 1) < EXPONENTIAL
        if (exponential or mean < CRUSHED_SHARE) and not space.periodic[column]:
            doubts.append(
                f"the posterior of '{name}' is piled at its {side} bound, and the data pull beyond "
                "it; widen its range, or correct the simulator"
            )
    return doubts
