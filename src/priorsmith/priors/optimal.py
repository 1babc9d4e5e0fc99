"""The prior that maximises the mutual information between a model's parameters and its data."""

import math
import time
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import searchable
from priorsmith.information.evaluator import SummedEvaluator
from priorsmith.information.lattice import NoQuadratureError
from priorsmith.models.chart import uncharted
from priorsmith.models.model import Model
from priorsmith.priors.atoms.ascent import AscentSolver
from priorsmith.priors.atoms.cover import rough_capacity
from priorsmith.priors.atoms.grid import (
    Grid,
    GridHistory,
    evaluator_for,
    iterate_on_grid,
    make_grid,
    make_probes,
    require_solvable,
    spaced,
)
from priorsmith.priors.atoms.refine import NewtonSolver
from priorsmith.priors.atoms.solution import Goal, Solution
from priorsmith.priors.box import onto_bounds
from priorsmith.priors.draws.prior import drawn_optimum
from priorsmith.priors.effective import effective_model
from priorsmith.priors.embedding import embedded
from priorsmith.priors.result import OptimalPrior, unreached
from priorsmith.settings.prior import (
    DRAWN_TOLERANCE,
    MAX_ATOMS,
    SAMPLED_TOLERANCE,
    SUMMED_TOLERANCE,
    PriorSettings,
)

_UNSEEN = 1e-9  # noise widths: a move that changes no figure of the result
_ATOMS_PER_OUTCOME = 6.5  # a prior has about this many atoms for each of e^I
# Nats by which sampled integrals lower the room for atoms, by whether the noise is flat
_SAMPLED_HANDICAP = {True: 1.0, False: 1.5}


def solve_prior(model: Model, settings: PriorSettings, seed: int) -> OptimalPrior:
    """Grid, Blahut–Arimoto, then moving atoms; or draws, where atoms would be too many."""
    grid = starting_grid(model, settings, seed)
    history = iterate_on_grid(searchable(model), grid, settings, seed) if grid else None
    return solve_from(model, grid, history, settings, seed)


def starting_grid(model: Model, settings: PriorSettings, seed: int) -> Grid | None:
    """On the model's chart. None if the prior is to be given by draws."""
    require_solvable(model)
    if settings.representation == "draws":
        return None
    box, choosing = searchable(model), _may_draw(settings)
    room = math.log(max(settings.max_atoms, MAX_ATOMS) / _ATOMS_PER_OUTCOME)
    probes = make_probes(box, settings, seed, room if choosing else np.inf)
    if choosing and np.log(len(probes.unit)) > room - _SAMPLED_HANDICAP[False]:
        spare = room - rough_capacity(box, probes.predictions)
        if spare < 0 or (
            spare < _SAMPLED_HANDICAP[box.noise.flat]
            and not isinstance(evaluator_for(box, probes, settings), SummedEvaluator)
        ):
            return None
    return make_grid(box, settings, seed, probes)


def solve_from(
    model: Model, grid: Grid | None, history: GridHistory | None, settings: PriorSettings, seed: int
) -> OptimalPrior:
    """Draws also take over from atoms that run out."""
    if grid is None or history is None:
        return drawn_optimum(model, settings, seed)
    found = refine_atoms(searchable(model), grid, history, settings, seed)
    if found.gap < DRAWN_TOLERANCE or len(found.atoms) < 0.6 * MAX_ATOMS or not _may_draw(settings):
        return found
    return drawn_optimum(model, settings, seed)


def _may_draw(settings: PriorSettings) -> bool:
    return settings.representation == "auto" and settings.grid is None


def refine_atoms(
    model: Model, grid: Grid, history: GridHistory, settings: PriorSettings, seed: int
) -> OptimalPrior:
    """Free the atoms from the grid, starting from Blahut–Arimoto's last weights."""
    start = time.perf_counter()
    unit, weights = _gathered(model, grid, history.weights[-1], settings)
    try:
        solution, goal, method = _solve(model, grid, unit, weights, settings, seed)
    except NoQuadratureError:
        if settings.evaluator != "auto":
            raise
        # The search found predictions far outside those that the grid had seen.
        sampled = settings.model_copy(update={"evaluator": "sampled"})
        solution, goal, method = _solve(model, grid, unit, weights, sampled, seed)
    unit = onto_bounds(model, solution.unit, _UNSEEN)
    order = np.lexsort(unit.round(9).T[::-1])
    inside = WeightedPoints(
        model.space.names, model.space.from_box(unit[order]), solution.weights[order]
    )
    atoms = replace(inside, points=uncharted(model, inside.points))
    converged = bool(solution.margin <= goal.tolerance)
    return OptimalPrior(
        atoms=atoms,
        mutual_information=max(float(solution.information), 0.0),
        upper_bound=max(float(solution.bound), 0.0),
        standard_error=float(solution.standard_error),
        tolerance=goal.tolerance,
        converged=converged,
        method=method,
        steps=solution.steps,
        seconds=grid.seconds + history.seconds + time.perf_counter() - start,
        predictions=model.predict(inside.points),
        warnings=() if converged else (_shortfall(solution, goal),),
        details={"mean_free_parameters": effective_model(inside, model.space).mean_free},
    )


def _solve(
    model: Model, grid: Grid, unit: Array, weights: Array, settings: PriorSettings, seed: int
) -> tuple[Solution, Goal, str]:
    evaluator, rng = evaluator_for(model, grid.probes, settings), generator(seed, "atoms")
    solver: NewtonSolver | AscentSolver
    if isinstance(evaluator, SummedEvaluator):
        goal = Goal(settings.tolerance or SUMMED_TOLERANCE, settings.steps, settings.max_atoms)
        solver = NewtonSolver(model, evaluator, grid.probes, goal, rng)
    else:
        goal = Goal(settings.tolerance or SAMPLED_TOLERANCE, settings.steps, settings.max_atoms)
        solver = AscentSolver(model, evaluator, grid.probes, goal, rng)
    return solver.solve(unit, weights), goal, evaluator.method


def _gathered(
    model: Model, grid: Grid, weights: Array, settings: PriorSettings
) -> tuple[Array, Array]:
    """A fine grid's weight, gathered on its heaviest points about a noise width apart."""
    order = np.argsort(-weights, kind="stable")
    radius = 1.9 * min(grid.probes.radius, 0.5)
    rows = order[spaced(model, grid.predictions[order], radius, settings)]
    points = embedded(model, grid.predictions)
    parts = np.array_split(points, -(-len(points) // 2000))
    nearest = np.concatenate([cdist(part, points[rows]).argmin(axis=1) for part in parts])
    gathered = np.bincount(nearest, weights, len(rows))
    heavy = gathered > 1e-4 * gathered.mean()
    return grid.unit[rows[heavy]], gathered[heavy] / gathered[heavy].sum()


def _shortfall(solution: Solution, goal: Goal) -> str:
    if len(solution.weights) >= 0.6 * goal.max_atoms:
        advice = f"The data may resolve more points than `max_atoms` ({goal.max_atoms}) allows."
    else:
        advice = "Raise `steps` or `tolerance`, and check that the predictions are smooth."
    gap = solution.bound - solution.information
    return unreached(goal.tolerance, gap, solution.standard_error, advice)
