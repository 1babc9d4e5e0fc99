"""The atom solver on a learnt likelihood, which it solves only as exactly as that is known."""

from dataclasses import replace

from priorsmith.information.evaluator import SummedEvaluator
from priorsmith.models.model import Model
from priorsmith.priors.atoms.grid import evaluator_for, iterate_on_grid, make_grid
from priorsmith.priors.optimal import refine_atoms
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings

_SIMULATIONS_PER_ATOM = 20
_MOST_STEPS = 30
_MOST_PROBES = 300  # a search of f_KL climbs from each
_FINEST, _COARSEST = 3e-4, 0.05  # nats; the second also serves wherever integrals are sampled


def affordable(settings: PriorSettings, budget: int) -> PriorSettings:
    """The solver's settings, with no more atoms than `budget` simulations can place."""
    most = max(2, min(settings.max_atoms, budget // _SIMULATIONS_PER_ATOM))
    return PriorSettings(steps=min(settings.steps, _MOST_STEPS), max_atoms=most)


def solve_surrogate(model: Model, settings: PriorSettings, budget: int, seed: int) -> OptimalPrior:
    """Each number that is learnt from `budget` simulations costs about 1 / (2 budget) nats."""
    settings = affordable(settings, budget)
    grid = make_grid(model, settings, seed)
    tolerance = _COARSEST
    if isinstance(evaluator_for(model, grid.probes, settings), SummedEvaluator):
        tolerance = min(max(grid.unit.size / (2 * budget), _FINEST), _COARSEST)
    settings = settings.model_copy(update={"tolerance": tolerance})
    history = iterate_on_grid(model, grid, settings, seed)
    some = slice(None, None, -(-len(grid.probes.unit) // max(_MOST_PROBES, len(grid.unit))))
    probes = replace(
        grid.probes, unit=grid.probes.unit[some], predictions=grid.probes.predictions[some]
    )
    return refine_atoms(model, replace(grid, probes=probes), history, settings, seed)
