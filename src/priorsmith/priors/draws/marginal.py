"""p(x) under the prior of the nearest points to z, with no sum over atoms.

Z p(x) = ∫ exp(-distance(z)² / 2 width²) p(x | θ(z)) dz, and only z near the best fit of x count.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import systematic_rows
from priorsmith.models.fit import local_fits
from priorsmith.priors.draws.annealing import DrawEffort, Particles
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import Places

_SCALES = np.array([1.0, 1.8, 5.0, 20.0])  # of the proposal's parts
_NORMAL_SHARES, _OTHER_SHARES = np.array([0.9, 0.1, 1e-9, 1e-9]), np.array([0.64, 0.2, 0.11, 0.05])
_POSTERIOR = 1.1  # the proposal's width along the surface, over the posterior's
_HELD = 300_000  # slopes in memory at a time
_FEWEST_DRAWS, _MOST_DRAWS = 12, 64
_MISSED = 12.0  # nats by which an estimate of p(x) falls short of the usual, if it met nothing
_MOST_BLOCKS = 64
_BRACKET = 0.15  # nats between the estimates with and without the true z


@dataclass(frozen=True, eq=False)
class Measured:
    """The prior's information, and NML's log Z for the model's own noise."""

    information: Estimate
    log_nml_normalizer: Estimate


@dataclass(frozen=True, eq=False)
class DrawnPrior:
    """The law of θ(z): the nearest point, moved onto any face beside it if `snaps`."""

    projector: Projector
    width: float
    log_mass: Estimate
    snaps: bool
    rng: np.random.Generator

    def finished(self, places: Places, targets: Array) -> Places:
        return self.projector.onto_faces(places, targets, self.width) if self.snaps else places

    def best_fits(self, data: Array, starts: Places) -> tuple[Places, Array]:
        """Of data (n, m), and the log-likelihoods there."""
        surface = self.projector.surface
        model = surface.model
        if model.noise.normal and surface.exact:
            places = self.projector.nearest(starts, surface.position(data), 1.0)[0]
            return places, model.noise.log_likelihood(data, places.forecasts)
        points, values = local_fits(
            model, data, model.space.from_box(starts.unit), tolerance=0.01, iterations=20
        )
        return surface.at(model.space.to_box(points), self.width, starts.steps), values

    def importance(self, data: Array, centres: Places, draws: int) -> tuple[Array, Array]:
        """Points (n, draws, d) of the unit box, and log weights whose mean is each p(x)."""
        size = max(_HELD // (draws * centres.slopes[0].size), 1)
        chunks = np.array_split(np.arange(len(data)), -(-len(data) // size))
        parts = [self._importance(data[rows], centres[rows], draws) for rows in chunks]
        unit, log_weights = map(np.concatenate, zip(*parts, strict=True))
        return unit, log_weights

    def measured(self, cloud: Particles, effort: DrawEffort) -> Measured:
        """From simulated data sets. A first few show how many draws each one needs."""
        surface, draws, size = (
            self.projector.surface,
            _FEWEST_DRAWS,
            max(len(cloud.squares) // 40, 32),
        )
        columns, first_call = np.empty((4, 0)), surface.calls
        rows = self.rng.permutation(systematic_rows(cloud.weights, _MOST_BLOCKS * size, self.rng))
        for number, block in enumerate(np.split(rows, _MOST_BLOCKS)):
            columns = np.hstack([columns, self._terms(cloud, block, draws)])
            terms, widths, controls, regrets = columns
            if not number and widths.mean() > 1.5 * _BRACKET:
                draws = min(round(draws * widths.mean() / _BRACKET), _MOST_DRAWS)
                columns = columns[:, :0]
                continue
            slope = np.cov(terms, controls)[0, 1] / (controls.var() + 1e-12)
            terms = terms - controls * np.clip(slope, 0, 1)
            noise, doubt = terms.std() / math.sqrt(len(terms)), widths.mean() / 5
            allowed = effort.calls * (0.6 if noise < 3 * effort.error else 2.5)
            if number and (noise < effort.error or surface.calls - first_call > allowed):
                break
        error = math.hypot(self.log_mass.error, noise, doubt)
        shares = softmax(regrets)
        nml_error = math.hypot(self.log_mass.error, np.linalg.norm(shares - 1 / len(shares)))
        return Measured(
            Estimate(float(terms.mean()), error, "annealed"),
            Estimate(float(logsumexp(regrets)) - math.log(len(shares)), nml_error, "annealed"),
        )

    def _terms(self, cloud: Particles, rows: Array, draws: int) -> Array:
        """(4, n): log p(x | θ) / p(x), its bracket, a control of mean 0, log max p(x | θ) / p(x).

        An estimate of log p(x) is too low on average, and too high with the true z among its
        draws, by as much to first order. With that z, its reciprocal is unbiased.
        """
        noise, targets, nearest = (
            self.projector.surface.noise,
            cloud.targets[rows],
            cloud.places[rows],
        )
        truths = self.finished(nearest, targets)
        data = noise.sample(truths.forecasts, self.rng)
        own = noise.log_likelihood(data, truths.forecasts)
        centres, best = self.best_fits(data, truths)
        log_weights = self.importance(data, centres, draws)[1]
        log_own = own + self.log_density(nearest, cloud.squares[rows])
        log_own -= Proposal(self, centres).log_density(targets[:, None])[:, 0]
        total = logsumexp(log_weights, axis=1)
        low, high = total - math.log(draws), np.logaddexp(total, log_own) - math.log(draws + 1)
        # Either end can be far out: the lower if all draws missed, else the upper.
        missed = (
            low < np.minimum(own, best - centres.unit.shape[1] / 2) - self.log_mass.value - _MISSED
        )
        widths = np.minimum(high - low, 2 * math.log(draws))
        high = np.where(missed, high, low + widths)
        controls = self._controls(data, truths, nearest)
        return np.array([own - high + widths / 2, widths, controls, np.maximum(best, own) - high])

    def _controls(self, data: Array, truths: Places, nearest: Places) -> Array:
        """Most of a term's scatter is the noise along the surface, whose mean fresh data give."""
        surface, slopes = self.projector.surface, nearest.slopes
        solved = np.linalg.solve(_ridged(slopes @ slopes.mT, 4.0), slopes)

        def along(some: Array) -> Array:
            steps = surface.turned(surface.noise.residuals(some, truths.forecasts))
            if steps is None:
                return np.zeros(len(some))
            return (
                np.vecdot(np.vecdot(slopes, steps[:, None]), np.vecdot(solved, steps[:, None])) / 2
            )

        fresh = [along(surface.noise.sample(truths.forecasts, self.rng)) for _ in range(32)]
        return np.mean(fresh, axis=0) - along(data)

    def _importance(self, data: Array, centres: Places, draws: int) -> tuple[Array, Array]:
        proposal, owners = Proposal(self, centres), np.repeat(np.arange(len(data)), draws)
        drawn = proposal.draw(draws, self.rng)
        targets = drawn.reshape(len(owners), -1)
        places, squares = self.projector.nearest(centres[owners], targets, self.width)
        log_weights, places = self.log_density(places, squares), self.finished(places, targets)
        log_weights += self.projector.surface.noise.log_likelihood(data[owners], places.forecasts)
        log_weights = log_weights.reshape(-1, draws) - proposal.log_density(drawn)
        return places.unit.reshape(len(data), draws, -1), log_weights.clip(min=-1e30)

    def log_density(self, places: Places, squares: Array) -> Array:
        """Of z, relative to the peak of a normal of this width."""
        log_tilt = self.projector.surface.log_tilt(places, self.width)
        return log_tilt - squares / 2 - self.log_mass.value


class Proposal:
    """Normals about each centre: as wide as the posterior along the surface, and as the prior's z
    across it and near its faces. Densities are relative to the peak of the prior's own normal."""

    def __init__(self, prior: DrawnPrior, centres: Places) -> None:
        self._centres, self._width = centres.position, prior.width
        self._shares = _NORMAL_SHARES if prior.projector.surface.noise.normal else _OTHER_SHARES
        basis, triangle = np.linalg.qr(centres.slopes.mT)
        metric, gaps = triangle.mT @ triangle, np.minimum(centres.unit, 1 - centres.unit)

        def seen(matrix: Array, ridge: Array | float) -> Array:
            return triangle @ np.linalg.solve(_ridged(matrix, ridge), triangle.mT)

        inside = seen(metric, (2 / gaps.clip(min=1e-14))[:, None] ** 2)
        variance = _POSTERIOR**2 * inside + prior.width**2 * (np.eye(basis.shape[2]) - inside)
        if centres.fisher.size:
            variance += _POSTERIOR**2 * (seen(centres.fisher, 12.0) - seen(metric, 12.0))
        values, vectors = np.linalg.eigh(variance)
        self._axes, self._widths = basis @ vectors, np.sqrt(values.clip(min=0.5))

    def draw(self, draws: int, rng: np.random.Generator) -> Array:
        count, axes = self._centres.shape
        normals = rng.standard_normal((count, draws, axes))
        lots = (np.arange(draws) + rng.random((count, 1))) / draws
        scales = _SCALES[np.searchsorted(np.cumsum(self._shares)[:-1], lots)]
        along = normals @ self._axes * (scales[:, :, None] * self._widths[:, None] - self._width)
        return self._centres[:, None] + self._width * normals + along @ self._axes.mT

    def log_density(self, targets: Array) -> Array:
        offsets = targets - self._centres[:, None]
        along = offsets @ self._axes
        across = (np.vecdot(offsets, offsets) - np.vecdot(along, along)) / self._width**2
        squares = ((along / self._widths[:, None]) ** 2).sum(axis=2, keepdims=True)
        parts = np.log(self._shares) - along.shape[2] * np.log(_SCALES) - squares / _SCALES**2 / 2
        log_volumes = np.log(self._widths / self._width).sum(axis=1, keepdims=True)
        return logsumexp(parts, axis=2) - across / 2 - log_volumes


def _ridged(matrices: Array, ridge: Array | float) -> Array:
    return matrices + np.eye(matrices.shape[1]) * (1e-13 * matrices + ridge)
