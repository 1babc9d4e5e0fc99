"""What a noise family provides. Solvers know a family through this interface alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from priorsmith.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A rule for summing over the outputs `columns`, which are independent of all the others.

    `nodes` (N, columns) are values of the data, in rising order of their first column.
    """

    columns: slice
    nodes: Array
    log_weights: Array


class Noise(ABC):
    """p(x | y), for predictions y and data x, both (..., m).

    The constructor's arguments are the keys under `noise` in a study file. The four abstract
    methods are all that a family needs; the rest add checks, speed, or sums in place of sampling.
    """

    expects: ClassVar[str] = "finite numbers"
    normal: ClassVar[bool] = False  # whether embed(x) - embed(y) is standard normal

    def accepts(self, predictions: Array) -> Array:
        """(n, m) -> (n,) whether each row is what the family `expects`."""
        return np.all(np.isfinite(predictions), axis=-1)

    def clean(self, predictions: Array) -> Array:
        """Remove rounding that `accepts` forgives, such as a probability of 1 + 1e-16."""
        return predictions

    def check_outputs(self, outputs: int) -> None:  # noqa: B027
        """Raise InputError if the family's settings do not fit this many outputs."""

    def check_data(self, data: Array) -> None:  # noqa: B027
        """Raise InputError if no prediction could give these (m,) data."""

    @abstractmethod
    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        """One draw of x for each row."""

    @abstractmethod
    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        """The normalised log p(x | y), broadcast over the leading axes."""

    @abstractmethod
    def embed(self, predictions: Array) -> Array:
        """Coordinates in which the noise is 1 wide: their Euclidean metric is Fisher's."""

    @abstractmethod
    def residuals(self, data: Array, predictions: Array) -> Array:
        """Signed residuals whose squares add up to -2 log p(x | y), plus a term free of y."""

    def mean(self, predictions: Array) -> Array:
        """E[x | y], for drawing predictions over data."""
        return predictions

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        """log p(x | y) for every pair, (N, m) and (n, m) -> (n, N), with no entry infinite."""
        rows = [self.log_likelihood(data, prediction) for prediction in predictions]
        return np.maximum(rows, -1e30)

    def natural(self, predictions: Array) -> tuple[Array, Array] | None:
        """η (..., m) and A (...), if log p(x | y) = x·η(y) - A(y) + h(x)."""
        return None

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        """(N, m) draws at one prediction. A family may make them from the evenly spread normals."""
        return self.sample(np.broadcast_to(prediction, normals.shape), rng)

    def reach(self, predictions: Array) -> tuple[Array, Array]:
        """Limits (m,) that data from these (n, m) predictions pass with a chance below 1e-11."""
        far = np.full(predictions.shape[1], np.inf)
        return -far, far

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        """Rules for all data from `low` to `high`, at most `step` noise widths apart.

        None if the family has no such rule, or if one would pass `limit` nodes.
        """
        return None
