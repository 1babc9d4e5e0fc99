"""Weighted points: the form of every prior and posterior that is computed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from priorsmith.core.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """`points` (n, d) in the columns `names`, and `weights` (n,) that add up to one."""

    names: tuple[str, ...]
    points: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def effective_sample_size(self) -> float:
        """Kish's (Σ w)² / Σ w²."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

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
        positions = (np.arange(count) + rng.random()) / count * self.weights.sum()
        chosen = np.searchsorted(np.cumsum(self.weights), positions).clip(max=len(self) - 1)
        return self.points[rng.permutation(chosen)]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.points, columns=list(self.names)).assign(weight=self.weights)
