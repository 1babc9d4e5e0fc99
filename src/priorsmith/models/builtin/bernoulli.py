"""A coin of unknown bias, tossed `trials` times."""

from priorsmith.models.builtin.gaussian import identity
from priorsmith.models.model import Model
from priorsmith.models.noise.binomial import Binomial


def build(trials: int = 10) -> Model:
    return Model(identity, {"theta": (0, 1)}, Binomial(trials))
