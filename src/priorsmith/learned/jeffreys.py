"""The Jeffreys prior of a learnt likelihood."""

import numpy as np

from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.learned.pool import PoolNoise
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError, VolumePrior

_POINTS = 2048


def learnt_jeffreys(model: Model, seed: int) -> WeightedPoints:
    """Weighted draws."""
    space, noise = model.space, model.noise
    if not space.bounded or space.discrete.any():
        raise NoJeffreysPriorError(
            "a Jeffreys prior can be learnt only on a continuous, bounded range"
        )
    if isinstance(noise, PoolNoise):
        # The pool's own `embed` is only roughly Fisher's metric; 2√p is exactly that.
        natural = model.predict
        model = Model(
            lambda theta: 2 * np.sqrt(noise.probabilities(natural(theta))), space, Gaussian(1.0)
        )
    try:
        prior = VolumePrior(model, seed).points
    except NoJeffreysPriorError as error:
        raise NoJeffreysPriorError(
            "the Jeffreys prior cannot be learnt: the simulations do not tell the parameters apart"
        ) from error
    points, counts = np.unique(prior.resample(_POINTS, generator(seed)), axis=0, return_counts=True)
    return WeightedPoints(space.names, points, counts / _POINTS)
