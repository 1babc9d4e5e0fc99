"""Finds on an emulator where one candidate's next calls should go."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.climb import Summits, climb
from priorsmith.core.logs import normalised
from priorsmith.emulation.emulator import Emulator
from priorsmith.emulation.subject import Subject
from priorsmith.models.budget import Calls
from priorsmith.posterior.climbs import scores_of
from priorsmith.selection.candidate import Restriction

Heights = Callable[[Array, Array], Array]  # log L from results (n, w) and θ (n, d)

_STARTS = 4  # of each kind: earlier summits, good calls, other calls
_PARTICLES, _MOVES = 256, 12
_FLATTENING = 2.5  # the temperature of the posterior that calls are spread over
_SURE = 4.0  # standard deviations that rule a place out
_SURE_OF_A_SUMMIT = 12.0  # a climb on the emulator may have stopped far short of the true one


@dataclass(frozen=True, eq=False)
class Outlook:
    """Points θ for the next calls.

    `summits` are the emulator's doubtful peaks, the highest first. `bulk` are draws about the
    posterior, with `weights`; `doubt` is the error of log L that the emulator expects within it.
    """

    summits: Array
    bulk: Array
    weights: Array
    doubt: float
    height: float
    unproven: bool  # whether a lower peak might yet turn out to matter


def reach(dimension: int) -> float:
    """How far below its peak log L lies at the edge of a normal posterior, in nats."""
    return dimension / 2 + 2.5 * dimension**0.5 + 2


class Scout:
    """Of one `part` of `subject`'s space, in whose normal scores it works."""

    def __init__(self, subject: Subject, part: Restriction, heights: Heights) -> None:
        self.subject, self.part, self._heights = subject, part, heights
        self.reach = reach(part.space.dimension)
        self._peaks = np.empty((0, part.space.dimension))

    @property
    def peaks(self) -> Array:
        """(k, d) θ of the peaks that the last emulator had, the highest first."""
        return self._theta(self._peaks)

    def ranked(self, calls: Calls, inputs: Array) -> tuple[Calls, Array]:
        """The calls within this part, the best first, and how far each lies below it.

        All get the same parameters of the noise, if those cost no call.
        """
        part, space = self.part, self.part.space
        own = part.expand(part.project(calls.theta))
        within = calls.worked & (own == calls.theta)[:, inputs].all(axis=1)
        calls = Calls(own, calls.results)[within]
        options = [calls.theta]
        if not inputs.all() and len(calls):
            known = np.vstack([space.typical, space.from_scores(self._peaks[:1])])
            options = [np.where(inputs, calls.theta, point) for point in part.expand(known)]
        unbounded = ~np.isfinite(space.upper - space.lower)
        merits = [
            self._heights(calls.results, theta)
            - (space.to_scores(part.project(theta))[:, unbounded] ** 2).sum(axis=1) / 2
            for theta in options
        ]
        best = int(np.argmax([merit.max(initial=-np.inf) for merit in merits]))
        order = np.argsort(-merits[best], kind="stable")
        heights = merits[best][order].clip(min=-1e300)
        return Calls(options[best], calls.results)[order], heights[:1] - heights

    def look(self, emulator: Emulator, rng: np.random.Generator) -> Outlook | None:
        """None if the likelihood is zero wherever it looks, as on a face where the model fails."""
        calls, below = self.ranked(emulator.calls, emulator.inputs)
        see, d = self._seer(emulator), self.part.space.dimension
        if len(calls) < 3:  # a face that has no calls of its own yet
            calls, below = calls + emulator.calls, np.zeros(1)
        scores = scores_of(self.part.space, self.part.project(calls.theta)).clip(-3.5, 3.5)
        # A log L's error counts against a step only as it nears what the step could gain.
        daring = 2 + below[: d + 2].max() if self.subject.scalar else 1.0

        def cautious(points: Array) -> Array:
            heights, deviations = see(points)
            return heights - deviations**2 / (2 * daring) - np.vecdot(points, points) / 2

        others = scores[rng.permutation(len(scores))[:_STARTS]]
        starts = np.vstack(
            [self._peaks[: 2 * _STARTS], scores[:1], _apart(scores, _STARTS), others]
        )
        found = _distinct(climb(cautious, starts, tolerance=0.05, iterations=15))
        heights, deviations = see(found.points)
        if not np.isfinite(heights[0]):
            return None
        top, below_top = heights[0], found.values[0] - found.values
        hopeful = self._odds(top - heights, deviations) < _SURE_OF_A_SUMMIT
        found, deviations, below_top = found[hopeful], deviations[hopeful], below_top[hopeful]
        self._peaks = found.points
        error = deviations[0] if self.subject.scalar else deviations[0] ** 2
        temperature = max(_FLATTENING, error)
        near = below_top < 2 * self.reach * temperature / _FLATTENING
        seeds = [_around(found[near], temperature, rng), scores[: (below < self.reach).sum()]]

        def flattened(points: Array) -> Array:
            heights, deviations = see(points)
            heights = heights - deviations**2 / (2 * max(daring, 10 * temperature))
            return heights / temperature - np.vecdot(points, points) / 2

        points = _wander(flattened, _seeds(flattened, np.vstack(seeds), rng), rng)
        heights, errors = see(points)
        weights = normalised(heights * (1 - 1 / temperature))[0]
        doubtful = (deviations > 0.3) | ((below_top > self.reach) & (deviations > 0.03))
        return Outlook(
            self._theta(found.points[doubtful]),
            self._theta(points),
            np.exp((heights - heights.max()).clip(min=-50) / (4 * temperature)),
            float(np.sqrt(weights @ errors**2)),
            float(top),
            bool((self._odds(below_top, deviations) < 2)[1:] @ (deviations[1:] > 1)),
        )

    def unexplored(self, emulator: Emulator, height: float, rng: np.random.Generator) -> Array:
        """Points θ where the emulator is too unsure to rule out a fit as good as `height`."""
        see, space = self._seer(emulator), self.part.space

        def odds(points: Array) -> Array:
            heights, deviations = see(points)
            return np.where(deviations > 1, self._odds(height - heights, deviations), np.inf)

        def plausible(points: Array) -> Array:
            return -(odds(points).clip(max=30) ** 2) - np.vecdot(points, points) / 2

        points = _wander(plausible, rng.standard_normal((_PARTICLES, space.dimension)), rng)
        return self._theta(points[odds(points) < _SURE])

    def _odds(self, below: Array, deviations: Array) -> Array:
        """The standard deviations by which the emulator must err for a point to matter."""
        below = below.clip(min=self.reach)
        if self.subject.scalar:
            return (below - self.reach) / deviations
        return (np.sqrt(2 * below) - np.sqrt(2 * self.reach)) / deviations

    def _theta(self, scores: Array) -> Array:
        theta = self.part.expand(self.part.space.from_scores(scores))
        return theta[self.subject.space.allowed(theta)] if len(theta) else theta

    def _seer(self, emulator: Emulator) -> Callable[[Array], tuple[Array, Array]]:
        """Scores to the emulated log L, and the error that is expected of the results."""
        mend = emulator.mender(self.subject)

        def see(scores: Array) -> tuple[Array, Array]:
            theta = self.part.expand(self.part.space.from_scores(scores))
            results, deviations = emulator.results_and_deviation(theta)
            return self._heights(mend(results, theta), theta), deviations

        return see


def _apart(scores: Array, count: int) -> Array:
    """Of points in falling order of merit, those that lie farthest from any better one."""
    from scipy.spatial.distance import pdist, squareform

    best = scores[:500]
    gaps = np.where(np.tri(len(best), k=-1, dtype=bool), squareform(pdist(best)), np.inf).min(
        axis=1
    )
    return best[np.argsort(-gaps / (5 + np.arange(len(best))) ** 0.25)[1 : count + 1]]


def _distinct(summits: Summits) -> Summits:
    """The highest first, and each only once."""
    summits = summits[np.argsort(-summits.values)[: max(np.isfinite(summits.values).sum(), 1)]]
    same = summits.squared_distances(summits.points) < 2
    return summits[np.flatnonzero(~np.triu(same, 1).any(axis=0))]


def _around(summits: Summits, temperature: float, rng: np.random.Generator) -> Array:
    """Draws from each summit's normal approximation, never wider than the prior."""
    axes, sizes, _ = np.linalg.svd(summits.frames)
    frames = axes * (sizes * temperature**0.5).clip(max=1)[:, None]
    normals = rng.standard_normal((len(summits), _PARTICLES // len(summits), frames.shape[1]))
    return (summits.points[:, None] + normals @ frames.mT).reshape(-1, frames.shape[1])


def _seeds(log_density: Callable[[Array], Array], points: Array, rng: np.random.Generator) -> Array:
    """`points`, where those that missed a curved ridge by far give way to copies of the others."""
    values = log_density(points)
    kept = np.flatnonzero(
        values >= min(values.max() - reach(points.shape[1]), np.sort(values)[-32])
    )
    return points[np.resize(rng.permutation(kept), _PARTICLES)]


def _wander(
    log_density: Callable[[Array], Array], points: Array, rng: np.random.Generator
) -> Array:
    """Metropolis moves along the differences of other points, at every scale."""
    values, count = log_density(points), len(points)
    for _ in range(_MOVES):
        gaps = points[rng.permutation(count)] - points[rng.permutation(count)]
        trial = points + gaps * 10 ** rng.uniform(-1.3, 0, (count, 1))
        reached = log_density(trial)
        moved = reached + rng.standard_exponential(count) > values
        points, values = np.where(moved[:, None], trial, points), np.where(moved, reached, values)
    return points
