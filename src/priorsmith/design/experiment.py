"""A model as a function of the arguments that a design chooses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.design.criteria import Forecaster
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise


@dataclass(frozen=True, eq=False)
class Experiment:
    """`build(**changes)` is the model with some of its present `args` replaced."""

    build: Callable[..., Model]
    args: Mapping[str, Any]

    @classmethod
    def of(cls, model: Model) -> "Experiment":
        return cls(model.with_args, model.function.args)

    def forecaster(self, theta: Array) -> Forecaster:
        """The forecasts at the fixed points `theta` (n, s, d), for any arguments."""
        flat = theta.reshape(-1, theta.shape[2])

        def forecasts(arguments: dict[str, Any]) -> tuple[Noise, Array]:
            model = self.build(**arguments)
            return model.noise, model.forecast(flat).reshape(*theta.shape[:2], -1)

        return forecasts
