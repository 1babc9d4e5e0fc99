"""Where to cut, and when to take a cut back."""

from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.nested.run import NestedRun
from priorsmith.nsnre.records import CheckedRatio, Cut
from priorsmith.nsnre.region import STAIR, Region

LOST_MASS = 1e-4
SAFETY = 1.5  # estimated posteriors are wrong in their tails first
MARGIN = 3.0
TRUSTED_CHECKS = 50  # fewer held-out simulations than this vouch for little
EDGE = 0.25  # of a cut's depth
PRESSURE = 1e-3  # the posterior mass at an edge that widens it


def safe_cut(number: int, fit: CheckedRatio, run: NestedRun) -> Cut:
    """Deep enough for the estimated posterior, and for 99.5% of held-out true points."""
    values, depths = run.log_likelihoods, fit.checks.depths
    estimated = values[-1] - values[np.searchsorted(np.cumsum(run.weights), LOST_MASS)]
    depth = SAFETY * max(estimated, np.quantile(depths, 0.995)) + MARGIN
    doubt = max(1.0, TRUSTED_CHECKS / len(depths))
    return Cut(number, fit.ratio, float(values[-1]), float(min(depth * doubt, STAIR / 4)))


def median_cut(number: int, fit: CheckedRatio, run: NestedRun) -> Cut:
    """The better half of the region's prior mass, as in Scheutwinkel's slides."""
    inside = run.log_likelihoods > -STAIR
    values, log_volumes = run.log_likelihoods[inside], run.log_volumes[inside]
    volumes = np.exp(log_volumes - log_volumes.max())
    median = np.quantile(values, 0.5, weights=volumes, method="inverted_cdf")
    return Cut(number, fit.ratio, float(values[-1]), float(values[-1] - median) + 1e-6)


def widened(region: Region, coordinates: Array, weights: Array) -> tuple[Cut, ...] | None:
    """The cuts, twice as deep where a later posterior presses on them; None if it does nowhere."""
    pressed = [
        weights[log_ratio(coordinates) < cut.threshold + EDGE * cut.depth].sum() > PRESSURE
        for cut, log_ratio in zip(region.cuts, region.log_ratios, strict=True)
    ]
    if not any(pressed):
        return None
    return tuple(
        replace(cut, depth=2 * cut.depth) if deeper else cut
        for cut, deeper in zip(region.cuts, pressed, strict=True)
    )
