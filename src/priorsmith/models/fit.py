"""Maximum likelihood within bounds: Levenberg-Marquardt on many starts or data sets at once."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.space import Space
from priorsmith.models.model import Model

BLOCK = 1_000_000  # entries of the Jacobians that are held at a time
PROBE = 1e-3  # finite differences aim to move the predictions this many noise widths
_HUGE = 1e30  # stands for the residual of data that a prediction cannot give


class Coordinates:
    """Parameters on a common scale: the box's own, or widths of an unbounded distribution."""

    def __init__(self, space: Space) -> None:
        if space.discrete.any():
            name = space.names[int(space.discrete.argmax())]
            raise InputError(f"a fit needs continuous parameters, but '{name}' is discrete")
        self._boxed = np.isfinite(space.upper - space.lower)
        self._space = space
        self._box = space.subspace(np.array(space.names)[self._boxed].tolist())
        self._low, high = space.from_unit(np.outer([0.1, 0.9], np.ones(space.dimension)))
        self._width = high - self._low
        self.lower, self.upper = self.from_theta(np.array([space.lower, space.upper]))

    def from_theta(self, theta: Array) -> Array:
        scaled = (theta - self._low) / self._width
        scaled[:, self._boxed] = self._box.to_box(theta[:, self._boxed])
        return scaled

    def to_theta(self, scaled: Array) -> Array:
        if self._boxed.all():
            return self._box.from_box(scaled)
        theta = (self._low + scaled * self._width).clip(self._space.lower, self._space.upper)
        theta[:, self._boxed] = self._box.from_box(scaled[:, self._boxed])
        return theta


def local_fits(
    model: Model, data: Array, starts: Array, *, tolerance: float = 1e-7, iterations: int = 60
) -> tuple[Array, Array]:
    """Climb the likelihood of each row of `data` (n, m), or of one (m,), from `starts` (n, d).

    Returns the points reached and their log-likelihoods. A climb ends when a full Gauss-Newton
    step would lower χ² by less than `tolerance`.
    """
    coordinates = Coordinates(model.space)
    data = np.broadcast_to(data, (len(starts), model.outputs))
    size = max(BLOCK // (model.outputs * model.space.dimension), 1)
    theta, values = np.empty(starts.shape), np.empty(len(starts))
    for first in range(0, len(starts), size):
        rows = slice(first, first + size)
        descent = _Descent(model, coordinates, data[rows], coordinates.from_theta(starts[rows]))
        theta[rows] = coordinates.to_theta(descent.run(tolerance, iterations))
        values[rows] = model.log_likelihood(data[rows], theta[rows])
    return theta, values


class _Descent:
    """Damped steps with geodesic acceleration (Transtrum and Sethna), which follow the curved
    valleys of sloppy models. Each row has its own damping, and leaves the batch when done."""

    def __init__(self, model: Model, coordinates: Coordinates, data: Array, starts: Array) -> None:
        self.model, self.coordinates, self.data = model, coordinates, data
        self.points = starts.clip(coordinates.lower, coordinates.upper)
        self.residuals = self._residuals(np.arange(len(starts)), self.points)
        self.jacobians = np.empty((*starts.shape, data.shape[1]))  # (n, d, m)
        self.increments = np.full(starts.shape, 1e-6)
        self.scales = np.ones(starts.shape)  # the largest squared slope met, as in MINPACK
        self.damping = np.full(len(starts), 1e-3)

    def run(self, tolerance: float, iterations: int) -> Array:
        rows = moved = np.arange(len(self.points))
        for _ in range(iterations):
            if len(moved):
                self._differentiate(moved)
            rows, moved = self._step(rows, tolerance)
            if not len(rows):
                break
        return self.points

    def _residuals(self, rows: Array, points: Array) -> Array:
        """`points` (n, ..., d) -> (n, ..., m), against the data of `rows`."""
        theta = self.coordinates.to_theta(points.reshape(-1, points.shape[-1]))
        predictions = self.model.predict(theta).reshape(*points.shape[:-1], -1)
        data = self.data[rows] if points.ndim == 2 else self.data[rows, None]
        return self.model.noise.residuals(data, predictions).clip(-_HUGE, _HUGE)

    def _differentiate(self, rows: Array) -> None:
        points, increments = self.points[rows], self.increments[rows]
        increments = np.where(points + increments > self.coordinates.upper, -increments, increments)
        probes = points[:, None] + increments[:, :, None] * np.eye(points.shape[1])
        changes = self._residuals(rows, probes) - self.residuals[rows, None]
        self.jacobians[rows] = jacobians = changes / increments[:, :, None]
        squares = np.einsum("ndm,ndm->nd", jacobians, jacobians)
        self.increments[rows] = (PROBE / np.sqrt(squares + 1)).clip(1e-10, 1e-4)
        self.scales[rows] = np.maximum(self.scales[rows] / 2, squares + 1)

    def _step(self, rows: Array, tolerance: float) -> tuple[Array, Array]:
        """Try one step for each of `rows`. Returns those not done, and those of them that moved."""
        points, residuals, jacobians = self.points[rows], self.residuals[rows], self.jacobians[rows]
        curvature = jacobians @ jacobians.transpose(0, 2, 1)
        gradient = np.einsum("ndm,nm->nd", jacobians, residuals)
        low, high = self.coordinates.lower - points, self.coordinates.upper - points
        held = ((low >= 0) & (gradient > 0)) | ((high <= 0) & (gradient < 0))
        metric = self.scales[rows, :, None] * np.eye(points.shape[1])
        promise = -(gradient * _solve(curvature + 1e-14 * metric, gradient, held, 0)).sum(axis=1)

        damped = curvature + self.damping[rows, None, None] * metric
        step = _solve(damped, gradient, held, 0)
        for _ in range(2):  # what would leave the box stops at its wall, and the rest adapt
            held = held | (step < low) | (step > high)
            step = _solve(damped, gradient, held, step.clip(low, high))
        step = step.clip(low, high)
        linear = np.einsum("nd,ndm->nm", step, jacobians)
        bend = 200 * (self._residuals(rows, points + 0.1 * step) - residuals - 0.1 * linear)
        acceleration = _solve(damped, np.einsum("ndm,nm->nd", jacobians, bend), held, 0)
        gentle = (self.scales[rows] * (acceleration**2 - step**2)).sum(axis=1, keepdims=True) < 0
        trial = points + step + np.where(gentle, acceleration / 2, 0)
        trial = np.where(step == high, self.coordinates.upper, trial)  # exactly on the wall
        trial = trial.clip(self.coordinates.lower, self.coordinates.upper)

        reached = self._residuals(rows, trial)
        gain = np.einsum("nm,nm->n", residuals - reached, residuals + reached)
        better = gain > 0
        self.points[rows[better]], self.residuals[rows[better]] = trial[better], reached[better]
        self.damping[rows] = np.maximum(self.damping[rows] * np.where(better, 0.2, 4), 1e-14)
        stalled = ~better & (np.einsum("nm,nm->n", linear, linear) < tolerance**2)
        going = (promise > tolerance) & ~stalled
        return rows[going], rows[going & better]


def _solve(matrix: Array, gradient: Array, held: Array, values: Array | float) -> Array:
    """The minimum of ½ sᵀ matrix s + gradient · s for each row, with s = `values` where `held`."""
    scale = np.sqrt(matrix.diagonal(0, 1, 2))
    system = matrix / (scale[:, :, None] * scale[:, None])
    system = np.where(held[:, :, None], np.eye(held.shape[1]), system)
    right = np.where(held, values * scale, -gradient / scale)
    return np.where(held, values, np.linalg.solve(system, right[:, :, None])[:, :, 0] / scale)
