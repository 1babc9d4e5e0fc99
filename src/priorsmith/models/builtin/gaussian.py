"""One number in [0, 1], measured with Gaussian noise."""

from priorsmith.core.arrays import Array
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian


def identity(theta: Array) -> Array:
    return theta


def build(sigma: float = 0.1) -> Model:
    return Model(identity, {"theta": (0, 1)}, Gaussian(sigma))
