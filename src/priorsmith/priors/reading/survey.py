"""A few hundred points of a nearly optimal prior, which depend on no seed."""

from functools import lru_cache

import numpy as np

from priorsmith.core.seeds import generator
from priorsmith.priors.draws.annealing import DrawEffort, Particles, anneal
from priorsmith.priors.draws.prior import WIDTH
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import Surface


def survey(projector: Projector, rng: np.random.Generator) -> Particles:
    """In random order."""
    model = projector.surface.model
    dear = projector.surface.slowness > 4 or model.space.dimension > 20 or model.outputs > 1000
    cloud = anneal(
        projector, WIDTH, DrawEffort(96 if dear else 384, 3e5 / (1 + 9 * dear), 0.1), rng
    )
    rows = rng.permutation(len(cloud.squares))
    parts = cloud.targets[rows], cloud.places[rows], cloud.squares[rows]
    return Particles(*parts, WIDTH, cloud.log_weights[rows], cloud.founders[rows])


@lru_cache(maxsize=1)
def survey_of(surface: Surface) -> Particles:
    """Of the whole model."""
    rng = generator(0, "survey")
    return survey(Projector(surface, rng), rng)
