"""The Jeffreys prior of a learnt likelihood."""

import numpy as np
from scipy.special import ndtr, softmax

from priorsmith.core.points import WeightedPoints
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.learned.pool import PoolNoise
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.priors.box import arcsine
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError, log_box_density

_POINTS = 2048
_FEWEST_EFFECTIVE = 30


def learnt_jeffreys(model: Model, seed: int) -> WeightedPoints:
    """Weighted draws from the arcsine law."""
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
    even = ndtr(sobol_normals(_POINTS, space.dimension, seed))
    unit, log_volumes = arcsine(even.clip(1e-4, 1 - 1e-4))
    log_weights = log_box_density(model, unit) + log_volumes
    if np.isfinite(log_weights).any():
        points = WeightedPoints(space.names, space.from_box(unit), softmax(log_weights))
        if points.effective_sample_size >= _FEWEST_EFFECTIVE:
            return points
    raise NoJeffreysPriorError(
        "the Jeffreys prior cannot be learnt, as the simulations do not tell the parameters apart"
    )
