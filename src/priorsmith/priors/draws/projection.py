"""The nearest point of a surface to each of many targets.

These fits are rough, and each starts close to its answer. They keep their slopes for as long as
those hold, which makes them several times cheaper than the fits to data.
"""

import numpy as np
from scipy.spatial import KDTree

from priorsmith.core.arrays import Array
from priorsmith.core.newton import bounded_step, newton_step
from priorsmith.priors.box import snapped
from priorsmith.priors.draws.surface import Places, Surface

# In noise widths:
_GAP, _TRIAL, _PUSH = 1.5, 2.0, 3.0
_THINNEST_SIDE, _LONGEST_SIDE = 0.3, 60.0  # the ends of other sides hold under 0.005 nats

FORBIDDEN = 1e30  # squared distances above this mark fixed values that a constraint forbids
_TOLERANCE = 0.02  # of the squared distance, in squared widths
_LEAST_DAMPING = 0.02  # squared widths, for a step across the whole box
_STALE = 0.07  # the share of a step that its slopes may miss
_TRIAL_STEPS = 5
_TREE_AXES = 6


class Projector:
    """Distances count in units of `width`. Targets (n, a) may have only the leading axes.

    Parameters stay at their entries of `fixed` (d,), unless those are NaN.
    """

    def __init__(
        self,
        surface: Surface,
        rng: np.random.Generator,
        fixed: Array | None = None,
        iterations: int = 25,
    ) -> None:
        self.surface, self._rng, self._iterations = surface, rng, iterations
        self.held = np.zeros(surface.dimension, dtype=bool) if fixed is None else ~np.isnan(fixed)
        self.probes, self.probe_positions = surface.probes, surface.probe_positions
        if fixed is not None and self.held.any():
            probes = np.where(self.held, fixed, surface.probes[:: -(-len(surface.probes) // 2048)])
            kept = surface.keeps(probes, self.held)
            self.probes = probes[kept] if kept.sum() > 2 else probes
            self.probe_positions = surface.position(surface.forecast(self.probes))
        self._probes = KDTree(self.probe_positions[:, :_TREE_AXES])
        self._stuck = 0.1  # the share of fits that a second start has lately bettered

    def nearest(self, starts: Places, targets: Array, width: float) -> tuple[Places, Array]:
        """The best of fits from `starts` and from probes, and the squared distances (n,).

        A fit that follows its target can stick on a fold. Probes are tried as often as that shows.
        """
        places, squares = self.descend(starts, targets, width)
        chance = np.clip(30 * self._stuck, 0.03, 1)
        rows = np.flatnonzero((self._rng.random(len(squares)) < chance) & (squares > 0.2))
        if len(rows):
            others, reached = self.descend(self.beside(targets[rows], width), targets[rows], width)
            gains = squares[rows] - reached
            share = len(rows) / (len(rows) + 200)
            self._stuck += share * (np.minimum(gains.clip(min=0) ** 2, 1).mean() - self._stuck)
            better = gains > 0.05
            places[rows[better]], squares[rows[better]] = others[better], reached[better]
        return places, squares

    def beside(self, targets: Array, width: float) -> Places:
        """One of the few probes that are nearest to each target, moved a little off its face."""
        count, leading = len(targets), np.zeros((len(targets), self._probes.m))
        leading[:, : targets.shape[1]] = targets[:, : self._probes.m]
        choices = self._probes.query(leading, k=3, eps=0.5)[1]
        unit = self.probes[choices[np.arange(count), self._rng.integers(3, size=count)]]
        unit += 0.003 * (self._rng.random(unit.shape) - unit) * ~self.held
        return self.surface.at(unit, width, held=self.held)

    def descend(
        self,
        starts: Places,
        targets: Array,
        width: float,
        held: Array | None = None,
        iterations: int = 0,
    ) -> tuple[Places, Array]:
        """Levenberg-Marquardt from `starts`, which keeps the coordinates `held` (n, d)."""
        places, axes = starts.copy(), targets.shape[1]
        squares = _squares(places.position[:, :axes] - targets)
        held = np.broadcast_to(self.held if held is None else held, places.unit.shape)
        least, identity = _LEAST_DAMPING * width**2, np.eye(places.unit.shape[1])
        squares[~self.surface.keeps(places.unit, held)] = 1e3 * FORBIDDEN * width**2
        rows, damping = np.flatnonzero(squares < FORBIDDEN * width**2), np.full(len(places), least)
        slack = np.zeros(len(places))  # what one more step would have gained
        # Slopes toward a wall are never put to the test, so some are renewed by lot.
        due, aged = self._rng.random(len(places)) < 0.15, np.zeros(len(places), dtype=bool)
        for _ in range(iterations or self._iterations):
            unit, slopes = places.unit[rows], places.slopes[rows, :, :axes]
            misses = places.position[rows, :axes] - targets[rows]
            gradient, matrix = _times(slopes, misses), slopes @ slopes.mT
            matrix += identity * (1e-13 * matrix + damping[rows, None, None])
            walls = held[rows] | ((unit <= 0) & (gradient > 0)) | ((unit >= 1) & (gradient < 0))
            step, walls = bounded_step(matrix, gradient, walls, -unit, 1 - unit, passes=3)
            line = _times(slopes.mT, step)
            promise = squares[rows] - _squares(misses + line)
            going = np.abs(promise) > _TOLERANCE * width**2 + 1e-3 * squares[rows]
            slack[rows[~going]] = promise[~going].clip(min=0)
            if not going.any():
                break
            rows, unit, slopes, matrix, walls, step, line, promise = (
                part[going] for part in (rows, unit, slopes, matrix, walls, step, line, promise)
            )
            trial, forecasts, position = self._look(unit + step)
            bend = position[:, :axes] - places.position[rows, :axes] - line
            gain = squares[rows] - _squares(position[:, :axes] - targets[rows])
            # A step along a curved valley leaves it, and a second one with the same slopes returns.
            off = np.flatnonzero((gain < promise / 2) & (promise > 0))
            if len(off):
                back = newton_step(matrix[off], _times(slopes[off], bend[off]), walls[off])
                second = self._look(trial[off] + back)
                gained = squares[rows[off]] - _squares(second[2][:, :axes] - targets[rows[off]])
                won = gained > gain[off]
                for whole, part in zip(
                    (trial, forecasts, position, gain), (*second, gained), strict=True
                ):
                    whole[off[won]] = part[won]
            better = (gain > 0) & self.surface.keeps(trial, held[rows])
            moved = rows[better]
            places.unit[moved], places.forecasts[moved] = trial[better], forecasts[better]
            places.position[moved] = position[better]
            squares[moved] = _squares(position[better, :axes] - targets[moved])
            stiffer = 4 * damping[rows] + np.abs(promise) / _squares(step)
            eased = np.maximum(damping[rows] / np.where(gain > promise / 2, 5, 1), least)
            damping[rows] = np.where(better, eased, stiffer)
            missed = _squares(bend) > _STALE**2 * _squares(line)
            due[moved] |= missed[better]
            self._renew(places, rows[due[rows]], width, held)
            aged[moved] = True
            aged[rows[due[rows]]], due[rows] = False, False
        if not self.surface.exact:  # Fisher's metric changes even where the slopes do not
            self._renew(places, np.flatnonzero(aged), width, held)
        return places, (squares - slack).clip(min=0) / width**2

    def onto_faces(self, places: Places, targets: Array, width: float) -> Places:
        """Points within 1.5 noise widths of an edge of the surface go onto it, as atoms do.

        An edge, be it a bound or a fold, shows as a trial step that the fit cannot follow.
        """
        rows, directions = places.directions(_THINNEST_SIDE, _LONGEST_SIDE)
        if not len(rows):
            return places.copy()
        rows, steps = np.tile(rows, 2), _TRIAL * np.vstack([directions, -directions])
        trials = places.position[rows] + steps
        beyond = (
            trials - self.descend(places[rows], trials, width, iterations=_TRIAL_STEPS)[0].position
        )
        lengths = np.sqrt(_squares(beyond))
        nearer = (lengths > np.roll(lengths, len(directions))) & (lengths > _TRIAL - _GAP)
        pushed = targets.copy()
        np.add.at(pushed, rows[nearer], _PUSH * beyond[nearer] / lengths[nearer, None])
        return self.descend(places, pushed, width)[0]

    def _look(self, unit: Array) -> tuple[Array, Array, Array]:
        unit = snapped(unit)
        forecasts = self.surface.forecast(unit)
        return unit, forecasts, self.surface.position(forecasts)

    def _renew(self, places: Places, rows: Array, width: float, held: Array) -> None:
        if len(rows):
            known = (places.unit, places.forecasts, places.position, places.steps)
            unit, forecasts, position, steps = (part[rows] for part in known)
            places[rows] = self.surface.sloped(unit, forecasts, position, steps, width, held[rows])


def _squares(vectors: Array) -> Array:
    return np.einsum("ni,ni->n", vectors, vectors)


def _times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("nij,nj->ni", matrices, vectors)
