"""A model that is known only by its log-likelihood."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.core.space import Space, as_space
from priorsmith.models.budget import budget_of
from priorsmith.models.function import UserFunction
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian


class Likelihood:
    """`log_likelihood(theta, **args)` maps (n, d) to (n,), and holds its own data.

    It may return -inf, and NaN counts as that. The other keywords are those of `Model`.
    """

    def __init__(
        self,
        log_likelihood: Callable[..., Any],
        parameters: Space | Mapping[str, Any],
        *,
        args: Mapping[str, Any] | None = None,
        vectorized: bool = True,
        constraint: Callable[[Array], Any] | None = None,
        correlation: ArrayLike | None = None,
        periodic: Iterable[str] | None = None,
        costly: bool | None = None,
        calls: int | None = None,
        batch: int | None = None,
    ) -> None:
        self.space = as_space(
            parameters, constraint=constraint, correlation=correlation, periodic=periodic
        )
        self.function = UserFunction(
            _as_column(log_likelihood, vectorized),
            dict(args or {}),
            vectorized,
            names=self.space.names,
            budget=budget_of(calls, batch),
        )
        self.costly = not vectorized if costly is None else costly
        self.calls = 0

    def __repr__(self) -> str:
        return f"Likelihood({self.function.name}, {self.space})"

    @cached_property
    def curve(self) -> Model:
        """The log-likelihood as one prediction, compressed so that far slopes do not dominate."""

        def compressed(theta: Array) -> Array:
            return np.arcsinh(self.log_likelihood(None, theta).clip(-1e12, 1e12))[:, None]

        model = Model(compressed, self.space, Gaussian(1))
        model.costly = self.costly
        return model

    def derived(self, expand: Callable[[Array], Array], space: Space) -> "Likelihood":
        """As a function of the parameters of `space`, which `expand` turns into this one's."""
        likelihood = Likelihood(lambda theta: self.log_likelihood(None, expand(theta)), space)
        likelihood.costly = self.costly
        return likelihood

    def observed(self, observation: ArrayLike | None) -> tuple["Likelihood", Array]:
        """As `Model.observed`, with no data."""
        if observation is not None and np.size(observation):
            raise InputError(
                "a `log_likelihood` model takes no `observation`: pass its data under `args`"
            )
        return self, np.empty(0)

    def log_likelihood(self, observation: Any, theta: Array) -> Array:
        """(n, d) -> (n,), and -inf outside a constraint. `observation` is not used."""
        theta = np.asarray(theta, dtype=float)
        values, allowed = np.full(len(theta), -np.inf), self.space.allowed(theta)
        if allowed.any():
            values[allowed] = self.function(theta[allowed])[:, 0]
            self.calls += int(allowed.sum())
        if (values == np.inf).any():
            point = self.space.describe(theta[values.argmax()])
            raise InputError(f"{self.function.name} returned +inf at {point}")
        return np.where(np.isnan(values), -np.inf, values)


Fittable = Model | Likelihood


def has_budget(model: object) -> bool:
    """Whether it was given `calls`."""
    return isinstance(model, Fittable) and model.function.budget is not None


def _as_column(function: Callable[..., Any], vectorized: bool) -> Callable[..., Any]:
    @wraps(function)
    def column(theta: Array, **args: Any) -> Any:
        values = function(theta, **args)
        if values is None or (vectorized and theta.ndim == 1):  # for `UserFunction` to explain
            return values
        shape = theta.shape[:-1]
        if np.shape(values) not in (shape, (*shape, 1)):
            hint = ". If it takes one point at a time, set `vectorized: false`" * vectorized
            raise InputError(
                f"{column.__name__} returned shape {np.shape(values)} for theta of shape "
                f"{theta.shape}; expected {shape}, one log-likelihood for each point{hint}"
            )
        return real_array(values, f"what {column.__name__} returns").reshape(*shape, 1)

    return column


def refuse_likelihood(model: object, purpose: str) -> None:
    if isinstance(model, Likelihood):
        raise InputError(
            f"{purpose} needs the data that a model could give, and a `log_likelihood` knows only "
            "those observed. Give `predict` and `noise`, or `simulate`"
        )
