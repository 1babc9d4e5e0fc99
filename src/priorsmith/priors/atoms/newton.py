"""Damped Newton steps on the atoms' weights and positions together (Eq. S5 of Mattingly et al.).

With the weights left unnormalised, the only constraints are bounds. The Hessian of -I is the Gram
matrix of the derivatives of p(x), plus one block -w ∇²f_KL for each atom.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.information.banded import Step
from priorsmith.information.evaluator import SummedEvaluator, SummedMarginal
from priorsmith.models.model import Model
from priorsmith.priors.atoms.expansion import Expansion, expand
from priorsmith.priors.box import forecast_box, snapped

ROUNDING = 3e-14  # of I
_TANGENT = 1e-4  # noise widths: the finite difference of p(x | θ) in the Gram matrix
_WEIGHT_DAMPING = 0.01  # I is concave in the weights, so they need less than the positions
_HOLLOW = 1e-3  # curvature of f_KL, per squared noise width
_ATTEMPTS = 24
_CORRECTIONS = 2


@dataclass(frozen=True, eq=False)
class State:
    """A prior, with f_KL expanded around each of its atoms."""

    weights: Array
    atoms: Expansion
    marginal: SummedMarginal

    @classmethod
    def at(cls, model: Model, evaluator: SummedEvaluator, unit: Array, weights: Array) -> "State":
        weights = weights / weights.sum()
        marginal = evaluator.marginal(forecast_box(model, unit), weights)
        return cls(weights, expand(model, marginal, unit), marginal)

    def __getitem__(self, rows: Array) -> "State":
        return State(self.weights[rows], self.atoms[rows], self.marginal)

    @cached_property
    def information(self) -> float:
        return float(self.weights @ self.atoms.value)

    def local_gap(self, model: Model) -> float:
        """How far f_KL rises above I at the atoms, and one Newton step from each."""
        beside = self.marginal.divergence(forecast_box(model, self.atoms.ascent(0.3)[0]))
        return float(max(beside.max(), self.atoms.value.max()) - self.information)


class Quadratic:
    """The model of I around one state. Each atom's weight is followed by its free coordinates."""

    def __init__(self, model: Model, state: State) -> None:
        atoms, weights, ones = state.atoms, state.weights, np.ones(len(state.weights))
        self._start = state
        self._used = np.column_stack([ones > 0, atoms.free & (weights > 0)[:, None]])
        owner, slot = np.nonzero(self._used)
        index = np.cumsum(self._used).reshape(self._used.shape) - 1
        self._ceiling = np.where(slot == 0, np.inf, 1.0)

        offset = _TANGENT / np.sqrt(np.diagonal(atoms.metric, axis1=1, axis2=2))
        moves = np.pad(atoms.jacobian * offset[..., None], ((0, 0), (1, 0), (0, 0)))
        points = model.noise.clean((atoms.predictions[:, None] + moves)[self._used])
        gram = state.marginal.gram(points, index[owner, 0])
        self.gram = gram.scaled(self._pack(ones, weights[:, None] / offset))

        moving = self._used[:, 1:]
        pairs = moving[:, :, None] & moving[:, None, :] & np.tri(moving.shape[1], dtype=bool)
        atom, i, j = np.nonzero(pairs)
        self._rows, self._columns = (np.append(index[atom, 1 + k], index[:, 0]) for k in (i, j))
        self._atom = atom
        overlap = self.gram.diagonal[index[:, 0]].clip(min=1)
        # One atom in a deep hollow of f_KL would call for damping that holds up all the others.
        hollow = atoms.convexity > _HOLLOW
        curvature = np.where(hollow[:, None, None], atoms.stiffness, -atoms.hessian)
        self._curvature = np.append(weights[atom] * curvature[pairs], 0 * overlap)
        self._metric = np.append(weights[atom] * atoms.metric[pairs], _WEIGHT_DAMPING * overlap)

    def gradient(self, state: State) -> Array:
        atoms = state.atoms
        return self._pack(atoms.value - state.information, state.weights[:, None] * atoms.gradient)

    def step(self, damping: float, brakes: Array) -> Step | None:
        """`brakes` (K,) damp single atoms' positions more. None if the Hessian is indefinite."""
        extra = (
            self._curvature + (damping + np.append(brakes[self._atom], 0 * brakes)) * self._metric
        )
        hessian = self.gram.plus(self._rows, self._columns, extra)
        here = self._pack(self._start.weights, self._start.atoms.unit)
        return hessian.bounded_step(self.gradient(self._start), here, self._ceiling)

    def moved(self, state: State, change: Array) -> tuple[Array, Array]:
        """Positions and weights after a step. An atom that gains weight moves less: p(x) then
        changes as the linear model has it."""
        changes = np.zeros(self._used.shape)
        changes[self._used] = change
        weights = (state.weights + changes[:, 0]).clip(min=0)
        share = state.weights / np.maximum(weights, state.weights / 2 + 1e-300)
        target = state.atoms.unit + changes[:, 1:]
        inside = state.atoms.unit + changes[:, 1:] * share[:, None]
        return snapped(np.where(snapped(target) % 1 == 0, target, inside)), weights

    def _pack(self, for_weights: Array, for_positions: Array) -> Array:
        return np.column_stack([for_weights, for_positions])[self._used]


def newton_step(
    model: Model, evaluator: SummedEvaluator, state: State, damping: float
) -> tuple[State, float, float]:
    """One step that loses no information, the damping for the next, and its rough cost in flops."""
    state = state[np.argsort(evaluator.position(state.atoms.predictions), kind="stable")]
    quadratic = Quadratic(model, state)
    size, width = quadratic.gram.bands.shape
    cost = 5.0 * size * width**2
    brakes = np.zeros(len(state.weights))
    for _ in range(_ATTEMPTS):
        step = quadratic.step(damping, brakes)
        if step is not None and step.gain > -ROUNDING:
            trial = _corrected(model, evaluator, quadratic, state, step)
            gain = trial.information - state.information + ROUNDING
            if gain < 0.1 * step.gain:
                unit, weights = quadratic.moved(state, step.change)
                misled = weights * _deficits(model, state, unit) > 0.3 * step.gain + ROUNDING
                if misled.any():
                    brakes[misled] = 8 * (brakes[misled] + damping + 1e-3)
                    continue
            if gain > 0:
                factor = 0.25 if gain > 0.5 * step.gain else 1 if gain > 0.1 * step.gain else 2
                return trial[trial.weights > 0], damping * factor, cost
        damping *= 4
    return state[state.weights > 0], 1.0, cost


def _deficits(model: Model, state: State, unit: Array) -> Array:
    """How far f_KL at the moved atoms falls short of its quadratic model, as it does at a kink."""
    atoms, step = state.atoms, unit - state.atoms.unit
    rise = np.vecdot(step, atoms.gradient + np.einsum("nij,nj->ni", atoms.hessian, step) / 2)
    return atoms.value + rise - state.marginal.divergence(forecast_box(model, unit))


def _corrected(
    model: Model, evaluator: SummedEvaluator, quadratic: Quadratic, state: State, step: Step
) -> State:
    """The step's end, bent back into the curved valley of I by reusing the factor."""
    trial = State.at(model, evaluator, *quadratic.moved(state, step.change))
    for _ in range(_CORRECTIONS):
        if trial.information - state.information + ROUNDING > 0.9 * step.gain:
            break
        unit, weights = quadratic.moved(trial, step.factor.solve(quadratic.gradient(trial)))
        if not weights.any():
            break
        corrected = State.at(model, evaluator, unit, weights)
        if corrected.information <= trial.information:
            break
        trial = corrected
    return trial
