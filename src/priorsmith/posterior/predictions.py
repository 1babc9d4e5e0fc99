"""What a posterior implies: predictions with intervals, and derived quantities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError, under
from priorsmith.core.points import WeightedPoints, systematic_rows
from priorsmith.core.results import Tabular, aligned
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.function import UserFunction
from priorsmith.models.groups import columns_among
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator, failed_rows

LEVELS = [0.025, 0.16, 0.5, 0.84, 0.975]
_DRAWS, _COSTLY_DRAWS = 4000, 1000
_MOST_NUMBERS = 20_000_000
_MOST_FAILED = 0.005  # of the weight; more would move the ends of a 95% interval
_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Predictions(Tabular):
    """`quantiles` (5, k) at LEVELS. `labels` are columns that say which output is which.

    A simulator has no prediction apart from its noise, so `noisy` is true for one.
    """

    quantiles: Array
    labels: dict[str, Array]
    noisy: bool = False

    @property
    def median(self) -> Array:
        return self.quantiles[2]

    @property
    def lower(self) -> Array:
        return self.quantiles[0]

    @property
    def upper(self) -> Array:
        return self.quantiles[-1]

    def to_columns(self) -> dict[str, Any]:
        own = {"median": self.median, "lower": self.lower, "upper": self.upper}
        own |= {"lower_68": self.quantiles[1], "upper_68": self.quantiles[3]}
        labels = {key: values for key, values in self.labels.items() if key not in own}
        if sum(np.array_equal(values, labels.get("group", ())) for values in labels.values()) > 1:
            del labels["group"]  # an argument says the same
        return {"output": np.arange(1, len(self.median) + 1)} | labels | own

    def __repr__(self) -> str:
        columns = self.to_columns()
        rows = [
            [f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in zip(*(values[:_SHOWN] for values in columns.values()), strict=True)
        ]
        noise = "with" if self.noisy else "without"
        heading = f"{len(self.median)} predictions, {noise} the noise; lower and upper hold 95%"
        return "\n".join([heading, *aligned([list(columns), *rows])])


def thinned(
    model: Model, posterior: WeightedPoints, draws: int | None, seed: int
) -> WeightedPoints:
    """As many points as are worth a call. One that is drawn twice is called once."""
    require_whole(posterior, model.space.names)
    outputs = model.predict_any(posterior.points[posterior.weights.argmax(), None]).shape[1]
    usual = min(_COSTLY_DRAWS if model.costly else _DRAWS, max(_MOST_NUMBERS // outputs, 200))
    rows = systematic_rows(posterior.weights, draws or usual, generator(seed, "predictions"))
    rows, repeats = np.unique(rows, return_counts=True)
    return WeightedPoints(posterior.names, posterior.points[rows], repeats / repeats.sum())


def quantiles_of(values: Array, weights: Array) -> Array:
    """(n, k) -> (5, k). Rows of NaN are points at which the model failed."""
    if (failed := np.isnan(values[:, 0])).any():
        if (share := weights[failed].sum() / weights.sum()) > _MOST_FAILED:
            raise InputError(f"the model fails for {share:.0%} of the posterior")
        values, weights = values[~failed], weights[~failed]
    return WeightedPoints((), values, weights).quantiles(LEVELS)


def predictions(
    model: Model | Simulator, posterior: WeightedPoints, draws: int | None = None, seed: int = 0
) -> Predictions:
    if isinstance(model, Simulator):
        data = simulations(model, posterior, draws or _COSTLY_DRAWS, seed)
        labels = columns_among(model.function.args, data.shape[1])
        return Predictions(quantiles_of(data, np.ones(len(data))), labels, noisy=True)
    points = thinned(model, posterior, draws, seed)
    values = model.predict_any(points.points)
    return Predictions(quantiles_of(values, points.weights), model.columns(values.shape[1]))


def simulations(simulator: Simulator, posterior: WeightedPoints, count: int, seed: int) -> Array:
    """Those of `count` simulations from the posterior that did not fail."""
    require_whole(posterior, simulator.space.names)
    theta = posterior.resample(count, generator(seed, "predictions"))
    data = simulator.run(theta, child_seed(seed, "predictions"))
    if failed_rows(data).all():
        raise InputError("every simulation from the posterior failed")
    return data[~failed_rows(data)]


def derived_quantities(
    posterior: WeightedPoints, functions: Mapping[str, Callable[[Array], Any]]
) -> WeightedPoints:
    """A column for each of `functions`, which map θ (n, d) to (n,), with the samples' weights."""
    columns = []
    for name, function in functions.items():
        with under(f"derived quantity '{name}'"):
            if name == "weight":
                raise InputError("results use that name for the weights")
            columns.append(_as_column(function, posterior))
    return WeightedPoints(tuple(functions), np.column_stack(columns), posterior.weights)


def require_whole(posterior: WeightedPoints, names: tuple[str, ...]) -> None:
    if posterior.names != names:
        raise InputError("predictions need the joint posterior of all the model's parameters")


def _as_column(function: Callable[[Array], Any], posterior: WeightedPoints) -> Array:
    def column(theta: Array) -> Array:
        values = real_array(function(theta), "what it returns")
        return values[:, None] if values.ndim == 1 else values

    column.__name__, column.__module__ = getattr(function, "__name__", "it"), "user"
    values = UserFunction(column, names=posterior.names)(posterior.points)
    if values.shape[1] != 1:
        raise InputError(f"it must return one number for each point, not {values.shape[1]}")
    if (wrong := ~np.isfinite(values[:, 0]) & (posterior.weights > 0)).any():
        point = dict(zip(posterior.names, posterior.points[wrong][0].tolist(), strict=True))
        raise InputError(f"it is not finite at {point}")
    return np.nan_to_num(values[:, 0], posinf=0, neginf=0)
