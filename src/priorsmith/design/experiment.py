"""A model as a function of the arguments that a design chooses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.design.choices import Choices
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

    def for_choices(self, choices: Choices) -> "Experiment":
        """Ready for any of the values that a search may try.

        Equal times are set a hair apart, as solvers demand. A list that is not as long as a table
        of groups holds for every group, also when it is tried at the table's length.
        """

        def build(**changes: Any) -> Model:
            tried = [choices.each[n] for n, new in changes.items() if new is not self.args.get(n)]
            changes |= {choice.name: choice.untied(changes[choice.name]) for choice in tried}
            longer = {
                choice.name: np.concatenate([new, new[-1:]])
                for choice in tried
                if np.shape(new := changes[choice.name])[:1] == (self.rows,) != (choice.count,)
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
