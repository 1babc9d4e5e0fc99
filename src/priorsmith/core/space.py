"""The prior that the user gave: named parameters, their bounds, and their dependence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.constraint import Constraint
from priorsmith.core.copula import ScoreMixture, correlated
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.estimate import Estimate
from priorsmith.core.marginals import SMALLEST_TAIL, batched, marginal_of
from priorsmith.core.population import Member, Population


@dataclass(frozen=True, eq=False)
class Linked:
    """A parameter whose scores in the distribution `base` are the `column` of a shared `joint`."""

    base: Any
    joint: ScoreMixture
    column: str


class Space:
    """Parameters, each `(lower, upper)` or a distribution of `scipy.stats`.

    `constraint` maps theta (n, d) to the (n,) booleans of the points that are allowed.
    `correlation` (d, d) is that of the parameters' normal scores. The two bounds of a parameter
    that is `periodic` are one point.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        *,
        constraint: Callable[[Array], Any] | None = None,
        correlation: ArrayLike | None = None,
        periodic: Iterable[str] = (),
    ) -> None:
        if "weight" in parameters:
            raise InputError("a parameter cannot be named 'weight': results use that column")
        self.names = tuple(parameters)
        self.parameters = _with_correlation(dict(parameters), correlation)
        bases = [e.base if isinstance(e, Linked) else e for e in self.parameters.values()]
        self.marginals = each = [
            base if isinstance(base, Member) else marginal_of(name, base)
            for name, base in zip(self.names, bases, strict=True)
        ]
        self.lower: Array = np.array([marginal.lower for marginal in each], dtype=float)
        self.upper: Array = np.array([marginal.upper for marginal in each], dtype=float)
        self.discrete: Array = np.array([marginal.discrete for marginal in each], dtype=bool)
        self.families = tuple(marginal.family for marginal in each)  # scipy's names
        self.log_scaled = np.array([getattr(m, "log_scaled", False) for m in each], dtype=bool)
        self._batches = batched({i: m for i, m in enumerate(each) if not isinstance(m, Member)})
        self._joints = self._find_joints()
        self.populations = [
            Population(member, [i for i, other in enumerate(each) if other == member], self.names)
            for member in dict.fromkeys(m for m in each if isinstance(m, Member))
        ]
        self.constraint = constraint and Constraint(constraint, self._draw, self.dimension)
        self.periodic: Array = np.array([marginal.circular for marginal in each], dtype=bool)
        with under("periodic"):
            self.periodic[[self.index(name) for name in periodic]] = True
            self.require_box("a period", self.periodic)
        self.coupled: Array = np.full(self.dimension, constraint is not None)
        for columns in [c for _, c in self._joints] + [
            p.columns + p.parents for p in self.populations
        ]:
            self.coupled[columns] = True

    def __repr__(self) -> str:
        ranges = zip(self.names, self.lower, self.upper, strict=True)
        return "Space(" + ", ".join(f"{name} in [{a:g}, {b:g}]" for name, a, b in ranges) + ")"

    @property
    def dimension(self) -> int:
        return len(self.names)

    @property
    def shared_dimension(self) -> int:
        """The number of parameters, less the members of populations."""
        return self.dimension - sum(len(population.columns) for population in self.populations)

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.upper - self.lower).all())

    @property
    def independent(self) -> bool:
        return not self.coupled.any()

    @property
    def log_allowed_share(self) -> Estimate:
        """The log of the share of the unit cube that the constraint allows."""
        return self.constraint.log_share if self.constraint else Estimate(0.0, 0.0, "exact")

    @property
    def typical(self) -> Array:
        """(d,) one allowed point, at no special value."""
        point = self.from_unit(np.full(self.dimension, 0.4))
        return point if not self.constraint or self.constraint(point) else self.constraint.centre

    def require_box(self, purpose: str, among: Array | bool = True) -> None:
        """Refuse `purpose` unless every parameter is continuous between finite bounds."""
        for i in np.flatnonzero(np.broadcast_to(among, self.dimension)):
            name = self.names[i]
            if not np.isfinite(self.upper[i] - self.lower[i]):
                raise InputError(f"{purpose} needs bounds, but parameter '{name}' is unbounded")
            if self.discrete[i]:
                raise InputError(f"{purpose} needs a continuous range, but '{name}' is discrete")

    def index(self, name: str) -> int:
        if name not in self.parameters:
            raise InputError(unknown_name("parameter", name, self.names))
        return self.names.index(name)

    def replaced(self, parameters: Mapping[str, Any]) -> "Space":
        """With other distributions for some parameters, and the same constraint and periods."""
        rule = self.constraint and self.constraint.rule
        periodic = np.array(self.names)[self.periodic].tolist()
        return Space(self.parameters | dict(parameters), constraint=rule, periodic=periodic)

    def subspace(self, names: Iterable[str]) -> "Space":
        """The marginal prior of `names` before any constraint, which binds only the whole.

        A population's member without its parents is drawn about their medians.
        """
        entries = {name: self.parameters[self.names[self.index(name)]] for name in names}
        if tuple(entries) == self.names:
            return self
        medians = self.from_scores(np.zeros(self.dimension)) if self.populations else ()
        absent = {n: v for n, v in zip(self.names, medians, strict=False) if n not in entries}
        periodic = [name for name in entries if self.periodic[self.index(name)]]
        return Space(with_parents(entries, absent), periodic=periodic)

    def describe(self, point: Array) -> str:
        """One point, as messages show it."""
        return ", ".join(
            f"{name}={value:.6g}" for name, value in zip(self.names, point, strict=True)
        )

    def allowed(self, theta: Array) -> Array:
        """(..., d) -> (...) whether the constraint holds."""
        return self.constraint(theta) if self.constraint else np.ones(theta.shape[:-1], dtype=bool)

    def from_box(self, unit: Array) -> Array:
        """Map [0, 1]^d onto the bounds: linearly, or in the logarithm for a log-uniform range.

        A point that the constraint forbids goes to the edge of what it allows.
        """
        theta = self.lower * (1 - unit) + self.upper * unit
        for i in np.flatnonzero(self.log_scaled):
            theta[..., i] = self.lower[i] ** (1 - unit[..., i]) * self.upper[i] ** unit[..., i]
        theta = np.clip(theta, self.lower, self.upper)
        return self.constraint.onto_edge(theta) if self.constraint else theta

    def to_box(self, theta: Array) -> Array:
        unit = (theta - self.lower) / (self.upper - self.lower)
        for i in np.flatnonzero(self.log_scaled):
            unit[..., i] = np.log(theta[..., i] / self.lower[i]) / np.log(
                self.upper[i] / self.lower[i]
            )
        return unit

    def from_unit(self, unit: Array) -> Array:
        """Uniform draws (..., d) become draws of the prior, before any constraint."""
        if self._joints or self.populations:
            return self.from_scores(ndtri(unit.clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL)))
        return np.clip(self._each("quantile", unit), self.lower, self.upper)

    def to_unit(self, theta: Array) -> Array:
        if self._joints or self.populations:
            return ndtr(self.to_scores(theta))
        return self._each("below", theta)

    def from_scores(self, scores: Array) -> Array:
        """The same map from standard normal draws, which keep their digits far into the tails."""
        rows = np.array(scores, dtype=float).reshape(-1, self.dimension or 1)
        for joint, columns in self._joints:
            rows[:, columns] = joint.couple(rows[:, columns])
        scores = rows.reshape(scores.shape)
        theta = np.clip(self._each("from_scores", scores), self.lower, self.upper)
        for population in self.populations:
            columns = population.columns
            theta[..., columns] = population.from_scores(scores[..., columns], theta)
        return theta

    def to_scores(self, theta: Array) -> Array:
        rows = self._each("to_scores", theta).reshape(-1, self.dimension or 1)
        for joint, columns in self._joints:
            rows[:, columns] = joint.uncouple(rows[:, columns])
        scores = rows.reshape(theta.shape)
        for population in self.populations:
            scores[..., population.columns] = population.to_scores(theta)
        return scores

    def log_prior(self, theta: Array) -> Array:
        """The normalised log density, (..., d) -> (...); -inf where the prior has no weight."""
        total = self._each("log_density", theta).sum(axis=-1) - self.log_allowed_share.value
        if self._joints:
            scores = self._each("to_scores", theta).reshape(-1, self.dimension)
            for joint, columns in self._joints:
                total = total + joint.log_excess(scores[:, columns]).reshape(total.shape)
        total = total + sum(population.log_density(theta) for population in self.populations)
        inside = ((theta >= self.lower) & (theta <= self.upper)).all(axis=-1)
        return np.where(inside & self.allowed(theta.clip(self.lower, self.upper)), total, -np.inf)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.constraint.sample(count, rng) if self.constraint else self._draw(count, rng)

    def wrapped(self, theta: Array) -> Array:
        """`theta` (..., d), with periodic columns brought back within their bounds."""
        theta, turning = theta.copy(), self.periodic
        lower, period = self.lower[turning], (self.upper - self.lower)[turning]
        theta[..., turning] = lower + (theta[..., turning] - lower) % period
        return theta

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.from_unit(rng.random((count, self.dimension)))

    def _each(self, method: str, values: Array) -> Array:
        """A method of each column's marginal. The members of populations get zeros."""
        result = np.zeros(values.shape)
        for marginal, columns in self._batches:
            result[..., columns] = getattr(marginal, method)(values[..., columns])
        return result

    def _find_joints(self) -> list[tuple[ScoreMixture, list[int]]]:
        shared: dict[ScoreMixture, dict[str, str]] = {}
        for name, entry in self.parameters.items():
            if isinstance(entry, Linked):
                if self.discrete[self.index(name)]:
                    raise InputError(f"'{name}' is discrete, and cannot be correlated")
                shared.setdefault(entry.joint, {})[name] = entry.column
        return [(joint.among(own), list(map(self.index, own))) for joint, own in shared.items()]


def as_space(parameters: Space | Mapping[str, Any], **joint: Any) -> Space:
    """`joint` are the keywords of `Space`."""
    joint = {key: value for key, value in joint.items() if value is not None}
    if not isinstance(parameters, Space):
        return Space(parameters, **joint)
    if joint:
        raise InputError(f"give `{min(joint)}` to the Space itself, or give a dict of parameters")
    return parameters


def with_parents(entries: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """`entries`, where the centres and spreads that `values` names are numbers or other names."""
    return {
        name: replace(
            entry,
            centre=values.get(str(entry.centre), entry.centre),
            spread=values.get(str(entry.spread), entry.spread),
        )
        if isinstance(entry, Member)
        else entry
        for name, entry in entries.items()
    }


def _with_correlation(entries: dict[str, Any], correlation: ArrayLike | None) -> dict[str, Any]:
    joint = None if correlation is None else correlated(tuple(entries), correlation)
    for name in joint.names if joint else ():
        if isinstance(entries[name], Linked | Member):
            raise InputError(f"`correlation` cannot link '{name}', whose prior is joint already")
        assert joint is not None
        entries[name] = Linked(entries[name], joint, name)
    return entries
