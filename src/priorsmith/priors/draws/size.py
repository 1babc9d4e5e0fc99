"""A quick guess at a model's capacity, to choose a method by."""

import numpy as np

from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import thinned
from priorsmith.priors.draws.surface import surface_of

_CELL = 3.0  # noise widths between points that the data tell apart


def rough_capacity(model: Model) -> float:
    """The log of the number of probes that are told apart. It falls short above some 7 nats."""
    return float(np.log(len(thinned(surface_of(model).probe_positions[:, :10], _CELL))))
