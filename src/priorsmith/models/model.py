"""A model with a likelihood: predictions on a parameter space, and the noise on them."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array, real_array
from priorsmith.core.errors import InputError, under
from priorsmith.core.space import Space, as_space
from priorsmith.models.function import UserFunction
from priorsmith.models.groups import Grouping, Layout, by_groups
from priorsmith.models.noise.base import Noise
from priorsmith.models.simulator import Simulator
from priorsmith.models.varying import bound


class Model:
    """`predict(theta, **args)` maps (n, d) to (n, m); `noise` turns predictions into data.

    A number of the noise may be a parameter's name. `constraint`, `correlation` and `periodic`
    are those of `Space`. `groups` lets parameters vary by the levels of a column; see `Grouping`.
    """

    def __init__(
        self,
        predict: Callable[..., Any],
        parameters: Space | Mapping[str, Any],
        noise: Noise,
        *,
        args: Mapping[str, Any] | None = None,
        vectorized: bool = True,
        constraint: Callable[[Array], Any] | None = None,
        correlation: ArrayLike | None = None,
        periodic: Iterable[str] | None = None,
        groups: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.space = as_space(
            parameters, constraint=constraint, correlation=correlation, periodic=periodic
        )
        function = UserFunction(predict, dict(args or {}), vectorized, names=self.space.names)
        with under("groups"):
            self.grouping = Grouping(self.space, groups, args or {}) if groups else None
        self.space = self.grouping.space if self.grouping else self.space
        self.costly = not vectorized  # solvers then ask for fewer predictions
        self._given_noise = noise
        self._lay_out(function, self.grouping.layout if self.grouping else None)

    def _lay_out(self, function: UserFunction, layout: Layout | None) -> None:
        self.function, self.layout = function, layout
        self._predict = by_groups(function, layout) if layout else function
        by_row = self.grouping.names_by_row(layout) if self.grouping and layout else {}
        self.noise = bound(self._given_noise, self.space, by_row)
        self._noise_columns = [self.space.index(name) for name in self.noise.parameters]
        self.calls = 0  # points predicted so far
        self._outputs: int | None = None

    def __repr__(self) -> str:
        return f"Model({self.function.name}, {self.space}, {self.noise.name} noise)"

    @property
    def outputs(self) -> int:
        """m, the number of data."""
        if self._outputs is None:
            return self.predict(self.space.typical[None]).shape[1]
        return self._outputs

    def predict(self, theta: Array) -> Array:
        """Predictions (n, m) at `theta` (n, d), refused where the noise cannot take them."""
        return self._evaluate(np.asarray(theta, dtype=float))[:, : self._outputs]

    def forecast(self, theta: Array) -> Array:
        """(n, w): the predictions, then the noise's free numbers. This is what `noise` takes.

        A step across the edge of a constraint stops there, so the function is never called beyond.
        """
        constraint = self.space.constraint
        return self._evaluate(constraint.onto_edge(theta) if constraint else theta)

    def predict_at(self, theta: Array, **changes: Any) -> tuple[Array, Array | None]:
        """Predictions (n, k) with some arguments replaced, and each one's group if there are any.

        The noise is not consulted, so its settings need not fit the new outputs.
        """
        function, layout = self._changed(changes)
        predictions = (by_groups(function, layout) if layout else function)(theta)
        return predictions, layout.labels if layout else None

    def with_args(self, **changes: Any) -> "Model":
        """The same model with some arguments replaced."""
        model = copy(self)
        model._lay_out(*self._changed(changes))
        return model

    def derived(
        self, predict: Callable[[Array], Array], space: Space, noise: Noise, layout: Layout | None
    ) -> "Model":
        """A model whose function calls this one, and so costs as much."""
        model = Model(predict, space, noise)
        model.costly, model.layout = self.costly, layout
        return model

    def observed(self, observation: ArrayLike) -> tuple["Model", Array]:
        """The model of the outputs whose data are not missing, and those data."""
        data = real_array(observation, "the observation").ravel()
        kept = ~np.isnan(data)
        if kept.all():
            return self, self.checked_observation(data)
        checked_length(np.where(kept, data, 0), self.outputs)
        if not kept.any():
            raise InputError("all of the observation's data are missing")

        def present(theta: Array) -> Array:
            return self.predict(theta)[:, kept]

        layout = self.layout and self.layout.rows(kept)
        model = self.derived(present, self.space, self.noise.part(kept), layout)
        with under("without its missing data"):
            self._check_separable(model.noise, kept)
            return model, model.checked_observation(data[kept])

    def checked_observation(self, observation: ArrayLike) -> Array:
        """`observation` as (m,) numbers that this model's noise can produce."""
        data = checked_length(observation, self.outputs)
        self.noise.check_data(data)
        return self.noise.recorded(data)

    def log_likelihood(self, observation: ArrayLike, theta: Array) -> Array:
        """The normalised log p(x | theta), (m,) and (n, d) -> (n,); -inf outside a constraint."""
        data = real_array(observation, "the observation")
        if data.ndim == 1 and np.isnan(data).any():
            model, data = self.observed(data)
            return model.log_likelihood(data, theta)
        theta = np.asarray(theta, dtype=float)
        if not self.space.constraint:
            return self.noise.log_likelihood(data, self._evaluate(theta))
        values, allowed = np.full(len(theta), -np.inf), self.space.allowed(theta)
        if allowed.any():
            rows = data[allowed] if data.shape[:-1] == allowed.shape else data
            values[allowed] = self.noise.log_likelihood(rows, self._evaluate(theta[allowed]))
        return values

    def as_simulator(self) -> Simulator:
        """The same model with its likelihood hidden."""
        return Simulator(self._draw, self.space)

    def _check_separable(self, part: Noise, kept: Array) -> None:
        """A user's family may link its outputs, and cutting its lists then gives no marginal."""
        if not self.noise.assumes_independence:
            return
        theta, rest = self.space.typical[None], self.noise.part(~kept)
        forecast = self.forecast(theta)
        data = self.noise.sample(forecast.repeat(4, axis=0), np.random.default_rng(0))
        total = self.noise.log_likelihood(data, forecast)
        for noise, rows in ((part, kept), (rest, ~kept)):
            numbers = theta[:, [self.space.index(name) for name in noise.parameters]]
            own = np.hstack([forecast[:, : len(kept)][:, rows], numbers])
            total = total - noise.log_likelihood(data[:, rows], own)
        if np.abs(total).max() > 1e-6:
            raise InputError(
                "the outputs of this noise depend on each other, so none can be left out. "
                "Give its class a method `part(kept)` that returns their marginal"
            )

    def _draw(self, theta: Array, rng: np.random.Generator) -> Array:
        return self.noise.sample(self.forecast(theta), rng)

    def _changed(self, changes: Mapping[str, Any]) -> tuple[UserFunction, Layout | None]:
        changes = {  # a typed list of text takes the place of a column
            key: np.asarray(value) if isinstance(self.function.args.get(key), np.ndarray) else value
            for key, value in changes.items()
        }
        layout, args = self.layout, {**self.function.args, **changes}
        if self.grouping and layout:
            layout, args = self.grouping.relaid(layout, self.function.args, changes)
        return replace(self.function, args=args), layout

    def _evaluate(self, theta: Array) -> Array:
        predictions = self._predict(theta)
        self.calls += len(theta)
        if self._outputs is None:
            self.noise.check_outputs(predictions.shape[1])
            self._outputs = predictions.shape[1]
        if predictions.shape[1] != self._outputs:
            raise InputError(
                f"{self.function.name} returned shape {predictions.shape}; "
                f"earlier calls lead to expect {(len(theta), self._outputs)}"
            )
        forecasts = predictions
        if self._noise_columns:
            forecasts = np.concatenate([predictions, theta[:, self._noise_columns]], axis=1)
        valid = self.noise.accepts(forecasts)
        if not valid.all():
            row = int(np.argmin(valid))
            raise InputError(
                f"{self.function.name} must return {self.noise.expects}, but at "
                f"{self.space.describe(theta[row])} it returned "
                f"{np.array2string(predictions[row], threshold=8, precision=6)}"
            )
        return self.noise.clean(forecasts)


def checked_length(observation: ArrayLike, outputs: int) -> Array:
    """`observation` as (m,) finite numbers."""
    data = finite_array(observation, "the observation").ravel()
    if len(data) != outputs:
        raise InputError(f"the observation has {len(data)} numbers, but the model gives {outputs}")
    return data
