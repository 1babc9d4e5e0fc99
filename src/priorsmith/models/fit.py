"""Maximum likelihood within bounds: Levenberg-Marquardt on many starts or data sets at once."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.newton import bounded_step, newton_step
from priorsmith.core.space import Space
from priorsmith.models.differences import forward_slopes
from priorsmith.models.model import Model

BLOCK = 1_000_000  # entries of the Jacobians that are held at a time
_HUGE = 1e30  # stands for the residual of data that a prediction cannot give
_TETHER = 6.0  # normal scores beyond which a tethered climb does not go


def require_continuous(space: Space) -> None:
    if space.discrete.any():
        name = space.names[int(space.discrete.argmax())]
        raise InputError(f"a fit needs continuous parameters, but '{name}' is discrete")


def local_fits(
    model: Model,
    data: Array,
    starts: Array,
    *,
    tolerance: float = 1e-7,
    iterations: int = 60,
    tethered: bool = False,
    held: Array | None = None,
) -> tuple[Array, Array]:
    """Climb the likelihood of each row of `data` (n, m), or of one (m,), from `starts` (n, d).

    Returns the points reached and their log-likelihoods. A climb ends when a full Gauss-Newton
    step would lower χ² by less than `tolerance`. Entries that are `held` (n, d) do not move.
    If `tethered`, the squared normal scores of unbounded parameters are added to χ².
    """
    require_continuous(model.space)
    axes = _Axes(model, tethered)
    kind = _LeastSquares if model.noise.least_squares else _Scoring
    data = np.broadcast_to(data, (len(starts), model.outputs))
    held = np.zeros(starts.shape, dtype=bool) if held is None else held
    size = max(BLOCK // (model.outputs * model.space.dimension), 1)
    theta, values = np.empty(starts.shape), np.empty(len(starts))
    for first in range(0, len(starts), size):
        rows = slice(first, first + size)
        descent = _Descent(kind(model, axes, data[rows]), axes.from_theta(starts[rows]), held[rows])
        theta[rows] = np.where(held[rows], starts[rows], descent.run(tolerance, iterations))
        values[rows] = model.log_likelihood(data[rows], theta[rows])
    return theta, values


class Quadratic:
    """-2 log L about `point` (d,) as 2 g·s + sᵀ H s, for steps s in a climb's own coordinates.

    `room` (2, d) has the steps to the bounds. H is kept positive definite.
    """

    def __init__(self, model: Model, data: Array, point: Array) -> None:
        self._axes = axes = _Axes(model, False)
        self._centre = axes.from_theta(point[None])
        kind = _LeastSquares if model.noise.least_squares else _Scoring
        descent = _Descent(kind(model, axes, data[None]), self._centre, np.zeros(0))
        (jacobian,), (self.gradient,), _ = descent.differentiate(np.arange(1), None)
        self.curvature = jacobian @ jacobian.T
        np.fill_diagonal(self.curvature, descent.scales[0] * (1 + 1e-10) + 1e-200)
        self.room = np.array([axes.lower, axes.upper]) - self._centre

    def offsets(self, theta: Array) -> Array:
        """(n, d) the steps that lead to `theta`."""
        return self._axes.from_theta(theta) - self._centre


class _Axes:
    """What a climb steps in: θ itself, which keeps its digits however wide the bounds are.

    But log θ for a log-uniform range, and the square of a number of the noise: Fisher scoring
    finds a variance in one step.
    """

    def __init__(self, model: Model, tethered: bool) -> None:
        self.space = space = model.space
        self.tethered = ~np.isfinite(space.upper - space.lower) & tethered
        self._limits = np.array([space.lower, space.upper])
        if self.tethered.any():
            far = space.from_scores(np.outer([-_TETHER, _TETHER], np.ones(space.dimension)))
            self._limits = np.where(self.tethered & ~space.coupled, far, self._limits)
        self.of_noise = np.isin(space.names, model.noise.parameters)
        self._squared = self.of_noise & (space.lower >= 0) & ~self.tethered
        self.logarithmic = space.log_scaled | (self.tethered & (self._limits[0] > 0))
        self.logarithmic &= ~self._squared
        self._plain = not (self._squared | self.logarithmic | space.periodic).any()
        ends = self.from_theta(self._limits)
        self.lower, self.upper = np.where(space.periodic, [[-np.inf], [np.inf]], ends)
        self.widths = ends[1] - ends[0]

    def from_theta(self, theta: Array) -> Array:
        theta = theta.clip(*self._limits)
        np.log(theta, out=theta, where=self.logarithmic)
        return np.square(theta, out=theta, where=self._squared)

    def to_theta(self, points: Array) -> Array:
        theta = points.clip(self.lower, self.upper)
        if not self._plain:
            np.exp(theta, out=theta, where=self.logarithmic)
            np.sqrt(theta, out=theta, where=self._squared)
            theta = self.space.wrapped(theta) if self.space.periodic.any() else theta
            theta = np.where(points >= self.upper, self._limits[1], theta.clip(*self._limits))
            theta = np.where(points <= self.lower, self._limits[0], theta)
        return self.space.constraint.onto_edge(theta) if self.space.constraint else theta


class _LeastSquares:
    """χ² as a sum of squared residuals. Methods take `rows` (n,) of the data."""

    def __init__(self, model: Model, axes: _Axes, data: Array) -> None:
        self.model, self.axes, self.data = model, axes, data

    def _look(self, points: Array) -> tuple[Array, Array, Array]:
        """(..., d) -> the forecasts, the tethered parameters' scores, and (..., 1) what failed."""
        theta = self.axes.to_theta(points.reshape(-1, points.shape[-1]))
        tethered, shape = self.axes.tethered, points.shape[:-1]
        scores = self.model.space.to_scores(theta)[:, tethered] if tethered.any() else theta[:, :0]
        forecasts, worked = self.model.attempt(theta)
        scores = scores.reshape(*shape, scores.shape[1])
        return forecasts.reshape(*shape, -1), scores, ~worked.reshape(*shape, 1)

    def _residuals(self, data: Array, points: Array) -> tuple[Array, Array]:
        forecasts, scores, failed = self._look(points)
        residuals = self.model.noise.residuals(data, forecasts).clip(-_HUGE, _HUGE)
        return np.concatenate([residuals, scores], axis=-1) if scores.size else residuals, failed

    def state(self, rows: Array, points: Array) -> Array:
        """(n, d) -> (n, r): what a climb must remember of a point."""
        residuals, failed = self._residuals(self.data[rows], points)
        return np.where(failed, _HUGE, residuals) if failed.any() else residuals

    def gain(self, before: Array, after: Array) -> Array:
        return np.vecdot(before - after, before + after)

    def changes(self, rows: Array, states: Array, nearby: Array) -> Array:
        """(n, s, c) from `states` to the points `nearby` (n, s, d), in noise widths."""
        residuals, failed = self._residuals(self.data[rows, None], nearby)
        residuals -= states[:, None]
        return np.where(failed, 0, residuals) if failed.any() else residuals

    def split(self, states: Array, slopes: Array) -> tuple[Array, Array]:
        """The Jacobian (n, d, r) and half the gradient of χ², from the slopes of `changes`."""
        return slopes, np.vecdot(slopes, states[:, None])


class _Scoring(_LeastSquares):
    """-2 log L itself, with Fisher's metric for its curvature.

    A state is the forecast, the scores, the size of the residuals and -2 log L.
    """

    def state(self, rows: Array, points: Array) -> Array:
        forecasts, scores, failed = self._look(points)
        residuals = self.model.noise.residuals(self.data[rows], forecasts).clip(-_HUGE, _HUGE)
        cost = np.where(failed[:, 0], _HUGE**2, self._cost(self.data[rows], forecasts, scores))
        return np.column_stack([forecasts, scores, 1 + np.vecdot(residuals, residuals), cost])

    def _cost(self, data: Array, forecasts: Array, scores: Array) -> Array:
        cost = np.vecdot(scores, scores) - 2 * self.model.noise.log_likelihood(data, forecasts)
        return np.minimum(cost, _HUGE**2)

    def gain(self, before: Array, after: Array) -> Array:
        return before[:, -1] - after[:, -1]

    def changes(self, rows: Array, states: Array, nearby: Array) -> Array:
        forecasts, scores, failed = self._look(nearby)
        base, base_scores = np.hsplit(states[:, :-2], [forecasts.shape[2]])
        embedded = self.model.noise.embed_near(base, np.hstack([base[:, None], forecasts]))
        moved = (embedded[:, 1:] - embedded[:, :1]).clip(-_HUGE, _HUGE)
        scores = scores - base_scores[:, None]
        rise = self._cost(self.data[rows, None], forecasts, scores + base_scores[:, None])
        # Without the curvature's part, a forward difference is nearly as good as a central one.
        rise -= states[:, -1:] + np.vecdot(moved, moved).clip(max=1e-4)
        rise = (rise / states[:, -2:-1]).clip(-_HUGE, _HUGE)
        return np.concatenate([moved, scores, rise[:, :, None]], axis=2) * ~failed

    def split(self, states: Array, slopes: Array) -> tuple[Array, Array]:
        return slopes[:, :, :-1], slopes[:, :, -1] * states[:, -2:-1] / 2


class _Descent:
    """Damped steps with geodesic acceleration (Transtrum and Sethna), which follow the curved
    valleys of sloppy models. Each row has its own damping, and leaves the batch when done."""

    def __init__(self, objective: _LeastSquares, starts: Array, held: Array) -> None:
        self.objective, self.axes, self.points, self.held = objective, objective.axes, starts, held
        self.states = objective.state(np.arange(len(starts)), starts)
        self.sizes = np.zeros(starts.shape)  # the largest values met
        self.scales = np.zeros(starts.shape)  # the largest squared slopes met, as in MINPACK
        self.damping = np.full(len(starts), 1e-3)

    def run(self, tolerance: float, iterations: int) -> Array:
        rows = np.arange(len(self.points))
        self.jacobians, self.gradients, self.steps = self.differentiate(rows, None)
        for left in reversed(range(iterations)):
            rows, moved = self._step(rows, tolerance)
            if not (len(rows) and left):
                break
            if len(moved):
                found = self.differentiate(moved, self.steps[moved])
                self.jacobians[moved], self.gradients[moved], self.steps[moved] = found
        return self.axes.to_theta(self.points)

    def differentiate(self, rows: Array, steps: Array | None) -> tuple[Array, Array, Array]:
        axes, points, states = self.axes, self.points[rows], self.states[rows]

        def changes(among: Array, nearby: Array) -> Array:
            return self.objective.changes(rows[among], states[among], nearby)

        zero = np.zeros((len(rows), 1))
        slopes, steps = forward_slopes(changes, points, zero, axes.lower, axes.upper, steps)
        jacobians, gradients = self.objective.split(states, slopes)
        # A parameter with no effect is damped as if one noise width lay at a few times its size.
        self.sizes[rows] = sizes = np.maximum(self.sizes[rows], np.abs(points))
        reach = np.where(axes.logarithmic, 10, np.where(sizes > 1e-100, 30 * sizes, 1e30))
        squares = np.vecdot(jacobians, jacobians) + np.minimum(reach, axes.widths) ** -2.0
        self.scales[rows] = np.maximum(self.scales[rows] / 2, squares)
        return jacobians, gradients, steps

    def _step(self, rows: Array, tolerance: float) -> tuple[Array, Array]:
        """Try one step for each of `rows`. Returns those not done, and those of them that moved."""
        axes, points, states = self.axes, self.points[rows], self.states[rows]
        jacobians, gradient, scales = self.jacobians[rows], self.gradients[rows], self.scales[rows]
        curvature = jacobians @ jacobians.mT
        low, high = axes.lower - points, axes.upper - points
        held = self.held[rows] | ((low >= 0) & (gradient > 0)) | ((high <= 0) & (gradient < 0))
        metric = scales[:, :, None] * np.eye(points.shape[1])
        promise = -np.vecdot(gradient, newton_step(curvature + 1e-14 * metric, gradient, held))
        if not (promise > tolerance).any() and (self.objective.model.costly or tolerance > 1e-4):
            return rows[:0], rows[:0]

        damped = curvature + self.damping[rows, None, None] * metric
        step, held = bounded_step(damped, gradient, held, low, high)
        linear = (step[:, None] @ jacobians)[:, 0]
        along = np.where(axes.of_noise, 0, step)
        tenth = self.objective.changes(rows, states, (points + 0.1 * along)[:, None])
        bend = 200 * (tenth[:, 0, : linear.shape[1]] - 0.1 * (along[:, None] @ jacobians)[:, 0])
        pull = np.vecdot(jacobians, bend[:, None])
        acceleration = newton_step(damped, pull, held | axes.of_noise)
        gentle = np.vecdot(scales, acceleration**2 - along**2)[:, None] < 0
        trial = points + step + np.where(gentle, acceleration / 2, 0)
        trial = np.where(step == high, axes.upper, np.where(step == low, axes.lower, trial))
        trial = trial.clip(axes.lower, axes.upper)

        reached = self.objective.state(rows, trial)
        better = self.objective.gain(states, reached) > 0
        self.points[rows[better]], self.states[rows[better]] = trial[better], reached[better]
        self.damping[rows] = np.maximum(self.damping[rows] * np.where(better, 0.2, 4), 1e-14)
        stalled = ~better & (np.vecdot(linear, linear) < tolerance**2)
        going = (promise > tolerance) & ~stalled
        return rows[going], rows[going & better]
