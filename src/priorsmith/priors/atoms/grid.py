"""The fixed points that the search starts from, and Blahut–Arimoto on them."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.progress import progress
from priorsmith.core.seeds import child_seed, generator
from priorsmith.emulation.searches import emulated
from priorsmith.information.choice import choose_evaluator
from priorsmith.information.evaluator import SampledEvaluator, SummedEvaluator
from priorsmith.models.model import Model
from priorsmith.models.redundancy import vanishing_noise
from priorsmith.priors.atoms.cover import Cover, cover, faces_first, thinned, tree_frame
from priorsmith.priors.atoms.regular_grid import regular_grid
from priorsmith.priors.blahut_arimoto import blahut_arimoto
from priorsmith.priors.box import forecast_box
from priorsmith.priors.embedding import embedded
from priorsmith.settings.prior import PriorSettings

MOST_PARAMETERS = 200
MOST_OUTPUTS = 20_000
_PROBE_RADIUS = 0.5  # noise widths
_SUM_BUDGET = 3e7  # table entries in one pass over the probes; about a minute in all
_TIGHTEST_SAMPLED = 2e-3


@dataclass(frozen=True, eq=False)
class Grid:
    """Starting points (n, d) on the unit box, and the denser probes where f_KL is searched."""

    unit: Array
    predictions: Array
    probes: Cover
    seconds: float


@dataclass(frozen=True, eq=False)
class GridHistory:
    """`weights` (len(iterations), n) on the grid; I and max f_KL there after every iteration."""

    iterations: tuple[int, ...]
    weights: Array
    information: Array
    bound: Array
    seconds: float


def require_solvable(model: Model) -> None:
    model.space.require_box("the optimal prior")
    require_within(model.space.dimension, MOST_PARAMETERS, "parameters")
    require_within(model.outputs, MOST_OUTPUTS, "outputs", "Bin the data.")
    if reason := vanishing_noise(model):
        raise InputError(f"there is no optimal prior: the information is infinite, as {reason}")


def make_probes(model: Model, settings: PriorSettings, seed: int, ceiling: float = np.inf) -> Cover:
    most = min(4 * settings.max_atoms + 500, 10_000_000 // model.outputs)
    return cover(emulated(model), _PROBE_RADIUS, most, generator(seed, "cover"), ceiling)


def make_grid(
    model: Model, settings: PriorSettings, seed: int, probes: Cover | None = None
) -> Grid:
    start = time.perf_counter()
    probes = probes or make_probes(model, settings, seed)
    if settings.grid is not None:
        unit = regular_grid(model, settings.grid, probes)
    else:
        order = faces_first(probes.unit)
        summed = isinstance(evaluator_for(model, probes, settings), SummedEvaluator)
        radius = (2 if summed else 3) * min(probes.radius, _PROBE_RADIUS)
        unit = probes.unit[order[spaced(model, probes.predictions[order], radius, settings)]]
    return Grid(unit, forecast_box(model, unit), probes, time.perf_counter() - start)


def spaced(model: Model, predictions: Array, radius: float, settings: PriorSettings) -> Array:
    """Rows that are `radius` noise widths apart, or more if that leaves no room for new atoms."""
    points = tree_frame(model, predictions)(embedded(model, predictions))
    while len(rows := thinned(points, radius)) > max(0.8 * settings.max_atoms, 2):
        radius *= 1.1
    return rows


def evaluator_for(
    model: Model, probes: Cover, settings: PriorSettings
) -> SummedEvaluator | SampledEvaluator:
    """Dear sums give way to draws, unless the tolerance is too tight for those."""
    tight = settings.tolerance is not None and settings.tolerance < _TIGHTEST_SAMPLED
    budget = np.inf if tight else _SUM_BUDGET
    return choose_evaluator(model.noise, probes.predictions, settings.evaluator, budget)


def iterate_on_grid(model: Model, grid: Grid, settings: PriorSettings, seed: int) -> GridHistory:
    """Blahut–Arimoto from equal weights, on a coarse rule or few draws: it is only a start."""
    start = time.perf_counter()
    iterations = tuple(sorted(set(settings.iterations)))
    divergence = channel_of(evaluator_for(model, grid.probes, settings), grid.predictions, seed)
    kept, trace = [], []
    with progress("Blahut–Arimoto", iterations[-1]) as bar:
        steps = blahut_arimoto(divergence, np.full(len(grid.unit), 1 / len(grid.unit)))
        for iteration, (weights, values) in zip(range(iterations[-1] + 1), steps, strict=False):
            trace.append((weights @ values, values.max()))
            bar.update(iteration > 0)
            if iteration in iterations:
                kept.append(weights)
    information, bound = np.transpose(trace)
    return GridHistory(iterations, np.array(kept), information, bound, time.perf_counter() - start)


def channel_of(
    evaluator: SummedEvaluator | SampledEvaluator, predictions: Array, seed: int
) -> Callable[[Array], Array]:
    """The map from weights on `predictions` to a rough f_KL at each."""
    if isinstance(evaluator, SummedEvaluator):
        return evaluator.channel(predictions)

    def divergence(weights: Array) -> Array:
        marginal = evaluator.marginal(predictions, weights, 32, child_seed(seed, "grid"))
        return marginal.divergence(predictions)

    return divergence
