"""Quadratic models of f_KL around points of the unit box, and the steps that they suggest."""

from dataclasses import dataclass, fields

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.newton import bounded_step
from priorsmith.information.evaluator import DataMarginal
from priorsmith.models.differences import Stencil
from priorsmith.models.model import Model
from priorsmith.priors.box import changes, forecast_box, snapped, speeds

_MOST_COUPLED = 10
_STEP, _WIDEST = 2e-3, 2e-4  # of a finite difference: in noise widths, and at most of the box
_PEAK_CURVATURE = 0.3  # of f_KL per squared noise width, assumed where only slopes are known
_CHUNK = 4_000_000  # numbers in one batch of stencils


@dataclass(frozen=True, eq=False)
class Expansion:
    """f_KL(u + δ) ≈ value + gradient·δ + δ·hessian·δ / 2, over the `free` coordinates.

    `stiffness` is the Hessian with absolute eigenvalues, and `metric` measures δ in noise widths.
    """

    unit: Array  # (n, d)
    predictions: Array  # (n, m)
    jacobian: Array  # (n, d, m)
    value: Array  # (n,)
    gradient: Array  # (n, d)
    free: Array  # (n, d)
    hessian: Array  # (n, d, d)
    convexity: Array  # (n,), the Hessian's highest eigenvalue
    stiffness: Array  # (n, d, d)
    metric: Array  # (n, d, d)

    def __getitem__(self, rows: Array) -> "Expansion":
        return Expansion(*(getattr(self, field.name)[rows] for field in fields(self)))

    def highest_first(self) -> "Expansion":
        return self[np.argsort(-self.value, kind="stable")]

    def length(self, step: Array) -> Array:
        return np.sqrt(np.einsum("ni,nij,nj->n", step, self.metric, step))

    def summit(self) -> Array:
        """About how high f_KL rises just beside each point."""
        return self.value + self.ascent(0.3)[1].clip(min=0)

    def ascent(self, radius: Array | float, caution: float = 1e-12) -> tuple[Array, Array]:
        """A damped Newton step within the box and about `radius`: its end, and its gain."""
        steepest = np.linalg.solve(self.metric, self.gradient[:, :, None])[:, :, 0]
        damping = self.length(steepest) / radius + caution
        matrix = self.stiffness + damping[:, None, None] * self.metric
        step = bounded_step(matrix, -self.gradient, ~self.free, -self.unit, 1 - self.unit, 3)[0]
        end = snapped(self.unit + step)
        step = end - self.unit
        bent = np.einsum("nij,nj->ni", self.stiffness, step)
        return end, np.einsum("ni,ni->n", step, self.gradient - bent / 2)


def joined(parts: list[Expansion]) -> Expansion:
    names = [field.name for field in fields(Expansion)]
    return Expansion(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def expand(model: Model, marginal: DataMarginal, unit: Array) -> Expansion:
    d = unit.shape[1]
    batches = -(
        -len(unit) * (2 * d + 1 + min(d, _MOST_COUPLED) ** 2 // 2) * max(d, model.outputs) // _CHUNK
    )
    return joined([_expand(model, marginal, part) for part in np.array_split(unit, batches)])


def _expand(model: Model, marginal: DataMarginal, unit: Array) -> Expansion:
    predictions, d = forecast_box(model, unit), unit.shape[1]
    steps = (_STEP / (speeds(model, unit, predictions) + _STEP / _WIDEST)).clip(min=1e-12)
    stencil = Stencil.within(steps, unit, np.zeros(d), np.ones(d))
    i, j = _coupled_pairs(unit)
    row, pair = np.ogrid[: len(unit), : i.shape[1]]
    nearby = forecast_box(model, stencil.around(unit))
    jacobian = stencil.slope(nearby - predictions[:, None])
    tangents = stencil.slope(changes(model, predictions, nearby, rough=True))
    if i.size:
        corners = np.repeat(unit[:, None], i.shape[1], axis=1)
        corners[row, pair, i] += stencil.first[row, i]
        corners[row, pair, j] += stencil.first[row, j]
        nearby = np.concatenate([nearby, forecast_box(model, corners)], axis=1)
    value, rises = marginal.around(predictions, nearby)
    along, across = rises[:, : 2 * d], rises[:, 2 * d :]
    gradient, hessian = stencil.slope(along), stencil.bend(along)[:, None] * np.eye(d)
    area = stencil.first[row, i] * stencil.first[row, j]
    hessian[row, i, j] = hessian[row, j, i] = (across - along[row, i] - along[row, j]) / area

    fisher = tangents @ tangents.mT
    pinned = ((unit == 0) & (gradient <= 0)) | ((unit == 1) & (gradient >= 0))
    free = ~pinned & (jacobian != 0).any(axis=2)
    # Fisher's metric is singular on folds and for redundant parameters, so it gets a floor.
    metric = _masked(fisher * (1 + 1e-6 * np.eye(d)) + 0.1 * np.eye(d), free)
    stiffness, convexity = _absolute(-_masked(-hessian, free), metric)
    if marginal.linearised:  # then the Hessian holds only the bending of the predictions
        stiffness = _masked(stiffness + _PEAK_CURVATURE * fisher, free)
    place = (unit, predictions, jacobian)
    return Expansion(*place, value, gradient * free, free, hessian, convexity, stiffness, metric)


def _coupled_pairs(unit: Array) -> tuple[Array, Array]:
    """(n, p) pairs of coordinates whose mixed derivatives are taken: all, if they are few, and
    else some of those that are not on a bound."""
    on_bound, d = unit % 1 == 0, unit.shape[1]
    count = d if d <= 4 else min(int((~on_bound).sum(axis=1).max()), _MOST_COUPLED)
    chosen = np.argsort(on_bound, axis=1, kind="stable")
    first, second = np.triu_indices(count, 1)
    return chosen[:, first], chosen[:, second]


def _masked(matrix: Array, free: Array) -> Array:
    """With the identity in the rows and columns of coordinates that are not free."""
    return np.where(free[:, :, None] & free[:, None, :], matrix, np.eye(free.shape[1]))


def _absolute(hessian: Array, metric: Array) -> tuple[Array, Array]:
    """`hessian` with its eigenvalues, relative to `metric`, made positive; and the highest."""
    root = np.linalg.cholesky(metric)
    inverse = np.linalg.inv(root)
    values, vectors = np.linalg.eigh(inverse @ hessian @ inverse.mT)
    half = root @ vectors * np.sqrt(np.abs(values))[:, None]
    return half @ half.mT, values[:, -1]
