"""A model with a limit on its calls is emulated once, at all the candidate values together."""

from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.design.choices import positions
from priorsmith.design.experiment import Experiment
from priorsmith.models.model import Model

_CLEAR = 1.5  # times as rough, for a layout to be ruled out


def tabulated(real: Experiment, emulator: Model, name: str, listed: list[Any]) -> Experiment:
    """`real`, with the predictions of `emulator`, whose argument `name` has the values `listed`.

    `real` supplies each design's noise, and is never called.
    """
    columns = _columns(emulator, name, len(listed))
    strided = columns[0, -1] >= columns.shape[1]

    def build(**changes: Any) -> Model:
        own = columns[positions(np.asarray(changes[name]).tolist(), listed)]
        own = (own.T if strided else own).ravel()
        return real.build(**changes).stand_in(lambda theta: emulator.computed(theta)[:, own])

    return Experiment(build, real.args)


def _columns(emulator: Model, name: str, count: int) -> Array:
    """(count, q) the outputs of each value: side by side or a whole list apart, whichever makes
    neighbouring values more alike."""
    outputs = emulator.outputs
    if outputs % count:
        raise InputError(
            f"with `calls`, `optimize` needs outputs of their own for each value of '{name}', but "
            f"{count} values gave {outputs}. List other settings under `alternatives`"
        )
    layouts = np.arange(outputs).reshape(count, -1), np.arange(outputs).reshape(-1, count).T
    if outputs == count:
        return layouts[0]
    predictions = emulator.predict(emulator.space.sample(64, generator(0, "layout")))
    roughness = [np.abs(np.diff(predictions[:, own], axis=1)).mean() for own in layouts]
    if max(roughness) < _CLEAR * min(roughness):
        raise InputError(
            f"it is not clear which outputs belong to each value of '{name}': list more values"
        )
    return layouts[np.argmin(roughness)]
