"""A posterior, whether it comes from a likelihood or from simulations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings

INTERVALS = {"68": [0.16, 0.84], "95": [0.025, 0.975]}


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Tabular):
    """Weighted samples. `periods` has the range of each periodic parameter."""

    posterior: WeightedPoints
    effective_sample_size: float
    warnings: tuple[str, ...] = ()
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    missing_data: int = 0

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

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "effective_sample_size": self.effective_sample_size,
            "parameters": self.parameters(),
            "missing_data": self.missing_data,
            "warnings": list(self.warnings),
        }
