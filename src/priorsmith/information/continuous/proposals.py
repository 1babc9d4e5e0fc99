"""Importance samples of many narrow posteriors at once, along their curved ridges.

About each mode, η(z) is the step to the mode in posterior widths, as the model's true outputs give
it. A draw is a Student's t for η, solved for z by Newton's method, and its density follows from the
Jacobian ("randomize-then-optimize": Bardsley, Solonen, Haario and Laine 2014).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.information.continuous.prior import FARTHEST
from priorsmith.information.continuous.view import (
    View,
    centres,
    log_determinant,
    precision_root,
    rows_of,
)

_CLIMBS, _SOLVES = 25, 10  # the most steps
_NEAR_MODE = 0.05  # in the log of the posterior density
_SOLVED = 0.05  # posterior widths


@dataclass(frozen=True, eq=False)
class Draws:
    """`scores` (n, L, d), `log_weights` (n, L) whose mean estimates p(x), and their `modes`."""

    scores: Array
    log_weights: Array
    modes: Array


class Proposals:
    """For each of n data sets, a mixture over the K modes that `starts` (n, K, d) climb to."""

    def __init__(self, view: View, data: list[Array], starts: Array) -> None:
        self._view, self._data = view, data
        count, self._modes, d = starts.shape
        self._degrees = d + 4
        repeated = [np.repeat(part, self._modes, axis=0) for part in data]
        self._centres = _climb(view, repeated, starts.reshape(-1, d))
        at = view.expansion(repeated, self._centres)
        root = precision_root(at.tangents)
        self._base, self._origin, self._inverse = at.outputs, at.origin, np.linalg.inv(root)
        self._projector = at.tangents.mT @ self._inverse
        self._shift = _times(at.slope - self._centres, self._inverse)
        self._log_volume = log_determinant(root)
        rise = np.minimum(_squares(self._shift) / 2, 2)
        log_mass = at.value - _squares(self._centres) / 2 + rise - self._log_volume
        points = self._centres.reshape(count, self._modes, d)
        apart = (points[:, None] - points[:, :, None]) @ root.reshape(count, -1, d, d).mT
        copies = np.exp(-_squares(apart) / 2).sum(axis=2)
        # Laplace's masses are rough, so light modes get more than their share.
        self._shares = softmax(0.7 * log_mass.reshape(count, -1) - np.log(copies), axis=1) + 1e-300

    def draw(self, draws: int, rng: np.random.Generator) -> Draws:
        count, d = len(self._shares), self._view.dimension
        positions = (np.arange(draws) + rng.random((count, 1))) / draws
        modes = (positions[:, :, None] > self._shares.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
        targets = rng.standard_normal((count * draws, d))
        targets /= np.sqrt(rng.chisquare(self._degrees, (count * draws, 1)) / self._degrees)
        owners = np.repeat(np.arange(count), draws)
        scores, outputs, log_density = self._solve(owners * self._modes + modes.ravel(), targets)
        scores = scores.reshape(count, draws, d)
        outputs = [part.reshape(count, draws, -1) for part in outputs]
        claims = self._claims(scores, outputs)[1]
        log_weights = self._log_weights(scores, outputs, modes, claims, log_density)
        return Draws(scores, log_weights, modes)

    def retrace(self, scores: Array, modes: slice, rng: np.random.Generator) -> Array:
        """The log weight (n,) that each of `scores` (n, d) would have had as a draw.

        It is infinite where Newton's method does not lead there from one of `modes`.
        """
        count, scores = len(scores), scores[:, None]
        outputs = self._view.outputs(scores)
        targets, claims = self._claims(scores, outputs)
        lots = np.full(claims.shape, -np.inf)
        lots[..., modes] = rng.gumbel(size=claims.shape)[..., modes]
        chosen = (claims + lots).argmax(axis=2)
        rows = np.arange(count) * self._modes + chosen[:, 0]
        reached, _, log_density = self._solve(rows, targets.reshape(-1, targets.shape[-1])[rows])
        widths = np.linalg.norm(self._inverse[rows], axis=2)
        arrived = (np.abs(reached - scores[:, 0]) < widths).all(axis=1) & np.isfinite(log_density)
        log_weights = self._log_weights(scores, outputs, chosen, claims, log_density)[:, 0]
        return np.where(arrived, log_weights, np.inf)

    def _log_weights(
        self, scores: Array, outputs: list[Array], modes: Array, claims: Array, log_density: Array
    ) -> Array:
        """Each mode answers for its share of the claims on a point, so that none counts twice."""
        prior, d = self._view.prior, self._view.dimension
        theta = prior.theta(scores.reshape(-1, d))
        log_prior = np.full(len(theta), -np.inf)
        used = np.isfinite(log_density) & prior.space.allowed(theta)
        if used.any():
            log_prior[used] = prior.log_tilt(theta[used]) - log_density[used]
        claimed = np.take_along_axis(claims, modes[:, :, None], axis=2)[:, :, 0]
        return (
            self._view.log_likelihood([x[:, None] for x in self._data], outputs)
            + log_prior.reshape(modes.shape)
            - (_squares(scores) + d * np.log(2 * np.pi)) / 2
            + (claimed - logsumexp(claims, axis=2))
            - np.log(np.take_along_axis(self._shares, modes, axis=1))
        )

    def _claims(self, scores: Array, outputs: list[Array]) -> tuple[Array, Array]:
        """η (n, K, L, d) of points (n, L, d) under each mode, and the log claims (n, L, K).

        A claim is the mode's rough density, less for a point far from where a straight line leads:
        mirror images have the same η, and Newton's method finds the nearer one.
        """
        targets, claims = [], []
        for mode in range(self._modes):
            rows = slice(mode, None, self._modes)
            embedded = self._view.embedded(rows_of(self._base, rows), outputs)
            moved = scores - self._centres[rows, None]
            linear = (embedded - self._origin[rows, None]) @ self._projector[rows]
            linear += moved @ self._inverse[rows]
            bend = _squares(moved - linear @ self._inverse[rows].mT)
            bend += _squares(self._inverse[rows]).sum(axis=1, keepdims=True)
            targets.append(linear - self._shift[rows, None])
            log_share = np.log(self._shares[:, mode]) + self._log_volume[rows]
            claims.append(log_share[:, None] + self._log_t(targets[-1]) - 2 * np.log(bend))
        return np.stack(targets, axis=1), np.stack(claims, axis=2)

    def _solve(self, rows: Array, targets: Array) -> tuple[Array, list[Array], Array]:
        """Where η of the modes `rows` is `targets`: scores, outputs, and log density or NaN."""
        goals, inverse = targets + self._shift[rows], self._inverse[rows]
        scores = self._centres[rows] + _limited(_times(goals, inverse.mT), 6.0)
        outputs = [np.empty(part[rows].shape) for part in self._base]
        log_density, going = np.full(len(rows), np.nan), np.arange(len(rows))
        for _ in range(_SOLVES):
            at = rows[going]
            scores[going] = scores[going].clip(-FARTHEST, FARTHEST)
            stencil = self._view.stencil(scores[going])
            for whole, part in zip(outputs, centres(stencil), strict=True):
                whole[going] = part
            embedded, tangents = self._view.tangents(rows_of(self._base, at), stencil)
            misses = _times(embedded - self._origin[at], self._projector[at]) - goals[going]
            misses += _times(scores[going] - self._centres[at], inverse[going])
            jacobians = (tangents @ self._projector[at] + inverse[going]).mT
            log_stretch = np.linalg.slogdet(jacobians)[1]
            solved = _squares(misses) < _SOLVED**2
            log_density[going[solved]] = (self._log_t(targets[going]) + log_stretch)[solved]
            unsolved = ~solved & np.isfinite(log_stretch)
            going = going[unsolved]
            if not len(going):
                break
            steps = np.linalg.solve(jacobians[unsolved], misses[unsolved, :, None])[:, :, 0]
            scores[going] -= _limited(steps, 1.0)
        return scores, outputs, log_density

    def _log_t(self, points: Array) -> Array:
        nu, d = self._degrees, self._view.dimension
        constant = gammaln((nu + d) / 2) - gammaln(nu / 2) - d / 2 * np.log(nu * np.pi)
        return constant - (nu + d) / 2 * np.log1p(_squares(points) / nu)


def _climb(view: View, data: list[Array], starts: Array) -> Array:
    """Fisher scoring of the posterior in normal scores, with a trust radius for each row.

    A step along a curved ridge falls off it, so a step that fails gets a second one, to return.
    """
    best, trial = starts.copy(), starts.copy()
    values, radius = np.full(len(starts), -np.inf), np.ones(len(starts))
    ahead, fallen = np.zeros(starts.shape), np.zeros(len(starts), dtype=bool)
    going = np.arange(len(starts))
    for _ in range(_CLIMBS):
        at = view.expansion(rows_of(data, going), trial[going])
        value, slope = at.value - _squares(trial[going]) / 2, at.slope - trial[going]
        curvature = at.tangents @ at.tangents.mT
        curvature += np.eye(view.dimension) * (1 + 1e-13 * curvature)
        step = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        better = value > values[going]
        if view.prior.space.constraint:
            better &= view.prior.space.allowed(view.prior.theta(trial[going]))
        retreat = ~better & fallen[going]
        kept = going[better]
        best[kept], values[kept], ahead[kept] = trial[kept], value[better], step[better]
        radius[kept] = np.minimum(1.5 * radius[kept], 2)
        shortened = np.minimum(radius[going], np.sqrt(_squares(ahead[going]))) / 3
        radius[going[retreat]] = shortened[retreat]
        fallen[going] = ~better & ~retreat
        stiff = curvature + np.eye(view.dimension) * (10 / radius[going, None, None] ** 2)
        back = trial[going] + np.linalg.solve(stiff, slope[:, :, None])[:, :, 0]
        onward = best[going] + _limited(ahead[going], radius[going, None])
        trial[going] = np.where(fallen[going, None], back, onward).clip(-FARTHEST, FARTHEST)
        arrived = better & (np.vecdot(step, slope) < 2 * _NEAR_MODE)
        going = going[~arrived & (radius[going] > 1e-7)]
        if not len(going):
            break
    return best


def _limited(steps: Array, longest: Array | float) -> Array:
    return steps / np.maximum(np.sqrt(_squares(steps))[:, None] / longest, 1)


def _squares(vectors: Array) -> Array:
    return np.einsum("...i,...i->...", vectors, vectors)


def _times(vectors: Array, matrices: Array) -> Array:
    return (vectors[:, None] @ matrices)[:, 0]
