"""An emulator for a costly model that has no budget.

Searches and integrals ask for hundreds of thousands of predictions. They run on the emulator, and
the model itself values what a search finds, and corrects an integral at some of its draws.
"""

import math
from copy import copy
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.emulation.emulator import MOST_TRAINED
from priorsmith.emulation.region import Aim, emulate_region, whole
from priorsmith.emulation.subject import Subject
from priorsmith.models.chart import Reparameterised, charted
from priorsmith.models.model import Model

_WANTED, _USEFUL = 3e-4, 0.1  # noise widths
_MOST_PARAMETERS = 10
_MOST_OUTPUTS = 10_000

_emulators: WeakKeyDictionary[Model, Model | None] = WeakKeyDictionary()


def emulated(model: Model) -> Model:
    """`model` itself, unless it is costly and an emulator comes close all over its bounds."""
    if model.function.budget:
        raise InputError(
            "this needs more than the model's `calls`: pass `priorsmith.emulate(model)`"
        )
    if model.costly and model not in _emulators and not isinstance(model, Reparameterised):
        _emulators[model] = _fitted(model)
    return _emulators.get(model) or model


def cheap(model: Model) -> Model:
    """`emulated`, for work whose every point is the emulator's: it may then ask for many."""
    if (found := emulated(model)) is model:
        return model
    quick = copy(found)
    quick.costly = False
    return quick


def searchable(model: Model, keen: bool = False) -> Model:
    """`model` on its chart. One that has an emulator is smooth all over, and needs none."""
    return charted(model, keen) if emulated(model) is model else model


def mean_weight(gaps: Array) -> Estimate:
    """What a log integral gains, from the log of the model's integrand over the emulator's."""
    if not np.isfinite(gaps).all():
        return Estimate(0.0, np.inf, "sampled")
    value = logsumexp(gaps) - np.log(len(gaps))
    return Estimate(float(value), float(gaps.std() / np.sqrt(len(gaps))), "sampled")


def information_slope(information: float, dimension: int) -> float:
    """The most nats that an error of one noise width moves the information by.

    To first order δI = E[(y − E[y | x]) · δy], and the mean square of the first factor is at most
    2 I, and about one for each parameter that is resolved.
    """
    return math.sqrt(min(2 * max(information, 0.5), max(dimension, 1)))


def _fitted(model: Model) -> Model | None:
    space, subject = model.space, Subject(model)
    if model.may_fail or not space.bounded or space.discrete.any():
        return None
    if not 0 < space.dimension <= _MOST_PARAMETERS or model.outputs > _MOST_OUTPUTS:
        return None
    checks = 200 + 150 * space.dimension
    aim = Aim(_WANTED, _USEFUL, MOST_TRAINED + checks, checks, batch=16, optional=True)
    found = emulate_region(subject, whole(space), aim, seed=0)
    if found is None or found.worst > _USEFUL:
        return None
    # It counts as costly too, since what is drawn from it is valued on `model`.
    stand_in = model.derived(found.emulator.function(subject), space, model.noise, model.layout)
    stand_in.inexactness = found.error
    return stand_in
