"""Where to simulate. This needs no torch, so a study can be checked on the run's first points."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.models.model import Model
from priorsmith.models.simulator import Chunk
from priorsmith.priors.atoms.cover import mutated
from priorsmith.priors.atoms.grid import MOST_PARAMETERS, iterate_on_grid, make_grid
from priorsmith.priors.box import scattered
from priorsmith.settings.prior import PriorSettings

FEWEST_SIMULATIONS = 300
MOST_SIMULATIONS = 2_000_000
MOST_LEARNT = 200_000  # further simulations only sharpen the measurement
MOST_OUTPUTS = 2000
MOST_NUMBERS = 20_000_000  # simulations × outputs
_REACH = 0.4  # noise widths


def round_sizes(budget: int) -> list[int]:
    """Simulations to explore, to refine, and to measure the information of the prior found."""
    measure = max(int(0.3 * budget), budget - MOST_LEARNT)
    explore = 3 * (budget - measure) // 7
    return [explore, budget - explore - measure, measure]


def first_request(space: Space, settings: PriorSettings, seed: int) -> Chunk:
    space.require_box("the optimal prior")
    require_within(space.dimension, MOST_PARAMETERS, "parameters")
    require_within(settings.simulations, MOST_SIMULATIONS, "simulations")
    if settings.simulations < FEWEST_SIMULATIONS:
        raise InputError(
            f"`simulations` is {settings.simulations}; at least {FEWEST_SIMULATIONS} are needed"
        )
    theta = exploring(space, round_sizes(settings.simulations)[0], generator(seed, "explore"))
    return Chunk(theta, child_seed(seed, "prior", "explore"))


def require_learnable(outputs: int, budget: int) -> None:
    require_within(outputs, MOST_OUTPUTS, "outputs", "Summarise or bin the data.")
    advice = "Lower `simulations`, or summarise the data."
    require_within(outputs * budget, MOST_NUMBERS, "simulated numbers", advice)


def exploring(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Half spread evenly over the box, and half on and around its faces, where atoms sit."""
    d = space.dimension
    unit = np.vstack([rng.random((count - count // 2, d)), scattered(count // 2, d, rng)])
    return space.from_box(rng.permutation(unit))


def refining(model: Model, settings: PriorSettings, count: int, seed: int) -> Array:
    """Around the atoms and peaks of f_KL: Blahut–Arimoto's weights grow as exp(Σ f_KL)."""
    grid, rng = make_grid(model, settings, seed), generator(seed, "refine")
    weights = iterate_on_grid(model, grid, settings, seed).weights[-1]
    children = mutated(model, grid.unit, 64, _REACH, rng)
    chosen = 64 * rng.choice(len(weights), count, p=weights) + rng.integers(64, size=count)
    return model.space.from_box(children[chosen])
