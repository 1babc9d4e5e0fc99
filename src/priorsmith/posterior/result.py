"""A posterior, whether it comes from a likelihood or from simulations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.core.seeds import generator
from priorsmith.posterior.bands import Bands
from priorsmith.posterior.next_prior import as_prior
from priorsmith.posterior.predictions import Predictions, derived_quantities
from priorsmith.posterior.source import Source
from priorsmith.settings.report import BandsSettings, ReportSettings

INTERVALS = {"68": [0.16, 0.84], "95": [0.025, 0.975]}


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Tabular):
    """Weighted samples. `periods` has the range of each periodic parameter."""

    posterior: WeightedPoints
    effective_sample_size: float
    warnings: tuple[str, ...] = ()
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    log_scaled: tuple[str, ...] = ()  # the parameters whose prior is flat in the logarithm
    missing_data: int = 0
    source: Source | None = field(default=None, init=False)  # which is not saved

    def __repr__(self) -> str:
        lines = [
            f"  {name} = {entry['mean']:.6g} ± {entry['standard_deviation']:.3g}"
            for name, entry in self.parameters().items()
        ]
        return with_warnings([self.heading(), *lines], self.warnings)

    def heading(self) -> str:
        return f"Posterior of {self.effective_sample_size:.0f} effective samples"

    def to_columns(self) -> dict[str, Any]:
        return self.posterior.to_columns()

    def unwrapped(self) -> WeightedPoints:
        """The samples, with periodic columns moved by whole periods to lie about their mean.

        The mean is within the parameter's range; samples and intervals may reach past it.
        """
        samples = self.posterior
        points = samples.points.copy()
        for name, (lower, upper) in self.periods.items():
            column, period = samples.names.index(name), upper - lower
            turns = (points[:, column] - lower) / period
            centre = np.angle(samples.weights @ np.exp(2j * np.pi * turns)) / (2 * np.pi)
            turns -= np.round(turns - centre)
            points[:, column] = lower + period * (turns - np.floor(samples.weights @ turns))
        return WeightedPoints(samples.names, points, samples.weights)

    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each parameter's mean, standard deviation, median and central intervals."""
        samples = self.unwrapped()
        quantiles = samples.quantiles([0.5, *INTERVALS["68"], *INTERVALS["95"]])
        columns: dict[str, Array] = {
            "mean": samples.mean(),
            "standard_deviation": samples.standard_deviation(),
            "median": quantiles[0],
            "interval_68": quantiles[1:3].T,
            "interval_95": quantiles[3:].T,
        }
        return {
            name: {key: values[i].tolist() for key, values in columns.items()}
            for i, name in enumerate(samples.names)
        }

    def interval_columns(self) -> dict[str, Any]:
        """A row for each parameter, with its central 95%."""
        rows = self.parameters()
        keys = ("mean", "standard_deviation", "median")
        lower, upper = zip(*(row["interval_95"] for row in rows.values()), strict=True)
        moments = {key: [row[key] for row in rows.values()] for key in keys}
        return {"name": list(rows), **moments, "lower": lower, "upper": upper}

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "effective_sample_size": self.effective_sample_size,
            "parameters": self.parameters(),
            "missing_data": self.missing_data,
            "warnings": list(self.warnings),
        }

    def of(
        self,
        model: Any,
        observation: Any = None,
        settings: ReportSettings | None = None,
        seed: int = 0,
    ) -> Self:
        """Name the model and data of a result that was loaded, so that it can predict."""
        source = Source(model, observation, settings or ReportSettings(), seed)
        object.__setattr__(self, "source", source)
        return self

    def predict(self, **args: Any) -> Predictions:
        """Medians and intervals of the predictions, with these arguments of the model replaced."""
        return self._known_source().predictions(self.posterior, args)

    def derive(self, **functions: Callable[[Array], Any]) -> "Posterior":
        """The posterior of quantities, each a function from θ (n, d) to (n,)."""
        return Posterior(
            posterior=derived_quantities(self.posterior, functions),
            effective_sample_size=self.effective_sample_size,
        )

    @cached_property
    def predictions(self) -> Predictions:
        """Those that the setting `predict` asks for; without it, those of the data."""
        return self.predict()

    @cached_property
    def derived(self) -> "Posterior | None":
        """The quantities that the setting `derived` asks for."""
        functions = self._known_source().settings.derived
        return self.derive(**functions) if functions else None

    def bands(self, **plot: Any) -> Bands:
        """The numbers behind `plot("bands")`. `plot` are the keys of the setting of that name."""
        settings = BandsSettings.read(plot) if plot else None
        return self._known_source().bands(self.posterior, settings, self.simulated_data())

    def simulated_data(self) -> Array | None:
        """(n, m) simulations from this posterior, if some were made."""
        return None

    def plot(self, kind: str = "corner", **options: Any) -> Any:
        """A matplotlib figure: `corner`, `bands` over the data, or `profiles`."""
        # By name, since a change to a figure must not make the workflow compute anything.
        figures = import_module(f"{__name__.partition('.')[0]}.figures.posterior")
        return figures.posterior_figure(self, kind, **options)

    def as_prior(self, *names: str) -> dict[str, Any]:
        """`parameters` for a new model: the joint posterior of `names`, or of all."""
        samples = self.posterior.columns(names) if names else self.posterior
        space = self.source.model.space if self.source else None
        ranges = {
            name: space.marginals[space.index(name)] for name in samples.names if space is not None
        }
        return as_prior(samples, ranges)

    def to_anesthetic(self) -> Any:
        """`anesthetic.Samples`, with the weights."""
        from anesthetic import Samples

        samples = self.unwrapped()
        return Samples(samples.points, columns=list(samples.names), weights=samples.weights)

    def to_arviz(self, draws: int | None = None, seed: int = 0) -> Any:
        """ArviZ's own form of the samples, with equal weights. Needs the extra `arviz`.

        The draws are independent, and are dealt into four chains. By default there are as many as
        are effective, since ArviZ would count each repeat as a new sample.
        """
        import arviz
        import xarray

        samples, length = self.unwrapped(), int(draws or self.effective_sample_size) // 4
        chains = samples.resample(4 * length, generator(seed, "arviz")).T.reshape(-1, 4, length)
        variables = {n: (("chain", "draw"), c) for n, c in zip(samples.names, chains, strict=True)}
        places = {"chain": np.arange(4), "draw": np.arange(length)}
        tree = xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, places)})
        # ArviZ 1 takes the tree itself, but needs Python 3.12.
        return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree

    def _known_source(self) -> Source:
        if self.source is None:
            raise InputError("this result was loaded: call `.of(model, observation)` on it first")
        return self.source
