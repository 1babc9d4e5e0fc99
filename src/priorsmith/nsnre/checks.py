"""Tests of an estimator on held-out simulations, and what their failures mean."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.nsnre.records import Checks

MAX_CHECKED = 500
RIVALS = 400
CLIMBS = 40
LEVELS = (0.5, 0.68, 0.9, 0.95, 0.99)
ERRORS = 3.5  # standard errors by which a check must fail
SURPRISE_MARGIN = 3.0


class Estimator(Protocol):
    def table(self, data: Array, parameters: Array) -> Array: ...
    def for_data(self, data: Array) -> Callable[[Array], Array]: ...
    def log_density(self, data: Array, parameters: Array) -> Array: ...


def run_checks(
    estimator: Estimator,
    parameters: Array,
    data: Array,
    held_out: Array,
    observation: Array,
    rng: np.random.Generator,
) -> Checks:
    """Check on the `held_out` (n,) rows of finite simulations, `parameters` (n, d) and `data`."""
    unseen = rng.permutation(np.flatnonzero(held_out))
    rows = unseen[:MAX_CHECKED]
    rivals = parameters[rng.permutation(np.flatnonzero(~held_out))[:RIVALS]]
    paired = estimator.for_data(data[rows])
    true = paired(parameters[rows])
    table = estimator.table(data[rows], rivals)
    starts = np.where(
        (true >= table.max(axis=1))[:, None], parameters[rows], rivals[table.argmax(axis=1)]
    )
    ratios = np.ones(1)  # a product of ratios has no known integral
    if observation.ndim == 1 and not np.isnan(observation).any():
        ratios = np.exp(estimator.table(observation[None], parameters[unseen])[0].clip(max=200))
    return Checks(
        ranks=_ranks(true, table, rng),
        depths=_climb(paired, starts, rivals, rng) - true,
        log_densities=estimator.log_density(data[unseen], parameters[unseen]),
        normalisation=float(ratios.mean()),
        normalisation_error=float(ratios.std() / np.sqrt(len(ratios))),
        stray_columns=_stray_columns(data, observation),
    )


def coverage(checks: Checks, levels: Array) -> Array:
    """The share of true points inside the credible regions of these levels."""
    return (checks.ranks[:, None] <= levels).mean(axis=0)


def verdicts(checks: Checks, surprise: float) -> dict[str, str | None]:
    """For each check, None if it passed, or else the warning."""
    return {
        "coverage": undercoverage(checks),
        "normalisation": _misnormalisation(checks),
        "observation": impossibility(checks, surprise),
    }


def _ranks(true: Array, table: Array, rng: np.random.Generator) -> Array:
    """Uniform if r is right, for any number of rivals: the true point is one more proposal draw."""
    masses = softmax(np.column_stack([true, table]), axis=1)
    above = (masses[:, 1:] * (table > true[:, None])).sum(axis=1)
    tied = (masses[:, 1:] * (table == true[:, None])).sum(axis=1) + masses[:, 0]
    return above + rng.random(len(true)) * tied


def _climb(
    paired: Callable[[Array], Array], points: Array, rivals: Array, rng: np.random.Generator
) -> Array:
    """Each posterior's highest log-ratio, by random steps in the shape of the proposal."""
    values, sizes = paired(points), np.full((len(points), 1), 0.1)
    for _ in range(CLIMBS):
        ends = rivals[rng.integers(len(rivals), size=(2, len(points)))]
        trial = (points + sizes * (ends[0] - ends[1])).clip(rivals.min(axis=0), rivals.max(axis=0))
        reached = paired(trial)
        better = reached > values
        points, values = np.where(better[:, None], trial, points), np.fmax(reached, values)
        sizes = np.minimum(sizes * np.where(better, 1.6, 0.85)[:, None], 0.3)
    return values


def _stray_columns(data: Array, observation: Array) -> tuple[int, ...]:
    """Columns that never vary or are always whole numbers, where the observation disagrees."""
    constant = (np.ptp(data, axis=0) == 0) & ~np.isclose(observation, data[0], 1e-5, 1e-12)
    whole = (data == np.round(data)).all(axis=0) & (
        np.abs(observation - np.round(observation)) > 1e-6
    )
    stray = np.atleast_2d((constant | whole) & ~np.isnan(observation)).any(axis=0)
    return tuple(int(column) + 1 for column in np.flatnonzero(stray))


def undercoverage(checks: Checks) -> str | None:
    levels, count = np.array(LEVELS), len(checks.ranks)
    found = coverage(checks, levels)
    shortfall = (levels - found - 2 / count) / np.sqrt(levels * (1 - levels) / count)
    worst = shortfall.argmax()
    if shortfall[worst] < ERRORS:
        return None
    return (
        f"the coverage check failed: {levels[worst]:.0%} regions held the truth in "
        f"{found[worst]:.0%} of {count} held-out simulations, so the posterior is overconfident; "
        "raise `simulations`"
    )


def _misnormalisation(checks: Checks) -> str | None:
    """A factor of 3 is allowed, since p(x) is itself a mean over a few hundred draws."""
    slack = ERRORS * checks.normalisation_error
    if checks.normalisation - slack < 3 and 1 / 3 < checks.normalisation + slack < 100:
        return None
    return (
        f"the normalisation check failed: the ratio integrates to {checks.normalisation:.3g} ± "
        f"{checks.normalisation_error:.2g} over the proposal, not 1. Few simulations resemble the "
        "observation; raise `rounds` or `simulations`"
    )


def impossibility(checks: Checks, surprise: float) -> str | None:
    opening = "the simulator does not seem able to produce the observation"
    advice = "check its units and order, and the ranges of the parameters"
    if checks.stray_columns:
        columns = ", ".join(map(str, checks.stray_columns[:10]))
        return f"{opening}: no simulation takes such a value in column {columns}; {advice}"
    if surprise > SURPRISE_MARGIN:
        return (
            f"{opening}: at its best parameters it is less likely than each of "
            f"{len(checks.log_densities)} held-out simulations, by {surprise:.3g} nats or more; "
            f"{advice}"
        )
    return None
