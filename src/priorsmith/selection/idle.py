"""Parameters that others switch off, as an amplitude of zero does its rate."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model


def without_effect(model: Fittable, bases: Array, targets: Array, among: Array) -> Array:
    """Those of the columns `among` that change nothing as each alone goes to its `targets`.

    `bases` and `targets` are (n, d). A population acts through the prior, and is never idle.
    """
    linked = [i for group in model.space.populations for i in group.columns + group.parents]
    among = np.setdiff1d(among, linked).astype(int)
    for rows in (slice(1), slice(1, None)):  # one point clears most
        if not (len(among) and len(bases[rows])):
            break
        moved = np.arange(bases.shape[1]) == np.append(-1, among)[:, None, None]
        points = np.where(moved, targets[rows], bases[rows]).reshape(-1, bases.shape[1])
        if isinstance(model, Likelihood):
            responses = model.log_likelihood(None, points)
        else:
            responses = model.forecast(points)
        slack = 0.0
        if isinstance(model, Model) and model.inexactness:  # no emulator is exactly constant
            responses, slack = model.noise.embed(responses), min(20 * model.inexactness, 0.1)
        responses = responses.reshape(len(moved), -1)
        among = among[np.isclose(responses[1:], responses[0], rtol=0, atol=slack).all(axis=1)]
    return among
