"""Points z about a surface, of density exp(-distance² / 2 width²), and that density's mass.

Its mass is NML's normaliser for noise of that width, and the nearest points of the surface follow
projected NML. The width starts as large as the surface and falls in steps. While the points are
dense, each step draws afresh about the last ones. After that they are reweighted and moved.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import systematic_rows
from priorsmith.core.progress import progress
from priorsmith.information.geometry import squared_distances
from priorsmith.information.pooled_draws import log_mixture
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import Places

_FALL = 0.5  # of the log of the width, from one fresh sample to the next
_DENSE = 0.12  # of the points: a fresh sample serves up to this mass
_ROUGH_FITS = 0.01  # nats of mass that fits may lose by ending early
_FEWEST_POINTS = 256
_CORRELATION = 3.0  # steps that a point takes to forget its distance
_LARGEST_SPREAD = 0.5  # of the log weights, in one step
_VISIBLE = 0.1  # of the width: an axis that is thinner is left out


@dataclass(frozen=True)
class DrawEffort:
    """The `error` to aim for with so many `points`, unless that takes more than some `calls`."""

    points: int = 4096
    calls: float = 3e6
    error: float = 0.02


@dataclass(eq=False)
class Particles:
    """`targets` (n, a) are the points z, and `squares` their squared distances over `width`²."""

    targets: Array
    places: Places
    squares: Array
    width: float
    log_weights: Array  # the log of their mean is that of the mass, over (2π width²)^(a/2)
    founders: Array  # each point's ancestor in the last fresh sample

    @property
    def weights(self) -> Array:
        return softmax(self.log_weights)

    @property
    def effective_share(self) -> float:
        return float(1 / (self.weights**2).sum() / len(self.squares))

    @property
    def log_mass(self) -> Estimate:
        """Its variance is that of the weight that each founder passed on (Chan and Lai 2013)."""
        count = len(self.squares)
        shares = np.bincount(self.founders, self.weights, count)
        value = float(logsumexp(self.log_weights)) - math.log(count)
        error = math.hypot(np.linalg.norm(shares - 1 / count), _ROUGH_FITS)
        return Estimate(value, error, "annealed")

    def resampled(self, rng: np.random.Generator) -> "Particles":
        rows = systematic_rows(self.weights, len(self.squares), rng)
        even = np.full(len(rows), self.log_mass.value)
        parts = self.targets[rows], self.places[rows], self.squares[rows]
        return Particles(*parts, self.width, even, self.founders[rows])


def anneal(
    projector: Projector, width: float, effort: DrawEffort, rng: np.random.Generator
) -> Particles:
    surface, annealer, first_call = (
        projector.surface,
        _Annealer(projector, effort, rng),
        projector.surface.calls,
    )
    with progress("lowering the noise") as bar:
        cloud, last = annealer.first(width), False
        cost = (surface.calls - first_call) / (2 * len(cloud.squares))
        rounds = 6 + 3 * math.log(cloud.width / width)  # about the fewest that will do
        most = int(np.clip(effort.calls / (rounds * cost), len(cloud.squares), effort.points))
        while not last:
            # log Z grows with the directions along which the surface is wide.
            growth = max(cloud.targets.shape[1] - cloud.weights @ cloud.squares, 0.5)
            room = max(math.log(_DENSE * most) - cloud.log_mass.value, 0) / growth
            lower = max(cloud.width * math.exp(-min(room, _FALL)), width)
            last = lower == width or room < _FALL
            # These points must lie densely at the next width too, where they are the centres.
            count = most if last else int(most * math.exp(growth * min(2 * _FALL - room, 0)))
            before = surface.calls
            cloud = annealer.fresh(cloud, lower, max(count, len(cloud.squares)))
            bar.update()
        affordable = (effort.calls - surface.calls + first_call) / (surface.calls - before)
        steps = math.ceil(np.clip(affordable, 1, max(annealer.steps_for(cloud, width), 1)))
        while cloud.width > width:
            cloud, steps = annealer.lowered(cloud, width, steps), max(steps - 1, 1)
            bar.update()
    return annealer.widened(cloud, len(surface.extents))


class _Annealer:
    def __init__(self, projector: Projector, effort: DrawEffort, rng: np.random.Generator) -> None:
        self._projector, self._surface = projector, projector.surface
        self._effort, self._rng = effort, rng
        self._renewal = 0.7  # the share of a residual's variance that a move draws anew

    def first(self, least: float) -> Particles:
        probes, positions = self._projector.probes, self._projector.probe_positions
        count = min(self._effort.points, _FEWEST_POINTS)
        width = max(least, float(np.linalg.norm(positions - positions.mean(0), axis=1).max()) / 3)
        rows, zeros = self._rng.integers(len(probes), size=count), np.zeros(count)
        places = self._surface.at(probes[rows], width, held=self._projector.held)
        cloud = Particles(places.position, places, zeros, width, zeros, np.arange(count))
        return self.fresh(self.fresh(cloud, width, count), width, count)

    def fresh(self, cloud: Particles, width: float, count: int) -> Particles:
        """Importance sampling from normals about the points of the surface in `cloud`."""
        starts = cloud.places[systematic_rows(cloud.weights, count, self._rng)]
        axes = self._axes(width)
        centres = starts.position[:, :axes]
        targets = centres + width * self._rng.standard_normal(centres.shape)
        places, squares = self._projector.nearest(starts, targets, width)
        even = np.full(len(centres), 1 / len(centres))
        log_proposal = [
            log_mixture(squared_distances(centres, block) / (-2 * width**2), even)
            for block in np.array_split(targets, -(-len(targets) // 128))
        ]
        log_weights = self._log_density(places, squares, width) - np.concatenate(log_proposal)
        return Particles(targets, places, squares, width, log_weights, np.arange(len(targets)))

    def steps_for(self, cloud: Particles, width: float) -> float:
        """With the log weights spread by s in all, the variance is s² / steps for each point."""
        spread = self._spread(cloud) * math.log(cloud.width / width)
        return _CORRELATION * spread**2 / (len(cloud.squares) * self._effort.error**2)

    def lowered(self, cloud: Particles, least: float, steps: int) -> Particles:
        """One of `steps` toward the width `least`, or a shorter one if the weights need that."""
        if (
            self._surface.extents[cloud.targets.shape[1] :].max(initial=0)
            > 2 * _VISIBLE * cloud.width
        ):
            cloud = self.widened(cloud, self._axes(cloud.width / 2))
        left = math.log(cloud.width / least)
        fall = min(left / steps, _LARGEST_SPREAD / self._spread(cloud), _FALL / 2)
        width = least if fall > 0.999 * left else cloud.width * math.exp(-fall)
        squares = cloud.squares * (cloud.width / width) ** 2
        cloud.log_weights += (
            self._log_density(cloud.places, squares, width)
            - self._log_density(cloud.places, cloud.squares, cloud.width)
            + cloud.targets.shape[1] * math.log(cloud.width / width)
        )
        cloud.squares, cloud.width = squares, width
        cloud = cloud.resampled(self._rng) if cloud.effective_share < 0.6 else cloud
        self._move(cloud)
        return cloud

    def widened(self, cloud: Particles, axes: int) -> Particles:
        """With further axes, along which the surface has until now been too thin to matter."""
        if axes <= cloud.targets.shape[1]:
            return cloud
        centres, width = cloud.places.position[:, cloud.targets.shape[1] : axes], cloud.width
        normals = self._rng.standard_normal(centres.shape)
        targets = np.hstack([cloud.targets, centres + width * normals])
        places, squares = self._projector.descend(cloud.places, targets, width)
        log_weights = cloud.log_weights + np.vecdot(normals, normals) / 2
        log_weights += self._log_density(places, squares, width)
        log_weights -= self._log_density(cloud.places, cloud.squares, width)
        return Particles(targets, places, squares, width, log_weights, cloud.founders)

    def _move(self, cloud: Particles) -> None:
        """A Metropolis step that redraws part of each residual."""
        axes, width, kept = cloud.targets.shape[1], cloud.width, math.sqrt(1 - self._renewal)
        spread, normals = (
            width * math.sqrt(self._renewal),
            self._rng.standard_normal(cloud.targets.shape),
        )
        here = cloud.places.position[:, :axes]
        targets = here + kept * (cloud.targets - here) + spread * normals
        places, squares = self._projector.nearest(cloud.places, targets, width)
        there = places.position[:, :axes]
        back = (cloud.targets - there - kept * (targets - there)) / spread
        log_odds = (np.vecdot(normals, normals) - np.vecdot(back, back)) / 2
        log_odds += self._log_density(places, squares, width)
        log_odds -= self._log_density(cloud.places, cloud.squares, width)
        taken = np.flatnonzero(log_odds > -self._rng.exponential(size=len(targets)))
        cloud.targets[taken], cloud.squares[taken] = targets[taken], squares[taken]
        cloud.places[taken] = places[taken]
        self._renewal = min(self._renewal * math.exp(len(taken) / len(targets) - 0.45), 1.0)

    def _log_density(self, places: Places, squares: Array, width: float) -> Array:
        return self._surface.log_tilt(places, width) - squares.clip(max=1e6) / 2

    def _spread(self, cloud: Particles) -> float:
        """Of the log weights, for each e-fold by which the width falls."""
        weights = cloud.weights
        return math.sqrt(weights @ (cloud.squares - weights @ cloud.squares) ** 2 + 0.01)

    def _axes(self, width: float) -> int:
        return int(np.flatnonzero(self._surface.extents > _VISIBLE * width).max(initial=0)) + 1
