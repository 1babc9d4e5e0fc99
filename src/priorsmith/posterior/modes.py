"""The posterior's modes in normal scores, each with Laplace's approximation."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.climb import Summits, climb
from priorsmith.core.logs import normalised
from priorsmith.nested.mixture import Mixture
from priorsmith.nested.walk import LogLikelihood

NEGLIGIBLE = 9.0  # nats below the evidence
_MOST_MODES = 100
_MOST_POINTS = 40_000  # in one iteration of all the climbs


@dataclass(frozen=True, eq=False)
class Modes:
    """`hits` (k,) counts the searches that led to each. The prior is standard normal."""

    summits: Summits
    hits: Array

    @property
    def log_masses(self) -> Array:
        return self.summits.values + np.linalg.slogdet(self.summits.frames)[1]

    @property
    def unseen(self) -> float:
        """The share of the posterior in modes met only once: about as much was never met (Good)."""
        return float(normalised(self.log_masses)[0] @ (self.hits <= 1))

    def mixture(self) -> Mixture:
        """Light modes get more than their share, since Laplace's masses are rough."""
        shares = normalised(self.log_masses)[0]
        weights = shares + 0.3 * normalised(self.log_masses / 3)[0]
        factors = np.asarray(np.linalg.qr(self.summits.frames.mT, mode="r")).mT
        factors = factors * np.sign(factors.diagonal(0, 1, 2))[:, None]
        whiteners = np.linalg.inv(factors)
        return Mixture(weights / weights.sum(), self.summits.points, factors, whiteners, True)


def within_reach(dimension: int) -> float:
    """A squared distance, in widths, that holds all but 0.1% of a normal distribution."""
    return dimension + 4.4 * np.sqrt(dimension) + 6


def find_modes(log_likelihood: LogLikelihood, ends: Array, heights: Array) -> Modes | None:
    """Climb the posterior from the `ends` (n, d) of searches, whose likelihoods are `heights`.

    A mode's mass is at most its likelihood, so ends far below the evidence so far are left.
    """

    def log_density(scores: Array) -> Array:
        return log_likelihood(scores) - np.einsum("nd,nd->n", scores, scores) / 2

    d = ends.shape[1]
    waiting = np.argsort(-heights, kind="stable")[: np.isfinite(heights).sum()]
    modes, size, allowed = None, 1, max(_MOST_POINTS // (d * (d + 3) // 2 + 6), 4)
    while len(waiting) and allowed > 0:
        chosen = waiting[
            np.linspace(0, len(waiting) - 1, min(size, len(waiting), allowed), dtype=int)
        ]
        found = climb(log_density, ends[chosen])
        beside_start = Summits(ends[chosen], found.values, found.frames)
        distances = np.minimum(*(s.squared_distances(ends[waiting]) for s in (found, beside_start)))
        near = distances.min(axis=0) < 1 + d / 4
        hits = np.bincount(distances.argmin(axis=0)[near], minlength=len(found))
        modes = _merged(modes, Modes(found, hits))
        floor = normalised(modes.log_masses)[1] - NEGLIGIBLE
        waiting = waiting[~near & (heights[waiting] > floor)]
        size, allowed = 12 * size, allowed - len(chosen)
    return modes


def _merged(old: Modes | None, new: Modes) -> Modes:
    """Each summit once, and none that is negligible."""
    summits, hits = new.summits, new.hits
    if old is not None:
        summits, hits = old.summits.joined(summits), np.append(old.hits, hits)
    order = np.argsort(-summits.values)
    summits, hits = summits[order], hits[order]
    distances = summits.squared_distances(summits.points)
    same = np.maximum(distances, distances.T) < 2 + summits.points.shape[1] / 2
    owners = np.arange(len(summits))
    for row in range(1, len(summits)):
        owners[row] = owners[same[row].argmax()]
    kept = np.unique(owners)
    modes = Modes(summits[kept], np.bincount(owners, hits)[kept])
    heavy = np.argsort(-modes.log_masses)[:_MOST_MODES]
    heavy = heavy[modes.log_masses[heavy] > modes.log_masses.max() - 2 * NEGLIGIBLE]
    return Modes(modes.summits[heavy], modes.hits[heavy])
