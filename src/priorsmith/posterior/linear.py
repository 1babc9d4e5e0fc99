"""Parameters that enter linearly under Gaussian noise, integrated out of the evidence.

Amplitudes and foregrounds make the thin, curved ridges that defeat a sampler. Given the other
parameters their posterior is a Gaussian cut off by their bounds, so no sampler need explore them.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from priorsmith.core.arrays import Array
from priorsmith.core.climb import climb
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.counts import Counts
from priorsmith.models.fit import BLOCK
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.posterior.climbs import log_likelihoods

_MANY_COUNTS = 100
_BETWEEN = 0.37  # of the way along a line
_CLIMBED_BENDS = 4
_WIDENING = 1.1  # keeps the stand-in's posterior wider than the true one


def gaussian_stand_in(model: Model, peaks: Array | None) -> Model | None:
    """`model` with Gaussian noise of its own width at the peak, to guide a sampler.

    None unless that is close: many outputs, each with a count or more, and one shape of fit.
    """
    if peaks is None or model.outputs < _MANY_COUNTS or not isinstance(model.noise, Counts):
        return None
    noise, predictions = model.noise, model.predict(peaks)
    if np.linalg.norm(noise.embed(predictions) - noise.embed(predictions[0]), axis=1).max() > 10:
        return None
    pair = np.outer([1 - 1e-6, 1], predictions[0])
    widths = np.diff(noise.mean(pair), axis=0)[0] / (np.diff(noise.embed(pair), axis=0)[0] + 1e-300)
    if widths.min() < 1:
        return None
    gaussian = Gaussian(_WIDENING * widths)
    return model.derived(lambda p: noise.mean(model.computed(p)), model.space, gaussian, None)


def linear_parameters(model: Model, space: Space, peaks: Array | None) -> list[int]:
    """Columns with flat or normal priors in `space`, in which predictions are jointly affine.

    The test is along random lines, half of them from the likelihood's `peaks`: a bend that only a
    small part of the space shows matters most there.
    """
    eligible = np.isin(space.families, ("uniform", "norm")) & ~space.coupled & ~space.periodic
    if model.may_fail or not (model.noise.normal and eligible.any()):
        return []
    first, second = space.sample(128, generator(0, "linear")).reshape(2, 64, -1)
    if peaks is not None:
        first[:32] = np.resize(peaks, first[:32].shape)
    start = model.noise.embed(model.predict(first))
    found: list[int] = []
    for column in np.flatnonzero(eligible).tolist():
        bends, moved = _bends(model, first, second, [*found, column], start)
        if moved and not bends.any():
            found.append(column)
    return found


def hidden_bends(model: Model, peaks: Array, count: int) -> Array:
    """(k, d) points on any narrow feature of a model that seems linear in some parameters.

    `count` predictions look for the faintest sign of one, and a climb follows it to its top.
    """
    space, d = model.space, model.space.dimension
    if not (columns := linear_parameters(model, space, peaks)):
        return np.empty((0, d))
    rng = generator(0, "bends")
    count *= 4 if len(columns) == d else 1  # then nothing else would ever look

    def log_bends(scores: Array) -> Array:
        first, second = (space.from_scores(half) for half in np.hsplit(scores, 2))
        with np.errstate(divide="ignore"):
            return np.log(_bends(model, first, second, columns)[0])

    lines = rng.standard_normal((count // 3, 2 * d))
    blocks = np.array_split(lines, 1 + 30 * len(lines) * model.outputs // BLOCK)
    sizes = np.concatenate([log_bends(block) for block in blocks if len(block)])
    bent = lines[np.argsort(-sizes)[: min(np.isfinite(sizes).sum(), _CLIMBED_BENDS)]]
    if not len(bent):
        return np.empty((0, d))
    tops = climb(log_bends, bent, iterations=10, step=0.01).points
    first, second = (space.from_scores(half) for half in np.hsplit(tops, 2))
    return np.vstack([first, *_along(first, second, columns)])


def _along(first: Array, second: Array, columns: list[int]) -> tuple[Array, Array]:
    """Points between and at the end of lines that take `columns` from `first` to `second`."""
    end = np.where(np.isin(np.arange(first.shape[1]), columns), second, first)
    return first + _BETWEEN * (end - first), end


def _bends(
    model: Model, first: Array, second: Array, columns: list[int], start: Array | None = None
) -> tuple[Array, bool]:
    """(n,) noise widths by which predictions leave each line, and whether any moved along it."""
    start = model.noise.embed(model.predict(first)) if start is None else start
    between, end = (model.noise.embed(model.predict(p)) for p in _along(first, second, columns))
    bends = np.abs(start + _BETWEEN * (end - start) - between).max(axis=1)
    rounding = 1e-9 + 1e-13 * max(np.abs(start).max(), np.abs(end).max())
    return np.where(bends > rounding, bends, 0), bool((end != start).any())


class Whole:
    """The likelihood of `data` as a function of all the normal scores of `space`."""

    def __init__(self, model: Fittable, space: Space, data: Array) -> None:
        self.model, self.space, self.data = model, space, data
        self.columns: list[int] = []
        self.others = list(range(space.dimension))

    def envelope(self, scores: Array) -> Array:
        return log_likelihoods(self.model, self.data, self.typical(scores))

    def complete(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        return self.typical(scores), np.zeros(len(scores))

    def typical(self, scores: Array) -> Array:
        return self.space.from_scores(scores)


class LinearPart:
    """The likelihood of `data` as a function of the other parameters' normal scores.

    A flat prior is stood for by a normal as wide as its range, and `complete` corrects for that.
    """

    def __init__(self, model: Model, space: Space, data: Array, columns: list[int]) -> None:
        self.model, self.space, self.data, self.columns = model, space, data, columns
        self.others = [i for i in range(space.dimension) if i not in columns]
        linear = space.subspace(space.names[i] for i in columns)
        self._flat = np.isfinite(linear.upper)
        self._centre, one_sigma = linear.from_unit(
            np.outer([0.5, 0.8413447460685429], np.ones(len(columns)))
        )
        self._scale = np.where(self._flat, linear.upper - linear.lower, one_sigma - self._centre)
        self._bound = np.where(self._flat, 0.5, np.inf)  # of (value - centre) / scale

    def envelope(self, scores: Array) -> Array:
        """(n,) log ∫ L dπ over the linear parameters, with only the tightest bound enforced."""
        log_mass, factor, mean = self._posterior(scores)
        return log_mass + self._log_inside(factor, mean).min(axis=1)

    def complete(self, scores: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Whole points θ (n, d), and log weights whose mean takes `envelope` to the true integral.

        The linear parameters are drawn in turn within their bounds, the tightest first (Genz).
        """
        theta = self._theta(scores)
        _, factor, mean = self._posterior(scores)
        order = np.argsort(-self._log_inside(factor, mean), axis=1)
        factor = _triangle(np.take_along_axis(factor, order[:, None], axis=2))
        mean, bound = np.take_along_axis(mean, order, axis=1), self._bound[order]
        offsets, log_inside = np.zeros(mean.shape), np.zeros(mean.shape)
        for i in reversed(range(len(self.columns))):
            precision = np.abs(factor[:, i, i])
            shift = -np.einsum("nk,nk->n", factor[:, i], offsets) / factor[:, i, i]
            low, high = ((side * bound[:, i] - mean[:, i] - shift) * precision for side in (-1, 1))
            normal, log_inside[:, i] = _truncated_normal(low, high, rng.random(len(scores)))
            offsets[:, i] = shift + normal / precision
        values = np.empty(mean.shape)
        np.put_along_axis(values, order, (mean + offsets).clip(-bound, bound), axis=1)
        theta[:, self.columns] = self._centre + self._scale * values
        log_weights = log_inside[:, :-1].sum(axis=1) + (values[:, self._flat] ** 2).sum(axis=1) / 2
        return theta.clip(self.space.lower, self.space.upper), log_weights

    def typical(self, scores: Array) -> Array:
        """Whole points θ, with the linear parameters near their best but off their bounds."""
        theta = self._theta(scores)
        _, factor, mean = self._posterior(scores)
        inside = self._bound - (_spread(factor) / 2).clip(max=0.25)
        theta[:, self.columns] += self._scale * mean.clip(-inside, inside)
        return theta

    def _theta(self, scores: Array) -> Array:
        whole = np.zeros((len(scores), self.space.dimension))
        whole[:, self.others] = scores
        return self.space.from_scores(whole)

    def _blocks(self, scores: Array, function: Callable[[Array], Array]) -> Array:
        """`function` of θ, in blocks that stay in the cache."""
        size = max(BLOCK // 5 // (self.model.outputs * (len(self.columns) + 1)), 1)
        theta = self._theta(scores)
        return np.concatenate([function(theta[i : i + size]) for i in range(0, len(scores), size)])

    def _posterior(self, scores: Array) -> tuple[Array, Array, Array]:
        """The unbounded Gaussian's log mass (n,), root precision (n, k, k) and mean (n, k)."""
        triangle = self._blocks(scores, self._least_squares)
        factor, count = triangle[:, :-1, :-1], len(self.columns)
        mean = np.linalg.solve(factor, triangle[:, :-1, -1:])[:, :, 0]
        log_mass = float(self.model.noise.log_likelihood(self.data, self.data))
        log_mass += self._flat.sum() / 2 * np.log(2 * np.pi)
        log_volume = np.log(np.abs(triangle.diagonal(0, 1, 2)[:, :count])).sum(axis=1)
        return log_mass - triangle[:, -1, -1] ** 2 / 2 - log_volume, factor, mean

    def _least_squares(self, theta: Array) -> Array:
        """R of [basis, residual; I, 0]. Normal equations would lose a faint signal to rounding."""
        count, outputs = len(self.columns), self.model.outputs
        probes = np.repeat(theta[:, None], count + 1, axis=1)
        probes[:, range(count), self.columns] += self._scale / 4
        predictions = self.model.predict(probes.reshape(-1, theta.shape[1]))
        embedded = self.model.noise.embed(predictions).reshape(len(theta), count + 1, outputs)
        system = np.empty((len(theta), count + 1, outputs + count))
        system[:, :-1, :outputs] = 4 * (embedded[:, :-1] - embedded[:, -1:])
        system[:, -1, :outputs] = self.model.noise.embed(self.data) - embedded[:, -1]
        system[:, :, outputs:] = np.eye(count + 1, count)
        return _triangle(system.mT)

    def _log_inside(self, factor: Array, mean: Array) -> Array:
        """(n, k) the log chance that each parameter alone lies within its bounds."""
        spread = _spread(factor)
        return _log_between(
            (-self._bound - np.abs(mean)) / spread, (self._bound - np.abs(mean)) / spread
        )


def _triangle(matrices: Array) -> Array:
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def _spread(factor: Array) -> Array:
    return np.linalg.norm(np.linalg.inv(factor), axis=2)


def _log_between(low: Array, high: Array) -> Array:
    """log (Φ(high) - Φ(low)), accurate where low ≤ -|high|."""
    top = log_ndtr(high)
    return top + np.log(-np.expm1(np.minimum(log_ndtr(low) - top, -1e-300)))


def _truncated_normal(low: Array, high: Array, uniform: Array) -> tuple[Array, Array]:
    """Draws between the limits, and the log of the mass there; both hold far into a tail."""
    mirrored = low > -high
    low, high = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
    log_mass = _log_between(low, high)
    draws = ndtri_exp(np.logaddexp(log_ndtr(low), log_mass + np.log1p(-uniform)).clip(max=-1e-16))
    return np.where(mirrored, -1, 1) * draws.clip(low, high), log_mass
