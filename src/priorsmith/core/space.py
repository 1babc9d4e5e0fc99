"""Named parameters, their bounds and the distributions that the user gave them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name

_LOG_SCALED = ("loguniform", "reciprocal")
_SMALLEST_TAIL = 1e-16  # keeps the quantiles of an unbounded distribution finite


class Space:
    """Independent parameters, each `(lower, upper)` or a frozen `scipy.stats` distribution."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        if "weight" in parameters:
            raise InputError("a parameter cannot be named 'weight': results use that column")
        self.parameters = dict(parameters)
        self.names = tuple(parameters)
        bounds = np.array([_bounds(*item) for item in parameters.items()]).reshape(-1, 2)
        self.lower: Array = bounds[:, 0].copy()
        self.upper: Array = bounds[:, 1].copy()
        given = list(parameters.values())
        self.families = tuple(map(_family, given))  # scipy's names; bounds alone are "uniform"
        self._flat = np.flatnonzero([not _is_distribution(entry) for entry in given])
        self._groups = _group_equal_distributions(given)
        self.log_scaled = np.isin(self.families, _LOG_SCALED)

    def __repr__(self) -> str:
        ranges = zip(self.names, self.lower, self.upper, strict=True)
        return "Space(" + ", ".join(f"{name} in [{a:g}, {b:g}]" for name, a, b in ranges) + ")"

    @property
    def dimension(self) -> int:
        return len(self.names)

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.upper - self.lower).all())

    @property
    def discrete(self) -> Array:
        """(d,) whether each parameter takes whole numbers only."""
        return np.array([hasattr(entry, "pmf") for entry in self.parameters.values()], dtype=bool)

    def require_box(self, purpose: str) -> None:
        """Refuse `purpose` unless every parameter is continuous between finite bounds."""
        for name, width, whole in zip(
            self.names, self.upper - self.lower, self.discrete, strict=True
        ):
            if not np.isfinite(width):
                raise InputError(f"{purpose} needs bounds, but parameter '{name}' is unbounded")
            if whole:
                raise InputError(f"{purpose} needs a continuous range, but '{name}' is discrete")

    def index(self, name: str) -> int:
        if name not in self.parameters:
            raise InputError(unknown_name("parameter", name, self.names))
        return self.names.index(name)

    def subspace(self, names: Iterable[str]) -> "Space":
        return Space({name: self.parameters[self.names[self.index(name)]] for name in names})

    def describe(self, point: Array) -> str:
        """One point, as messages show it."""
        return ", ".join(
            f"{name}={value:.6g}" for name, value in zip(self.names, point, strict=True)
        )

    def from_box(self, unit: Array) -> Array:
        """Map [0, 1]^d onto the bounds: linearly, or in the logarithm for a log-uniform range."""
        theta = self.lower * (1 - unit) + self.upper * unit
        for i in np.flatnonzero(self.log_scaled):
            theta[..., i] = self.lower[i] ** (1 - unit[..., i]) * self.upper[i] ** unit[..., i]
        return np.clip(theta, self.lower, self.upper)

    def to_box(self, theta: Array) -> Array:
        unit = (theta - self.lower) / (self.upper - self.lower)
        for i in np.flatnonzero(self.log_scaled):
            unit[..., i] = np.log(theta[..., i] / self.lower[i]) / np.log(
                self.upper[i] / self.lower[i]
            )
        return unit

    def from_unit(self, unit: Array) -> Array:
        """The given distributions' quantiles: uniform draws (..., d) become prior draws."""
        theta = np.empty(unit.shape)
        flat = self._flat
        theta[..., flat] = self.lower[flat] + (self.upper - self.lower)[flat] * unit[..., flat]
        for distribution, columns in self._groups:
            inside = unit[..., columns].clip(_SMALLEST_TAIL, 1 - _SMALLEST_TAIL)
            theta[..., columns] = distribution.ppf(inside)
        return np.clip(theta, self.lower, self.upper)

    def to_unit(self, theta: Array) -> Array:
        unit = np.empty(theta.shape)
        flat = self._flat
        unit[..., flat] = (theta[..., flat] - self.lower[flat]) / (self.upper - self.lower)[flat]
        for distribution, columns in self._groups:
            unit[..., columns] = distribution.cdf(theta[..., columns])
        return unit

    def log_prior(self, theta: Array) -> Array:
        """The log density (..., d) -> (...) of the given distributions; -inf outside the bounds."""
        total = np.full(theta.shape[:-1], -np.log((self.upper - self.lower)[self._flat]).sum())
        for distribution, columns in self._groups:
            log_density = getattr(distribution, "logpmf", None) or distribution.logpdf
            total += log_density(theta[..., columns]).sum(axis=-1)
        return np.where(
            ((theta >= self.lower) & (theta <= self.upper)).all(axis=-1), total, -np.inf
        )

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.from_unit(rng.random((count, self.dimension)))


def as_space(parameters: Space | Mapping[str, Any]) -> Space:
    return parameters if isinstance(parameters, Space) else Space(parameters)


def _is_distribution(entry: Any) -> bool:
    return hasattr(entry, "ppf")


def _family(entry: Any) -> str:
    if not _is_distribution(entry):
        return "uniform"
    return getattr(getattr(entry, "dist", None), "name", None) or "other"


def _bounds(name: str, entry: Any) -> tuple[float, float]:
    if _is_distribution(entry):
        lower, upper = map(float, entry.support())
        if not lower < upper:
            raise InputError(f"parameter '{name}': its distribution's arguments are not valid")
        return lower, upper
    try:
        lower, upper = map(float, entry)
    except (TypeError, ValueError) as error:
        message = f"parameter '{name}' needs (lower, upper) or a frozen scipy.stats distribution"
        raise InputError(message) from error
    if not (np.isfinite([lower, upper]).all() and lower < upper):
        raise InputError(
            f"parameter '{name}': bounds must be finite, lower first, not [{lower}, {upper}]"
        )
    return lower, upper


def _group_equal_distributions(given: list[Any]) -> list[tuple[Any, list[int]]]:
    """Columns that share a distribution, so that scipy's cost per call is paid once for them."""
    groups: dict[str, tuple[Any, list[int]]] = {}
    for column, entry in enumerate(given):
        if _is_distribution(entry):
            import scipy.stats

            stock = type(getattr(scipy.stats, _family(entry), None)) is type(
                getattr(entry, "dist", entry)
            )
            key = repr((_family(entry), entry.args, entry.kwds) if stock else id(entry))
            groups.setdefault(key, (entry, []))[1].append(column)
    return list(groups.values())
