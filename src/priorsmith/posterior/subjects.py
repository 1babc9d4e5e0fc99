"""The likelihood of a population's shared parameters, with each subject's own integrated out.

Given the shared parameters, subjects are independent, so one call of the model moves all of them at
once. Each subject's integral is sampled about its own peak, which leaves the product unbiased
(Tran et al. 2014, importance sampling squared).
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from priorsmith.core.arrays import Array
from priorsmith.core.logs import log_sum_exp
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise

MOST_OWN_PARAMETERS = 12
_STEP = 1e-5  # of a population's spread
_FARTHEST = 10.0
_ITERATIONS = 12
_SETTLED = 3.0  # a squared step, in widths of the peak, that need not be checked
_LOGISTIC_WIDTH = 0.62  # at which a logistic law best covers a standard normal one
_FROM_PRIOR = 8  # one draw in so many, which bounds every weight
_NUMBERS = 300_000


@dataclass(frozen=True, eq=False)
class Peaks:
    """For n shared points and J subjects: scores (n, J, q), and roots of the curvature there."""

    scores: Array
    roots: Array  # (n, J, q, q) lower Cholesky factors
    log_masses: Array  # (n, J) by Laplace's approximation


def subjects_of(model: Model, data: Array) -> "Subjects | None":
    """None unless each row of the data has one member of every population, shared by no other
    subject, and nothing else links the subjects."""
    populations = model.space.populations
    if model.layout is None or model.space.constraint or model.space.discrete.any():
        return None
    if model.may_fail or not 0 < len(populations) <= MOST_OWN_PARAMETERS:
        return None
    used = model.layout.columns
    own = [np.where(np.isin(used, p.columns), used, -1).max(axis=1) for p in populations]
    members, subject = np.unique(np.column_stack(own), axis=0, return_inverse=True)
    if members.min() < 0 or len(np.unique(members)) < members.size:
        return None
    subjects = Subjects(model, data, members, subject.ravel())
    return subjects if subjects.add_up() else None


class Subjects:
    """`members` (J, q) are each subject's columns of θ, and `subject` (m,) is each datum's."""

    def __init__(self, model: Model, data: Array, members: Array, subject: Array) -> None:
        self.model, self.data, self.members = model, data, members
        space = model.space
        self._all_members = [c for population in space.populations for c in population.columns]
        self._shared = [i for i in range(space.dimension) if i not in self._all_members]
        self.space = space.subspace(space.names[i] for i in self._shared)
        self.offsets = np.zeros(members.shape)  # from the centre, on its scale: where climbs start
        self._parts = _alike(model.noise, data, subject)

    def add_up(self) -> bool:
        """Whether the subjects' likelihoods multiply to the whole; correlated noise may not."""
        theta = self.model.space.typical[None]
        forecasts = self.model.forecast(theta)
        whole = self.model.noise.log_likelihood(self.data, forecasts)
        return bool(np.allclose(self._log_likelihoods(forecasts).sum(axis=-1), whole, rtol=1e-10))

    def whole(self, shared: Array, scores: Array, rng: np.random.Generator | None = None) -> Array:
        """θ (n, s, d) from shared scores (n, h) and the subjects' own (n, s, J, q).

        A subject whose data are all missing is drawn by `rng`, or else stands at the centre.
        """
        base = self._base(shared, rng)[:, None]
        theta = base.repeat(scores.shape[1], axis=1)
        for k, population in enumerate(self.model.space.populations):
            theta[..., self.members[:, k]] = population.from_scores(scores[..., k], base)
        return theta

    def spreads(self, shared: Array) -> Array:
        """(n, 1, q)."""
        base = self._base(shared)
        return np.stack([p.normal(base)[1] for p in self.model.space.populations], axis=-1)

    def peaks(self, shared: Array) -> Peaks:
        parts = self._in_blocks(self._climb, self.members.shape[1] + 1, shared)
        return Peaks(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )

    def sample(
        self, shared: Array, peaks: Peaks, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """From `count` draws a subject: log integrals (n, J), and one draw (n, J, q) by weight."""
        from scipy.stats import qmc

        q = self.members.shape[1]
        sizes = count - count // _FROM_PRIOR, count // _FROM_PRIOR
        even = qmc.Sobol(q, rng=rng).random(count)[:, None]

        def block(shared: Array, scores: Array, roots: Array) -> tuple[Array, Array]:
            unit = (even + rng.random((len(shared), 1, *self.members.shape))) % 1
            white = _LOGISTIC_WIDTH * logit(unit.clip(1e-12, 1 - 1e-12))
            draws = white.copy()
            near = white[:, : sizes[0]].transpose(0, 2, 1, 3) @ np.linalg.inv(roots)
            draws[:, : sizes[0]] = scores[:, None] + near.transpose(0, 2, 1, 3)
            far = (draws[:, sizes[0] :] - scores[:, None]).transpose(0, 2, 1, 3) @ roots
            white[:, sizes[0] :] = far.transpose(0, 2, 1, 3)
            log_proposal = np.logaddexp(
                np.log(sizes[0]) + _log_logistic(white) + _log_determinant(roots)[:, None],
                np.log(sizes[1]) + _log_logistic(draws),
            )
            values = self._log_likelihoods(self._forecasts(shared, draws))
            log_weights = values - _half_square(draws) - q / 2 * np.log(2 * np.pi) - log_proposal
            chosen = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
            picked = np.take_along_axis(draws, chosen[:, None, :, None], axis=1)[:, 0]
            return log_sum_exp(log_weights, axis=1), picked

        parts = self._in_blocks(block, count, shared, peaks.scores, peaks.roots)
        log_integrals, picked = map(np.concatenate, zip(*parts, strict=True))
        return log_integrals, picked

    def _in_blocks(self, function: Callable, copies: int, *arrays: Array) -> list:
        size = max(_NUMBERS // len(self.data), 1000) // copies + 1
        starts = range(0, len(arrays[0]), size)
        return [function(*(array[i : i + size] for array in arrays)) for i in starts]

    def _base(self, shared: Array, rng: np.random.Generator | None = None) -> Array:
        shape = len(shared), self.model.space.dimension
        scores = rng.standard_normal(shape) if rng else np.zeros(shape)
        scores[:, self._shared] = shared
        return self.model.space.from_scores(scores)

    def _forecasts(self, shared: Array, scores: Array) -> Array:
        theta = self.whole(shared, scores)
        return self.model.forecast(theta.reshape(-1, theta.shape[2])).reshape(*theta.shape[:2], -1)

    def _log_likelihoods(self, forecasts: Array) -> Array:
        """(..., w) -> (..., J)."""
        values = np.empty((*forecasts.shape[:-1], len(self.members)))
        for noise, subjects, data, columns in self._parts:
            values[..., subjects] = noise.log_likelihood(data, forecasts.take(columns, axis=-1))
        return values.clip(min=-1e200)

    def _climb(self, shared: Array) -> Peaks:
        """Fisher scoring. A subject whose step fails tries a third of it."""
        trial = (self.offsets / self.spreads(shared)).clip(-3, 3)
        best, values = trial.copy(), np.full(trial.shape[:2], -np.inf)
        steps, gains = np.zeros(trial.shape), np.zeros(trial.shape[:2])
        roots = np.empty((*trial.shape, trial.shape[2]))
        rows = np.arange(len(shared))
        for _ in range(_ITERATIONS):
            found, slopes, curvatures = self._expansion(shared[rows], trial[rows])
            better = found > values[rows]
            where = rows[better.nonzero()[0]], better.nonzero()[1]
            steps[rows] /= 3
            gains[rows] /= 9
            best[where], values[where] = trial[where], found[better]
            roots[where] = np.linalg.cholesky(curvatures[better])
            newton = np.linalg.solve(curvatures[better], slopes[better][..., None])[..., 0]
            steps[where] = (best[where] + newton).clip(-_FARTHEST, _FARTHEST) - best[where]
            gains[where] = np.vecdot(steps[where], slopes[better]).clip(min=0) / 2
            trial[rows] = best[rows] + steps[rows]
            unsettled = gains[rows].max(axis=1) > _SETTLED
            if not len(rows := rows[unsettled]):
                break
        return Peaks(trial, roots, values + gains.clip(max=_SETTLED) - _log_determinant(roots))

    def _expansion(self, shared: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Each subject's log posterior density, its slope, and Fisher's curvature."""
        q = scores.shape[2]
        moves = _STEP * np.eye(q + 1, q, -1)[:, None]
        forecasts = self._forecasts(shared, scores[:, None] + moves)
        values = self._log_likelihoods(forecasts)
        slopes = (values[:, 1:] - values[:, :1]).mT / _STEP - scores
        curvatures = np.empty((*scores.shape, q))
        for noise, subjects, _, columns in self._parts:
            own = (
                forecasts.take(columns, axis=-1).swapaxes(1, 2).reshape(-1, q + 1, columns.shape[1])
            )
            placed = noise.embed_near(own[:, 0], own)
            tangents = ((placed[:, 1:] - placed[:, :1]) / _STEP).clip(-1e50, 1e50)
            curvatures[:, subjects] = (tangents @ tangents.mT).reshape(len(scores), -1, q, q)
        curvatures = curvatures * (1 + 1e-10 * np.eye(q)) + np.eye(q)
        return values[:, 0] - _half_square(scores), slopes.clip(-1e100, 1e100), curvatures


def _alike(noise: Noise, data: Array, subject: Array) -> list[tuple[Noise, Array, Array, Array]]:
    """Subjects with as many data and the same noise, which one call of it then serves.

    Each entry has that noise, the subjects (k,), their data (k, m) and their forecasts' columns.
    """
    noises, rows = {}, defaultdict(list)
    for number in range(subject.max() + 1):
        own = noise.part(kept := subject == number)
        numbers = [len(data) + noise.parameters.index(name) for name in own.parameters]
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            key = (kept.sum(), *numbers, repr(own.arguments) if own.built_in() else number)
        noises[key] = own
        rows[key].append((number, data[kept], [*np.flatnonzero(kept), *numbers]))
    stacked = {key: [*map(np.array, zip(*rows[key], strict=True))] for key in rows}
    return [(noises[key], subjects, x, columns) for key, (subjects, x, columns) in stacked.items()]


def _half_square(scores: Array) -> Array:
    return np.einsum("...q,...q->...", scores, scores) / 2


def _log_determinant(roots: Array) -> Array:
    return np.log(roots.diagonal(0, -2, -1)).sum(axis=-1)


def _log_logistic(values: Array) -> Array:
    size = np.abs(values) / _LOGISTIC_WIDTH
    terms = size + 2 * np.log1p(np.exp(-size.clip(max=50))) + np.log(_LOGISTIC_WIDTH)
    return -np.einsum("...q->...", terms)
