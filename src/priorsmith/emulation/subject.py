"""What an emulator needs of a model, be it one of predictions or a bare log-likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space
from priorsmith.models.budget import Calls
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model

_MOST_NUDGED = 200  # outputs whose noise is measured; that of the others is interpolated


@dataclass(frozen=True, eq=False)
class Subject:
    """Its results are predictions and then the numbers that it `computes`, or else one log L."""

    model: Fittable

    @property
    def space(self) -> Space:
        return self.model.space

    @property
    def scalar(self) -> bool:
        return isinstance(self.model, Likelihood)

    @property
    def spent(self) -> int:
        budget = self.model.function.budget
        return budget.spent if budget else self.model.calls

    def call(self, theta: Array) -> Calls:
        if isinstance(self.model, Model):
            return Calls(theta, self.model.computed(theta))
        values = self.model.log_likelihood(None, theta)[:, None]
        return Calls(theta, np.where(values > -np.inf, values, np.nan))

    def batch(self, role: str, theta: Array) -> Calls:
        """`call`, of the points that a resumed run chose before it was stopped."""
        function = self.model.function
        return self.call(
            function.budget.agreed(function, role, theta) if function.budget else theta
        )

    def stand_in(self, function: Callable[[Array], Array]) -> Fittable:
        """The model, with `function` for its results."""
        if isinstance(self.model, Model):
            return self.model.stand_in(function)
        return Likelihood(lambda theta: function(theta)[:, 0], self.space)

    @cached_property
    def of_noise(self) -> Array:
        """(d,) the parameters that the noise takes."""
        names = self.model.noise.parameters if isinstance(self.model, Model) else ()
        return np.isin(self.space.names, names)

    def errors(self, calls: Calls, found: Array) -> Array:
        """(n, ...) how far `found` (n, ..., w) lies from the results, in noise widths or nats."""
        rows = found.reshape(len(calls), -1, found.shape[-1])
        if not isinstance(self.model, Model):
            return np.abs(rows - calls.results[:, None]).reshape(found.shape[:-1])
        with np.errstate(invalid="ignore"):  # a row of zeros has no shares
            base = self.model.forecast_of(calls.results, calls.theta)
        theta = calls.theta.repeat(rows.shape[1], axis=0)
        other = self.model.forecast_of(rows.reshape(len(theta), -1), theta, clean=False)
        nearby = np.concatenate([base[:, None], other.reshape(*rows.shape[:2], -1)], axis=1)
        with np.errstate(all="ignore"):
            places = self.model.noise.embed_near(base, nearby)
            return np.linalg.norm(places[:, 1:] - places[:, :1], axis=2).reshape(found.shape[:-1])

    def widths(self, call: Calls, steps: Array) -> Array:
        """(w,) the noise's width in each result of one call, measured by these `steps` (w,)."""
        count = len(steps)
        if self.scalar:
            return np.ones(count)
        chosen = np.unique(np.linspace(0, count - 1, _MOST_NUDGED).round().astype(int))
        moves = np.zeros((len(chosen), count))
        moves[np.arange(len(chosen)), chosen] = steps[chosen]
        sizes = np.fmax(*(self.errors(call, (call.results + s * moves)[None])[0] for s in (1, -1)))
        widths = steps[chosen] / np.nan_to_num(sizes, posinf=0).clip(min=1e-30)
        return np.exp(np.interp(np.arange(count), chosen, np.log(widths)))

    def accepts(self, results: Array, theta: Array) -> Array:
        if not isinstance(self.model, Model):
            return np.isfinite(results[:, 0])
        return self.model.accepts(results, theta)
