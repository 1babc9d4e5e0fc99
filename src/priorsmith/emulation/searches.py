"""An emulator for the searches on a costly model that has no budget.

Searches ask for hundreds of thousands of predictions, and only to find where to look. They run on
the emulator, and the model itself values what they find. Only priors given by draws, NML at the
same precision, and the information of a continuous prior rest on the emulator alone.
"""

from weakref import WeakKeyDictionary

from priorsmith.core.errors import InputError
from priorsmith.emulation.region import Aim, emulate_region, whole
from priorsmith.emulation.subject import Subject
from priorsmith.models.chart import Reparameterised, charted
from priorsmith.models.model import Model

_AIM = Aim(wanted=3e-4, useful=0.1, most=4000, checks=1000, batch=16, optional=True)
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


def searchable(model: Model, keen: bool = False) -> Model:
    """`model` on its chart. One that has an emulator is smooth all over, and needs none."""
    return charted(model, keen) if emulated(model) is model else model


def _fitted(model: Model) -> Model | None:
    space, subject = model.space, Subject(model)
    if model.may_fail or not space.bounded or space.discrete.any():
        return None
    if not 0 < space.dimension <= _MOST_PARAMETERS or model.outputs > _MOST_OUTPUTS:
        return None
    found = emulate_region(subject, whole(space), _AIM, seed=0)
    if found is None or found.worst > _AIM.useful:
        return None
    # It counts as costly too, since what is drawn from it is valued on `model`.
    return model.derived(found.emulator.function(subject), space, model.noise, model.layout)
