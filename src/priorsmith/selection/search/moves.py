"""The models one step from a fitted one, in the order of their promise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.fit import Quadratic
from priorsmith.models.model import Model
from priorsmith.selection.search.options import FREE, Choice
from priorsmith.selection.search.trials import Trial, Trials

Penalty = Callable[[int], float]  # what a criterion adds to -2 log L̂ for so many parameters


@dataclass(frozen=True)
class Move:
    """Frees one parameter, or fixes or ties one, or does both: a swap."""

    choice: Choice
    columns: tuple[int, ...]  # that it changes
    expected: float  # score; -inf where nothing is known


def foreseeable(trials: Trials) -> bool:
    """A bare log-likelihood has no Jacobian, and a population's is not of its shared parameters."""
    return isinstance(trials.model, Model) and not trials.model.space.populations


class Moves:
    """A table whose rows free a parameter and whose columns take an option; the first do not."""

    def __init__(
        self, trials: Trials, here: Trial, penalty: Penalty, rng: np.random.Generator
    ) -> None:
        options, choice = trials.options, np.array(here.choice)
        self._options, self._choice = options, here.choice
        self._freed = np.append(FREE, np.flatnonzero(choice != FREE))
        self._owners = np.append(FREE, options.owner)
        self._same = self._freed[:, None] == self._owners
        taken = np.append(True, choice[options.owner] == np.arange(len(options)))
        self._valid = np.where(self._same, ~taken, np.append(True, here.needed[options.owner]))
        self._expected = np.full(self._valid.shape, -np.inf)
        self._order = rng.permutation(self._valid.size)
        if foreseeable(trials) and here.log_likelihood > -np.inf:
            changes = 1 + (self._freed != FREE)[:, None] - (self._owners != FREE)
            penalties = np.array([penalty(max(here.dimension + i, 0)) for i in (-1, 0, 1)])
            rises = _rises(trials, here, self._freed[1:])
            self._expected = rises + penalties[changes] - 2 * here.log_likelihood
            self._order = np.argsort(self._expected, axis=None, kind="stable")

    def all(self) -> Iterator[Move]:
        return self._among(self._valid)

    def single(self) -> Iterator[Move]:
        """Those that change one parameter."""
        swaps = (self._freed != FREE)[:, None] & (self._owners != FREE) & ~self._same
        return self._among(self._valid & ~swaps)

    def _among(self, kept: Array) -> Iterator[Move]:
        for place in self._order[kept.ravel()[self._order]].tolist():
            row, column = divmod(place, kept.shape[1])
            freed, owner = int(self._freed[row]), int(self._owners[column])
            choice = self._options.changed(self._choice, freed, column - 1)
            yield Move(choice, tuple({freed, owner} - {FREE}), self._expected[row, column])


def _rises(trials: Trials, here: Trial, freed: Array) -> Array:
    """The change in -2 log L̂ by each move, if the model were linear about its fit.

    An option is a linear constraint, which costs its miss squared over its variance.
    """
    options, point = trials.options, np.array(here.point)
    assert isinstance(trials.model, Model)
    local = Quadratic(trials.model, trials.data, point)
    scale, rows = np.sqrt(local.curvature.diagonal()), np.arange(len(options))
    curvature, gradient = local.curvature / np.outer(scale, scale), local.gradient / scale
    axes = options.followers(here.choice) * scale[:, None]
    lengths = np.linalg.norm(axes, axis=0)
    axes /= lengths
    slopes = gradient @ axes
    pressed = np.where(slopes > 0, local.room[0] >= 0, local.room[1] <= 0)
    free = axes[:, here.needed & ~pressed]
    covariance = free @ np.linalg.solve(free.T @ curvature @ free, free.T)
    # Each freed parameter's direction, with the free ones following their best values.
    ways = np.hstack([0 * axes[:, :1], axes[:, freed] - covariance @ curvature @ axes[:, freed]])
    bends, pulls = np.vecdot(ways.T, ways.T @ curvature).clip(min=1e-14), gradient @ ways
    steps = -pulls / bends
    steps[1:] = steps[1:].clip(*(local.room * lengths)[:, freed])
    gains = steps * (2 * pulls + bends * steps)

    tied = options.partner != FREE
    constraints, wanted = np.zeros((len(options), len(point))), np.tile(point, (len(options), 1))
    constraints[rows, options.owner], constraints[tied, options.partner[tied]] = 1, -1
    constraints /= scale
    wanted[rows, options.owner] = np.where(tied, point[options.partner], options.value)
    shifts = (constraints @ ways).T
    misses = shifts * steps[:, None] - local.offsets(wanted)[rows, options.owner]
    variances = np.vecdot(constraints @ covariance, constraints) + shifts**2 / bends[:, None]
    floor = 1e-12 * np.vecdot(constraints, constraints)
    costs = np.nan_to_num(misses**2 / np.maximum(variances, floor), nan=np.inf)
    return gains[:, None] + np.hstack([np.zeros((len(gains), 1)), costs])
