"""A model with a likelihood: predictions on a parameter space, and the noise on them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.core.space import Space, as_space
from priorsmith.models.function import UserFunction
from priorsmith.models.noise.base import Noise
from priorsmith.models.simulator import Simulator


class Model:
    """`predict(theta, **args)` maps (n, d) to (n, m); `noise` turns predictions into data."""

    def __init__(
        self,
        predict: Callable[..., Any],
        parameters: Space | Mapping[str, Any],
        noise: Noise,
        *,
        args: Mapping[str, Any] | None = None,
        vectorized: bool = True,
    ) -> None:
        self.function = UserFunction(predict, dict(args or {}), vectorized)
        self.space = as_space(parameters)
        self.noise = noise
        self.costly = not vectorized  # solvers then ask for fewer predictions
        self.calls = 0  # points predicted so far
        self._outputs: int | None = None

    def __repr__(self) -> str:
        return f"Model({self.function.name}, {self.space}, {type(self.noise).__name__} noise)"

    @property
    def outputs(self) -> int:
        """m, the number of data."""
        if self._outputs is None:
            return self.predict(
                self.space.from_unit(np.full((1, self.space.dimension), 0.4))
            ).shape[1]
        return self._outputs

    def predict(self, theta: Array) -> Array:
        """Predictions (n, m) at `theta` (n, d), refused where the noise cannot take them."""
        predictions = self.function(theta)
        self.calls += len(theta)
        if self._outputs is None:
            self.noise.check_outputs(predictions.shape[1])
            self._outputs = predictions.shape[1]
        if predictions.shape[1] != self._outputs:
            raise InputError(
                f"{self.function.name} returned shape {predictions.shape}; "
                f"earlier calls lead to expect {(len(theta), self._outputs)}"
            )
        valid = self.noise.accepts(predictions)
        if not valid.all():
            row = int(np.argmin(valid))
            raise InputError(
                f"{self.function.name} must return {self.noise.expects}, but at "
                f"{self.space.describe(theta[row])} it returned "
                f"{np.array2string(predictions[row], threshold=8, precision=6)}"
            )
        return self.noise.clean(predictions)

    def forecast(self, theta: Array) -> Array:
        """(n, w): the predictions, then the noise's free numbers. This is what `noise` takes."""
        return self.predict(theta)

    def checked_observation(self, observation: ArrayLike) -> Array:
        """`observation` as (m,) numbers that this model's noise can produce."""
        data = checked_length(observation, self.outputs)
        self.noise.check_data(data)
        return data

    def log_likelihood(self, observation: Array, theta: Array) -> Array:
        """The normalised log p(x | theta), (m,) and (n, d) -> (n,)."""
        return self.noise.log_likelihood(observation, self.predict(theta))

    def as_simulator(self) -> Simulator:
        """The same model with its likelihood hidden."""
        return Simulator(self._draw, self.space)

    def _draw(self, theta: Array, rng: np.random.Generator) -> Array:
        return self.noise.sample(self.predict(theta), rng)


def checked_length(observation: ArrayLike, outputs: int) -> Array:
    """`observation` as (m,) finite numbers."""
    data = finite_array(observation, "the observation").ravel()
    if len(data) != outputs:
        raise InputError(f"the observation has {len(data)} numbers, but the model gives {outputs}")
    return data
