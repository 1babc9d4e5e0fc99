"""Weighted points: the form of every prior and posterior that is computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.results import Tabular


@dataclass(frozen=True, eq=False)
class WeightedPoints(Tabular):
    """`points` (n, d) in the columns `names`, and `weights` (n,) that add up to one."""

    names: tuple[str, ...]
    points: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        heading = f"{len(self)} weighted points, effectively {self.effective_sample_size:.1f}"
        return "\n".join([heading, *self.describe()])

    def describe(self) -> list[str]:
        """A line for each column of numbers, with its mean and standard deviation."""
        if self.points.dtype.kind == "U":
            return []
        columns = zip(self.names, self.mean(), self.standard_deviation(), strict=True)
        return [f"  {name} = {mean:.6g} ± {width:.3g}" for name, mean, width in columns]

    @property
    def effective_sample_size(self) -> float:
        """Kish's (Σ w)² / Σ w²."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

    def columns(self, names: Sequence[str]) -> "WeightedPoints":
        for name in set(names) - set(self.names):
            raise InputError(unknown_name("parameter", name, self.names))
        chosen = [self.names.index(name) for name in names]
        return WeightedPoints(tuple(names), self.points[:, chosen], self.weights)

    def mean(self) -> Array:
        return self.weights @ self.points

    def covariance(self) -> Array:
        centred = self.points - self.mean()
        return centred.T @ (centred * self.weights[:, None])

    def standard_deviation(self) -> Array:
        return np.sqrt(np.diag(self.covariance()))

    def quantiles(self, levels: list[float]) -> Array:
        """(len(levels), d)."""
        return np.quantile(self.points, levels, axis=0, weights=self.weights, method="inverted_cdf")

    def resample(self, count: int, rng: np.random.Generator) -> Array:
        """(count, d) points of equal weight, by systematic resampling, in random order."""
        return self.points[rng.permutation(systematic_rows(self.weights, count, rng))]

    def to_columns(self) -> dict[str, Any]:
        return dict(zip(self.names, self.points.T, strict=True)) | {"weight": self.weights}


def systematic_rows(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` rows in rising order, each as often as its weight asks, to within one."""
    positions = (np.arange(count) + rng.random()) / count * weights.sum()
    return np.searchsorted(np.cumsum(weights), positions).clip(max=len(weights) - 1)
