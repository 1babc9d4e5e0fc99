"""The part of θ that an experiment is for: all of it, some parameters, or a derived quantity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.information.continuous.view import Quantity
from priorsmith.models.function import describe_exception


@dataclass(frozen=True, eq=False)
class Target:
    """`quantity` is None for all the parameters. `columns` are those of a subset, and `derived`
    are the names of a derived quantity's columns."""

    description: str = "all the parameters"
    quantity: Quantity | None = None
    columns: list[int] = field(default_factory=list)
    derived: tuple[str, ...] = ()

    @classmethod
    def read(cls, space: Space, about: Sequence[str] | Callable[[Array], Any]) -> "Target":
        with under("about"):
            if callable(about):
                return _derived(space, about)
            columns = [space.index(name) for name in about]
        if len(columns) in (0, space.dimension):
            return cls()
        return cls(", ".join(about), lambda theta: theta[:, columns], columns)

    def widths(self, space: Space, first: Array, second: Array) -> Array:
        """Widths of the parameters and then of `derived`, from pairs of draws."""
        gaps, period = first - second, (space.upper - space.lower)[space.periodic]
        gaps[:, space.periodic] = (gaps[:, space.periodic] + period / 2) % period - period / 2
        if self.derived and self.quantity:
            gaps = np.hstack([gaps, self.quantity(first) - self.quantity(second)])
        return spread(gaps)


def spread(gaps: Array) -> Array:
    """Mean widths, from the `gaps` (n, k) between pairs of draws of many distributions.

    For normal ones that is the mean standard deviation. A mean square would rest on a few gaps.
    """
    return np.abs(gaps).mean(axis=0) * np.sqrt(np.pi) / 2


def _derived(space: Space, function: Callable[[Array], Any]) -> Target:
    name = getattr(function, "__name__", "quantity")

    def quantity(theta: Array) -> Array:
        try:
            values = np.array(function(theta.copy()), dtype=float)
        except Exception as error:
            raise InputError(f"{name} raised {describe_exception(error)}") from error
        if values.ndim not in (1, 2) or len(values) != len(theta):
            raise InputError(
                f"{name} returned shape {values.shape} for theta of shape {theta.shape}; "
                f"expected ({len(theta)},), or one row per point"
            )
        values = values.reshape(len(theta), -1)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise InputError(f"{name} is not finite at {space.describe(theta[finite.argmin()])}")
        return values

    trial = quantity(space.sample(257, generator(0, "target")))
    if not np.ptp(trial, axis=0).all():
        raise InputError(f"{name} is the same at every point, so there is nothing to learn of it")
    names = [f"{name} {i + 1}" for i in range(trial.shape[1])] if trial.shape[1] > 1 else [name]
    return Target(name, quantity, derived=tuple(names))
