"""A model with a likelihood: predictions on a parameter space, and the noise on them."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array, real_array
from priorsmith.core.errors import InputError, under
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space, as_space
from priorsmith.models.budget import budget_of
from priorsmith.models.function import UserFunction
from priorsmith.models.groups import Grouping, Layout, by_groups, columns_among, of_rows
from priorsmith.models.noise.base import Noise
from priorsmith.models.simulator import Simulator
from priorsmith.models.varying import bound

_TRIES = 200  # draws of the prior, of which one must work


class Model:
    """`predict(theta, **args)` maps (n, d) to (n, m); `noise` turns predictions into data.

    A number of the noise may be a parameter's name. `constraint`, `correlation` and `periodic`
    are those of `Space`. `groups` lets parameters vary by the levels of a column; see `Grouping`.

    `computes` names positive numbers of the noise that `predict` returns after its predictions,
    each with a typical value. If `may_fail`, a result that the noise cannot take, such as NaN,
    is counted in `failures` and has zero likelihood.

    A model that is `costly` is asked for fewer predictions; by default, one that is not
    `vectorized`. With `calls`, sections run on an emulator, and call it at most so often in all,
    at least `batch` points at a time.
    """

    slowness = 1  # about how many times as long as a formula it takes, even if it is not costly

    inexactness = 0.0  # of an emulator: its typical error, in noise widths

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
        computes: Mapping[str, float] | None = None,
        may_fail: bool = False,
        costly: bool | None = None,
        calls: int | None = None,
        batch: int | None = None,
    ) -> None:
        self.computes, self.may_fail = dict(computes or {}), may_fail
        self.space = as_space(
            parameters, constraint=constraint, correlation=correlation, periodic=periodic
        )
        if groups and calls is not None:
            raise InputError("`calls` cannot go with `groups`: write the levels as parameters")
        budget, names = budget_of(calls, batch), self.space.names
        function = UserFunction(predict, dict(args or {}), vectorized, names=names, budget=budget)
        with under("groups"):
            self.grouping = Grouping(self.space, groups, args or {}) if groups else None
        self.space = self.grouping.space if self.grouping else self.space
        self.costly = not vectorized if costly is None else costly
        self._given_noise = noise
        self._lay_out(function, self.grouping.layout if self.grouping else None)

    def _lay_out(self, function: UserFunction, layout: Layout | None) -> None:
        self.function, self.layout = function, layout
        self._predict = by_groups(function, layout) if layout else function
        by_row = self.grouping.names_by_row(layout) if self.grouping and layout else {}
        self.noise = bound(self._given_noise, self.space, by_row, self.computes)
        self._noise_columns = self._columns_of(self.noise)
        self.calls = self.failures = 0  # points predicted so far, and those of them that failed
        self._stand_in: tuple[Array, Array] | None = None
        self._outputs: int | None = None

    def __repr__(self) -> str:
        return f"Model({self.function.name}, {self.space}, {self.noise.name} noise)"

    @property
    def outputs(self) -> int:
        """m, the number of data."""
        if self._outputs is None:
            return self.computed(self.space.typical[None]).shape[1] - len(self.computes)
        return self._outputs

    def predict(self, theta: Array) -> Array:
        """Predictions (n, m) at `theta` (n, d), refused where the noise cannot take them."""
        return self._evaluate(np.asarray(theta, dtype=float))[0][:, : self._outputs]

    def forecast(self, theta: Array) -> Array:
        """(n, w): the predictions, then the noise's free numbers. This is what `noise` takes.

        A step across the edge of a constraint stops there, so the function is never called beyond.
        Points that fail all get the forecast of one that works, and so add nothing new.
        """
        return self.attempt(theta)[0]

    def attempt(self, theta: Array) -> tuple[Array, Array]:
        """`forecast`, and (n,) whether each point worked. A likelihood must heed that."""
        constraint = self.space.constraint
        return self._evaluate(constraint.onto_edge(theta) if constraint else theta)

    def working(self, theta: Array) -> Array:
        """`theta` (n, d), with each point that fails replaced by the one whose forecast it gets."""
        if not self.may_fail or (worked := self.attempt(theta)[1]).all():
            return theta
        return np.where(worked[:, None], theta, self._find_stand_in()[0])

    def computed(self, theta: Array) -> Array:
        """(n, m + c): the predictions, then the numbers in `computes`. NaN where a point fails."""
        results = self._predict(theta)
        self.calls += len(theta)
        outputs = results.shape[1] - len(self.computes)
        if self._outputs is None:
            self.noise.check_outputs(outputs)
            self._outputs = outputs
        if outputs != self._outputs:
            raise InputError(
                f"{self.function.name} returned shape {results.shape}; earlier calls lead to "
                f"expect {(len(theta), self._outputs + len(self.computes))}"
            )
        if (valid := self.accepts(results, theta)).all():
            return results
        if not self.may_fail:
            row = int(np.argmin(valid))
            raise InputError(
                f"{self.function.name} must return {self.noise.expects}, but at "
                f"{self.space.describe(theta[row])} it returned "
                f"{np.array2string(results[row], threshold=8, precision=6)}"
            )
        self.failures += int((~valid).sum())
        return np.where(valid[:, None], results, np.nan)

    def accepts(self, results: Array, theta: Array) -> Array:
        """(n,) whether the noise can take these `computed` results at `theta`."""
        valid = self.noise.accepts(self._joined(results, theta, self._noise_columns))
        if self.computes:
            numbers = results[:, self._outputs :]
            valid &= ((numbers > 0) & (numbers < np.inf)).all(axis=1)
        return valid

    def forecast_of(self, results: Array, theta: Array, clean: bool = True) -> Array:
        """The forecasts that these `computed` results at `theta` stand for."""
        forecasts = self._joined(results, theta, self._noise_columns)
        return self.noise.clean(forecasts) if clean else forecasts

    def predict_any(self, theta: Array) -> Array:
        """Predictions (n, k) that the noise need not fit, as at new arguments it may not.

        They are NaN where a model that `may_fail` does.
        """
        results = self._predict(theta)
        self.calls += len(theta)
        predictions = results[:, : results.shape[1] - len(self.computes)]
        finite: Any = np.isfinite(predictions).all(axis=1)
        if self.may_fail:
            self.failures += int((~finite).sum())
            return np.where(finite[:, None], predictions, np.nan)
        if not finite.all():
            point = self.space.describe(theta[finite.argmin()])
            raise InputError(f"{self.function.name} is not finite at {point}")
        return predictions

    def columns(self, count: int | None = None) -> dict[str, Array]:
        """What tells `count` outputs apart: `group`, and arguments with an entry for each."""
        labels = {"group": self.layout.labels} if self.layout else {}
        return columns_among(labels | dict(self.function.args), count or self.outputs)

    def with_rows(self, sources: Array, **changes: Any) -> "Model":
        """Of a long table whose rows are copies of the rows `sources`, but for `changes`."""
        args = of_rows(self.function.args, self.outputs, sources) | changes
        model = copy(self)
        model._lay_out(replace(self.function, args=args), self.layout and self.layout.rows(sources))
        return model

    def with_args(self, **changes: Any) -> "Model":
        """The same model with some arguments replaced."""
        model = copy(self)
        model._lay_out(*self._changed(changes))
        return model

    def with_noise(self, noise: Noise) -> "Model":
        """The same function under another noise."""
        model = copy(self)
        model._given_noise = noise
        model._lay_out(self.function, self.layout)
        return model

    def derived(
        self, predict: Callable[[Array], Array], space: Space, noise: Noise, layout: Layout | None
    ) -> "Model":
        """A model whose function calls this one's `computed`, and so costs as much."""
        model = Model(predict, space, noise, computes=self.computes, may_fail=self.may_fail)
        model.costly, model.slowness, model.layout = self.costly, self.slowness, layout
        model.inexactness = self.inexactness
        return model

    def stand_in(self, computed: Callable[[Array], Array]) -> "Model":
        """A cheap model with the same outputs and noise, and this function for `computed`."""
        model = self.derived(computed, self.space, self.noise, self.layout)
        model.costly, model._outputs = False, self._outputs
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
            return self.computed(theta)[:, np.append(kept, np.ones(len(self.computes), bool))]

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
        """The normalised log p(x | theta), (m,) and (n, d) -> (n,).

        It is -inf outside a constraint, and at a point that fails.
        """
        data = real_array(observation, "the observation")
        if data.ndim == 1 and np.isnan(data).any():
            model, data = self.observed(data)
            return model.log_likelihood(data, theta)
        theta = np.asarray(theta, dtype=float)
        if not self.space.constraint:
            return self._log_likelihood(data, theta)
        values, allowed = np.full(len(theta), -np.inf), self.space.allowed(theta)
        if allowed.any():
            rows = data[allowed] if data.shape[:-1] == allowed.shape else data
            values[allowed] = self._log_likelihood(rows, theta[allowed])
        return values

    def as_simulator(self) -> Simulator:
        """The same model with its likelihood hidden."""
        if self.function.budget:
            raise InputError("a model with `calls` has too few to simulate from; use `fit`")
        return Simulator(self._draw, self.space)

    def _log_likelihood(self, data: Array, theta: Array) -> Array:
        forecasts, worked = self._evaluate(theta)
        values = self.noise.log_likelihood(data, forecasts)
        return values if worked.all() else np.where(worked, values, -np.inf)

    def _check_separable(self, part: Noise, kept: Array) -> None:
        """A user's family may link its outputs, and cutting its lists then gives no marginal."""
        if not self.noise.assumes_independence:
            return
        theta, rest = self.working(self.space.typical[None]), self.noise.part(~kept)
        results = self.computed(theta)
        forecast = self.noise.clean(self._joined(results, theta, self._noise_columns))
        data = self.noise.sample(forecast.repeat(4, axis=0), np.random.default_rng(0))
        total = self.noise.log_likelihood(data, forecast)
        for noise, rows in ((part, kept), (rest, ~kept)):
            numbers = self._joined(results, theta, self._columns_of(noise))[:, len(kept) :]
            own = np.hstack([forecast[:, : len(kept)][:, rows], numbers])
            total = total - noise.log_likelihood(data[:, rows], own)
        if np.abs(total).max() > 1e-6:
            raise InputError(
                "the outputs of this noise depend on each other, so none can be left out. "
                "Give its class a method `part(kept)` that returns their marginal"
            )

    def _draw(self, theta: Array, rng: np.random.Generator) -> Array:
        forecasts, worked = self.attempt(theta)
        data = self.noise.sample(forecasts, rng)
        return data if worked.all() else np.where(worked[:, None], data, np.nan)

    def _changed(self, changes: Mapping[str, Any]) -> tuple[UserFunction, Layout | None]:
        changes = {  # a typed list of text takes the place of a column
            key: np.asarray(value) if isinstance(self.function.args.get(key), np.ndarray) else value
            for key, value in changes.items()
        }
        layout, args = self.layout, {**self.function.args, **changes}
        if self.grouping and layout:
            layout, args = self.grouping.relaid(layout, self.function.args, changes)
        return replace(self.function, args=args), layout

    def _columns_of(self, noise: Noise) -> list[int]:
        """Where the free numbers of `noise` stand, among the computed ones and then theta's."""
        places = {name: i for i, name in enumerate([*self.computes, *self.space.names])}
        return [places[name] for name in noise.parameters]

    def _joined(self, results: Array, theta: Array, columns: list[int]) -> Array:
        """The predictions among `results`, then a noise's numbers from its `columns`."""
        if not (columns or self.computes):
            return results
        numbers = np.hstack([results[:, self._outputs :], theta]) if self.computes else theta
        return np.concatenate([results[:, : self._outputs], numbers[:, columns]], axis=1)

    def _evaluate(self, theta: Array) -> tuple[Array, Array]:
        results = self.computed(theta)
        worked = ~np.isnan(results[:, 0])
        forecasts = self._joined(results, theta, self._noise_columns)
        if self.may_fail and not worked.all():
            forecasts = np.where(worked[:, None], forecasts, self._find_stand_in()[1])
        return self.noise.clean(forecasts), worked

    def _find_stand_in(self) -> tuple[Array, Array]:
        """A point (1, d) that works, and its forecast: the same whatever was asked before."""
        if self._stand_in is None:
            draws = self.space.sample(_TRIES, generator(0, "stand-in"))
            for point in np.vstack([self.space.typical, draws])[:, None]:
                if not np.isnan(results := self.computed(point)).any():
                    self._stand_in = point, self._joined(results, point, self._noise_columns)
                    break
            else:
                raise InputError(
                    f"{self.function.name} failed at all of {_TRIES} draws of the prior, such as "
                    f"{self.space.describe(point[0])}"
                )
        return self._stand_in


def checked_length(observation: ArrayLike, outputs: int) -> Array:
    """`observation` as (m,) finite numbers."""
    data = finite_array(observation, "the observation").ravel()
    if len(data) != outputs:
        raise InputError(f"the observation has {len(data)} numbers, but the model gives {outputs}")
    return data
