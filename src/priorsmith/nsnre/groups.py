"""The sets of parameters that each have an estimator, and the coordinates that it sees."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.errors import require_within
from priorsmith.core.space import Space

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
            np.isin(self.space.families, _AS_GIVEN) | self._logged | self.space.discrete
        )

    def coordinates(self, theta: Array, unit: Array | None = None) -> Array:
        """This group's `theta` (n, d), with skewed or heavy-tailed priors made even."""
        result = theta.copy()
        result[:, self._logged] = np.log(theta[:, self._logged])
        if self._ranked.any():
            unit = self.space.to_unit(theta) if unit is None else unit
            result[:, self._ranked] = ndtri(unit[:, self._ranked].clip(1e-16, 1 - 1e-16))
        return result

    def from_unit(self, unit: Array) -> Array:
        return self.coordinates(self.space.from_unit(unit), unit)


def parameter_groups(space: Space, marginals: Sequence[str | Sequence[str]]) -> list[Group]:
    """One group for each marginal, or one of everything. Marginals that overlap are joined."""
    joined: list[set[str]] = []
    for entry in marginals or [space.names]:
        names = {entry} if isinstance(entry, str) else set(entry)
        names = names.union(*(other for other in joined if other & names))
        joined = [other for other in joined if not other & names] + [names]
    advice = "Name those of interest in `marginals`."
    require_within(max(map(len, joined)), MAX_JOINT, "parameters in one estimator", advice)
    require_within(len(joined), MAX_GROUPS, "marginals")
    groups = (Group(space, sorted(names)) for names in joined)
    return sorted(groups, key=lambda group: group.columns)
