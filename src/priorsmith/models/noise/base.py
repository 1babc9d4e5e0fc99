"""What a noise family provides. Solvers know a family through this interface alone."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from priorsmith.core.arrays import Array


class Noise(ABC):
    """p(x | y), for predictions y and data x, both (..., m).

    The constructor's arguments are the keys under `noise` in a study file.
    """

    expects: ClassVar[str] = "finite numbers"

    def accepts(self, predictions: Array) -> Array:
        """(n, m) -> (n,) whether each row is what the family `expects`."""
        return np.isfinite(predictions).all(axis=-1)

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
