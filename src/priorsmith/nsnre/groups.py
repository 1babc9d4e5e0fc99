"""The sets of parameters that each have an estimator, and the coordinates that it sees."""

from collections.abc import Callable, Sequence

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import require_within
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Linked, Space

MAX_JOINT = 100
MAX_GROUPS = 50
_AS_GIVEN = ("uniform", "norm", "truncnorm", "halfnorm")


class Group:
    """Some of a space's parameters: all of them, or one marginal."""

    def __init__(self, space: Space, names: Sequence[str]) -> None:
        self.columns = sorted(space.index(name) for name in names)
        self.space = space.subspace(space.names[column] for column in self.columns)
        self._logged = self.space.log_scaled
        self._ranked = ~(
            np.isin(self.space.families, (*_AS_GIVEN, "member"))
            | self._logged
            | self.space.discrete
        )

    def coordinates(self, theta: Array) -> Array:
        """This group's `theta` (n, d), with skewed or heavy-tailed priors made even."""
        result = theta.copy()
        result[:, self._logged] = np.log(theta[:, self._logged])
        if self._ranked.any():
            result[:, self._ranked] = self.space.to_scores(theta)[:, self._ranked].clip(-9, 9)
        for population in self.space.populations:
            result[:, population.columns] = population.to_scale(theta[:, population.columns])
        return result

    def from_unit(self, unit: Array) -> Array:
        return self.coordinates(self.space.from_unit(unit))

    def on_cube(self, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """A `function` of the coordinates, on the unit cube; -inf outside any constraint."""

        def values(unit: Array) -> Array:
            theta = self.space.from_unit(unit)
            result, allowed = np.full(len(unit), -np.inf), self.space.allowed(theta)
            if allowed.any():
                result[allowed] = function(self.coordinates(theta[allowed]))
            return result

        return values


def parameter_groups(space: Space, marginals: Sequence[str | Sequence[str]]) -> list[Group]:
    """One group for each marginal, or one of everything. Marginals that overlap are joined.

    Parameters that the prior ties together stay in one group, as a cut on one moves the others.
    A population's members are nuisances, unless one of them is named.
    """
    joined: list[set[str]] = []
    coupled = {name for name, tied in zip(space.names, space.coupled, strict=True) if tied}
    parents = {space.names[i] for population in space.populations for i in population.parents}
    loose = {
        n for n in parents if not (space.constraint or isinstance(space.parameters[n], Linked))
    }
    for entry in marginals or [space.names]:
        names = {entry} if isinstance(entry, str) else set(entry)
        names |= coupled if names & (coupled - loose) else set()
        names = names.union(*(other for other in joined if other & names))
        joined = [other for other in joined if not other & names] + [names]
    advice = "Name those of interest in `marginals`."
    require_within(max(map(len, joined)), MAX_JOINT, "parameters in one estimator", advice)
    require_within(len(joined), MAX_GROUPS, "marginals")
    groups = (Group(space, sorted(names)) for names in joined)
    return sorted(groups, key=lambda group: group.columns)


def with_groups(
    space: Space, theta: Array, groups: Sequence[Group], proposals: Sequence[Array]
) -> Array:
    """Prior draws `theta` with each group's columns replaced. Members follow their population."""
    result = theta.copy()
    for group, proposal in zip(groups, proposals, strict=True):
        result[:, group.columns] = proposal
    for population in space.populations:
        if not any(population.columns[0] in group.columns for group in groups):
            scores = population.to_scores(theta)
            result[:, population.columns] = population.from_scores(scores, result)
    return result


def side_by_side(
    posteriors: Sequence[WeightedPoints], named: list[str], rng: np.random.Generator
) -> WeightedPoints:
    """The `named` columns of the groups' posteriors, of which several are drawn independently."""
    points, weights = posteriors[0].points, posteriors[0].weights
    if len(posteriors) > 1:
        count = int(max(posterior.effective_sample_size for posterior in posteriors))
        points = np.hstack([posterior.resample(count, rng) for posterior in posteriors])
        weights = np.full(count, 1 / count)
    names = [name for posterior in posteriors for name in posterior.names]
    return WeightedPoints(tuple(named), points[:, [names.index(name) for name in named]], weights)
