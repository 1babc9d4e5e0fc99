"""Each round's region on a grid, beside the exact posterior, for a model of two parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.models.model import Model
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.result import Inference

GRID = 240
ZOOM = 4.5  # standard deviations of the posterior


@dataclass(frozen=True, eq=False)
class RoundContours:
    """Two square grids, over the prior and about the posterior, with the second parameter down."""

    prior_axes: Array  # (2, GRID)
    margins: Array  # (cuts, GRID, GRID), positive where a point survives that cut and all before
    posterior_axes: Array  # (2, GRID)
    exact: Array  # (GRID, GRID), the mass of each cell
    posterior: WeightedPoints
    warnings: tuple[str, ...]


def round_contours(problem: Problem, result: Inference, model: Model) -> RoundContours:
    from priorsmith.nsnre.region import Region

    space, posterior = problem.space, result.posterior
    if space.dimension != 2 or not problem.joint:
        raise InputError(
            "the contours of rounds are drawn for the joint posterior of two parameters"
        )
    space.require_box("a grid of contours")
    prior_axes = np.linspace(space.lower, space.upper, GRID).T
    region = Region(problem, problem.groups[0], result.marginals[0].next_cuts)
    coordinates = region.group.coordinates(_grid(prior_axes))
    margins = [
        ratio(coordinates) - cut.threshold
        for cut, ratio in zip(region.cuts, region.log_ratios, strict=True)
    ]
    reach = ZOOM * posterior.standard_deviation()
    posterior_axes = np.linspace(posterior.mean() - reach, posterior.mean() + reach, GRID).T
    near = _grid(posterior_axes)
    exact = softmax(model.log_likelihood(problem.observation.ravel(), near) + space.log_prior(near))
    return RoundContours(
        prior_axes,
        np.minimum.accumulate(margins).reshape(-1, GRID, GRID),
        posterior_axes,
        exact.reshape(GRID, GRID),
        posterior,
        result.warnings,
    )


def _grid(axes: Array) -> Array:
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
