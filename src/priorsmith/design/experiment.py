"""A model as a function of the arguments that a design chooses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.design.criteria import Forecaster
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise


@dataclass(frozen=True, eq=False)
class Experiment:
    """`build(**changes)` is the model with some of its present `args` replaced.

    A model with groups has `rows` in its table. One with `calls` has an `emulator` behind it.
    """

    build: Callable[..., Model]
    args: Mapping[str, Any]
    rows: int | None = None
    emulator: Model | None = None

    @classmethod
    def of(cls, model: Model) -> "Experiment":
        rows = len(model.layout.labels) if model.grouping and model.layout else None
        return cls(model.with_args, model.function.args, rows)

    def with_counts(self, counts: Mapping[str, int]) -> "Experiment":
        """A list that is not as long as the table holds for every group. That must stay so when
        the search tries it at other lengths, of which one may be the table's."""
        shared = [name for name, count in counts.items() if count != self.rows]
        if self.rows is None:
            return self

        def build(**changes: Any) -> Model:
            longer = {
                name: np.concatenate([new, new[-1:]])
                for name in shared
                if np.shape(new := changes.get(name, ()))[:1] == (self.rows,)
                and new is not self.args.get(name)
            }
            return self.build(**longer).with_args(**changes) if longer else self.build(**changes)

        return replace(self, build=build)

    def forecaster(self, theta: Array) -> Forecaster:
        """The forecasts at the fixed points `theta` (n, s, d), for any arguments."""
        flat = theta.reshape(-1, theta.shape[2])

        def forecasts(arguments: dict[str, Any]) -> tuple[Noise, Array]:
            model = self.build(**arguments)
            return model.noise, model.forecast(flat).reshape(*theta.shape[:2], -1)

        return forecasts
