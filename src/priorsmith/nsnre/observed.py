"""The observation as inference takes it: its rows, its shape and its gaps."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.models.function import UserFunction
from priorsmith.models.model import Model
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.views import Shape, block_columns
from priorsmith.settings.infer import InferSettings


def checked_observation(observation: ArrayLike) -> Array:
    """As an array in which NaN is a missing datum."""
    data = np.atleast_1d(real_array(observation, "the observation"))
    if np.isinf(data).any():
        position = ", ".join(str(i + 1) for i in np.argwhere(np.isinf(data))[0])
        raise InputError(f"the observation must be finite, but entry {position} is not")
    if np.isnan(data).all():
        raise InputError("every datum of the observation is missing")
    return data


def as_recorded(model: Model, observation: Array) -> Array:
    """With data below a detection limit at the limit, where the model's simulations put them."""
    if observation.size % model.outputs:
        return observation  # its length is refused later
    rows = observation.reshape(-1, model.outputs)
    return np.where(np.isnan(rows), np.nan, model.noise.recorded(rows)).reshape(observation.shape)


class Observed:
    """`rows` (K, m) are the data sets, and `targets` (K, k) what the estimators see of them.

    A datum that no row has is left out of the simulations too. `shape` is that of one simulation,
    if the simulator gives it one.
    """

    def __init__(
        self,
        observation: Array,
        settings: InferSettings,
        summary: Callable[[Array], Array] | None = None,
        shape: Shape = (),
    ) -> None:
        self._summary, self.shape = summary, shape if len(shape) > 1 else ()
        self._given = observation.shape[1:] if settings.rows else observation.shape
        self._several = settings.rows is not None
        self.rows = observation.reshape(-1, prod(self._given))
        self.outputs, gaps = self.rows.shape[1], np.isnan(self.rows)
        if gaps.all(axis=1).any():
            raise InputError(f"row {gaps.all(axis=1).argmax() + 1} of the observation has no data")
        # A user's summary is one function, so all rows must show it the same data.
        self.present = ~np.asarray(gaps.any(axis=0) if summary else gaps.all(axis=0))
        if not self.present.any():
            raise InputError("a `summary` needs data that every row of the observation has")
        self.missing = int((gaps | ~self.present).sum())
        if self.shape:
            self.require_shape(self.shape)
        shapes = [tuple(block) for block in settings.blocks] or [self.shape or self._given]
        if (total := sum(map(prod, shapes))) != self.outputs:
            raise InputError(f"`blocks` hold {total} numbers, but the data have {self.outputs}")
        self._blocks = block_columns(shapes, self.present)
        self.targets = self.reduce(self.rows)
        if summary and not np.isfinite(self.targets).all():
            raise InputError("the `summary` of the observation is not finite")

    @property
    def blocks(self) -> list[Array]:
        """The columns of `targets`, in the shapes that they came in."""
        return [np.arange(self.targets.shape[1])] if self._summary else self._blocks

    @property
    def shaped(self) -> bool:
        """Whether a user's network sees the data in a shape."""
        return bool(self.shape) and len(self._blocks) == 1 and not self._summary

    def require_shape(self, shape: Shape) -> None:
        """Refuse simulations of another size, or of a shape that the observation contradicts."""
        ours, theirs = (tuple(n for n in each if n > 1) for each in (self._given, shape))
        if prod(shape) != self.outputs:
            whose = "each row of the observation" if self._several else "the observation"
            several = not self._several and self.outputs % prod(shape) == 0
            raise InputError(
                f"{whose} has {self.outputs} numbers, but the model gives {prod(shape)}"
                + "; for several data sets, set `rows` to `separate` or `repeats`" * several
            )
        if min(len(ours), len(theirs)) > 1 and ours != theirs:
            raise InputError(f"the observation has the shape {ours}, but the model gives {theirs}")

    def summarise(self, data: Array) -> Array:
        """Simulations (n, m) -> (n, k). Failed ones stay failed, and no `summary` sees them."""
        self.require_shape(data.shape[1:])
        if self._summary is None:
            return self.reduce(data)
        succeeded = ~failed_rows(data[:, self.present])
        summaries = np.full((len(data), self.targets.shape[1]), np.nan)
        if succeeded.any():
            summaries[succeeded] = self.reduce(data[succeeded])
        return summaries

    def reduce(self, data: Array) -> Array:
        data = data if self.present.all() else data[:, self.present]
        if self._summary is None:
            return data
        shown = data[:, self._blocks[0]] if self.shape and len(self._blocks) == 1 else data
        return UserFunction(self._summary)(shown).reshape(len(data), -1)
