"""The Jacobian of a model in noise widths, and the volume that Fisher's metric gives it.

A prediction function may carry its own derivatives as an attribute, `predict.jacobian`. That takes
the same arguments and returns J (n, m, d). Where rounding would lose the determinant of J, it may
return a pair instead: B (n, m, d) and log |det T| (n,), with J = B T. None asks for differences.
It is used where the noise is Gaussian, of a known width.
"""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.differences import Stencil, first_steps, moved_along
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian

_BEND = 4e-3  # a step, over the distance in which the slope changes by as much as itself
_COSTLY_BEND = 3e-4  # for differences of second order only
_ROUNDING = 1e-12  # of a slope: a step that leaves more than this grows
_ACROSS = 0.2
_RETRIES = 8
_CHUNK = 100_000  # numbers in one batch of tangents


def fisher_tangents(model: Model, theta: Array, stride: float = 1.0) -> Array:
    """(n, d, r) derivatives of the forecast in noise widths: T Tᵀ is the Fisher information.

    Another `stride` takes other steps, and so shows what is only the error of the differences.
    """
    return np.concatenate([_tangents(model, part, stride)[0] for part in _blocks(model, theta)])


def fisher_roots(model: Model, theta: Array) -> Array:
    """R (n, min(d, r), d) with RᵀR the Fisher information, in little memory for long data."""
    parts = (_tangents(model, part, 1.0)[0] for part in _blocks(model, theta))
    return np.concatenate([np.linalg.qr(part.mT, mode="r") for part in parts])


def log_jeffreys_density(model: Model, theta: Array, stride: float = 1.0) -> Array:
    """½ log det of the Fisher information, (n, d) -> (n,): Jeffreys' density, not normalised."""
    return np.concatenate([_log_volume(model, part, stride) for part in _blocks(model, theta)])


def _blocks(model: Model, theta: Array) -> list[Array]:
    return np.array_split(theta, min(-(-theta.size * model.outputs // _CHUNK), len(theta)))


def _log_volume(model: Model, theta: Array, stride: float) -> Array:
    tangents, log_scale = _tangents(model, theta, stride, factored=True)
    if theta.shape[1] > tangents.shape[2]:
        return np.full(len(theta), -np.inf)
    # QR keeps the small directions that forming JᵀJ would round away.
    heights = np.abs(np.diagonal(np.linalg.qr(tangents.mT, mode="r"), axis1=1, axis2=2))
    if log_scale is None:
        heights[heights < 1e-14 * np.sqrt(np.vecdot(tangents, tangents))] = 0
    with np.errstate(divide="ignore"):
        return np.log(heights).sum(axis=1) + (0 if log_scale is None else log_scale)


def _tangents(
    model: Model, theta: Array, stride: float, factored: bool = False
) -> tuple[Array, Array | None]:
    """Tangents (n, d, r); and log |det T| (n,), if they may be `factored` and are."""
    hook = getattr(model.function.function, "jacobian", None)
    usable = hook and isinstance(model.noise, Gaussian) and model.noise.normal and not model.layout
    given = hook(theta.copy(), **model.function.args) if hook and usable else None
    if given is None or (isinstance(given, tuple) and not factored):
        return _Differences(model, theta).tangents(stride), None
    jacobian, log_scale = given if isinstance(given, tuple) else (given, None)
    expected = (len(theta), model.outputs, theta.shape[1])
    if np.shape(jacobian) != expected or not np.isfinite(jacobian).all():
        raise InputError(
            f"{model.function.name}.jacobian must return finite numbers of shape {expected}: "
            f"points, outputs, parameters. It returned shape {np.shape(jacobian)}"
        )
    return model.noise.embed(np.asarray(jacobian, dtype=float).mT), log_scale


class _Differences:
    """Differences with a step for each point and parameter, between rounding and curvature.

    Long steps suit a sloppy model: their error is smooth, so it lies along the wide directions,
    whereas rounding swamps the thin ones. All is held flat, with a row for each of the n d slopes.
    """

    def __init__(self, model: Model, theta: Array) -> None:
        self.model, self.theta = model, theta
        self.rows, self.axes = np.indices(theta.shape).reshape(2, -1)
        self.values = theta.ravel()
        self.lower, self.upper = model.space.lower[self.axes], model.space.upper[self.axes]
        self.forecasts = model.forecast(theta)
        nudged = self.forecasts[:, None] * np.array([[1], [1 - 1e-8]])
        self.origins, beside = model.noise.embed_near(self.forecasts, nudged).swapaxes(0, 1)
        self.rounding = 2e-8 * np.linalg.norm(beside - self.origins, axis=1)[self.rows] + 1e-300

    def tangents(self, stride: float) -> Array:
        steps, slopes = self._settled(stride * (_COSTLY_BEND if self.model.costly else _BEND))
        if not self.model.costly:  # Richardson's extrapolation, with a stencil of the same form
            shorter = self._slopes(np.arange(len(steps)), steps, 0.5)[0]
            slopes = shorter + (shorter - slopes) / 3
        return slopes.reshape(*self.theta.shape, -1)

    def _settled(self, target: float) -> tuple[Array, Array]:
        """Steps, and slopes of second order. A step changes for as long as that helps."""
        longest = (self.upper - self.lower) / 4
        shortest = np.minimum(1e-13 * np.abs(self.values) + 1e-150, longest)
        tried = first_steps(self.values, target, self.lower, self.upper).clip(shortest, longest)
        entries, steps, errors = np.arange(len(tried)), tried.copy(), np.full(len(tried), np.inf)
        slopes = np.zeros((len(tried), self.origins.shape[1]))
        for _ in range(_RETRIES):
            slope, second = self._slopes(entries, tried)
            change = np.sqrt(np.vecdot(slope, slope)) * tried + 1e-300
            with np.errstate(over="ignore"):
                noise = (self.rounding[entries] / change).clip(max=1e30)
                bend = ((second * tried**2 - 4 * self.rounding[entries]) / change).clip(1e-30, 1e30)
            # A step across a whole feature is worse than one that sees nothing.
            error = np.where(bend > _ACROSS, 1e40, (bend / target) ** 2 * _ROUNDING + noise)
            better = error < errors[entries]
            kept = entries[better]
            slopes[kept], steps[kept], errors[kept] = slope[better], tried[better], error[better]
            shrinks = (bend > 8 * target) & (
                better | ((bend > _ACROSS) & (tried <= steps[entries]))
            )
            grows = (
                (noise > _ROUNDING)
                & (bend < target / 8)
                & (better | ((noise > 1) & (tried > steps[entries])))
            )
            factor = np.where(
                shrinks, target / bend, np.minimum(target / bend, 30 * noise / _ROUNDING)
            )
            # A value that is all but zero says nothing of the parameter's scale.
            least = np.where(grows & (noise > 1), 1e-12 * longest[entries].clip(max=1), 0)
            wanted = np.maximum(tried * factor.clip(1e-3, 1e3), least)
            wanted = wanted.clip(shortest[entries], longest[entries])
            again = (shrinks | grows) & (wanted != tried)
            entries, tried = entries[again], wanted[again]
            if not len(entries):
                break
        return steps, slopes

    def _slopes(self, entries: Array, steps: Array, part: float = 1.0) -> tuple[Array, Array]:
        """Slopes (k, r) and the size (k,) of the second derivative, over `part` of `steps`."""
        rows, values = self.rows[entries], self.values[entries]
        whole = Stencil.within(steps, values, self.lower[entries], self.upper[entries])
        offsets = (values + part * np.array([whole.first, whole.second])).T - values[:, None]
        places = moved_along(self.theta[rows], self.axes[entries], offsets)
        nearby = self.model.forecast(places.reshape(-1, places.shape[2])).reshape(len(rows), 2, -1)
        changes = self.model.noise.embed_near(self.forecasts[rows], nearby)
        changes = changes - self.origins[rows, None]
        stencil = Stencil(offsets[:, :1], offsets[:, 1:])
        second = np.linalg.norm(stencil.bend(changes)[:, 0], axis=1)
        return stencil.slope(changes)[:, 0], second
