"""One batch of simulations on all the candidate values, from which every design is cut."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.design.choices import positions
from priorsmith.design.priors import OPTIMAL
from priorsmith.design.target import Target
from priorsmith.learned.proposals import exploring, require_learnable
from priorsmith.models.simulator import Chunk, Simulator, failed_rows

_SHARES = (0.6, 0.75)  # the rows before these learn and judge; the rest report


@dataclass(frozen=True, eq=False)
class Simulations:
    """`data` (n, C, q) at `theta` (n, d), for each of the C values `listed`."""

    theta: Array
    data: Array
    listed: list[Any]

    def rows(self, purpose: str) -> slice:
        """Those that "learn", that "judge" between designs, or that "report" on the best."""
        first, second = (int(share * len(self.theta)) for share in _SHARES)
        parts = {"learn": (0, first), "judge": (first, second), "report": (second, None)}
        return slice(*parts[purpose])

    def working(self, purpose: str) -> Array:
        """The numbers of those `rows` in which no datum failed."""
        rows = np.arange(len(self.theta))[self.rows(purpose)]
        return rows[~failed_rows(self.data[rows].reshape(len(rows), -1))]

    def locate(self, values: Any) -> tuple[int, ...]:
        """The columns of a design."""
        listed = np.atleast_1d(values).tolist()
        columns = self.columns(positions(listed, self.listed))
        if len(columns) < len(listed):
            raise InputError("it repeats a value more often than that was simulated")
        return columns

    def columns(self, firsts: Sequence[int]) -> tuple[int, ...]:
        """A value that is chosen twice takes two of its columns, if it was listed twice."""
        columns: list[int] = []
        for first, count in sorted(Counter(firsts).items()):
            columns += [i for i, v in enumerate(self.listed) if v == self.listed[first]][:count]
        return tuple(columns)

    def cut(self, columns: Sequence[int]) -> Array:
        """(n, m) the data of one design."""
        return self.data[:, list(columns)].reshape(len(self.data), -1)

    def require_effect(self, name: str) -> None:
        """Refuse columns that differ neither in mean nor in spread, anywhere in θ."""
        kept = ~failed_rows(self.cut(range(len(self.listed))))
        unit = stats.rankdata(self.theta[kept], axis=0) / kept.sum() - 0.5
        basis = np.linalg.qr(np.hstack([np.ones((len(unit), 1)), unit, unit**2]))[0]
        data = self.data[kept]
        for statistic in (data, np.abs(data - np.median(data))):
            signs = np.sign(statistic[:, 1:] - statistic[:, :1]).reshape(len(unit), -1)
            squares = ((basis.T @ signs) ** 2).sum(axis=0) / ((signs**2).mean(axis=0) + 1e-300)
            if squares.max() > stats.chi2.isf(1e-4 / len(squares), basis.shape[1]):
                return
        raise InputError(f"the values of '{name}' change nothing in the simulated data")


def request(known: Space, target: Target, optimal: bool, count: int, seed: int) -> Chunk:
    """Draws of `known`. For an optimal prior, the target's parameters favour their bounds."""
    rng = generator(seed, "design")
    theta = known.sample(count, rng)
    if optimal:
        columns = target.columns or list(range(known.dimension))
        box = known.subspace([known.names[i] for i in sorted(columns)])
        box.require_box(OPTIMAL)
        moved = theta.copy()
        moved[:, sorted(columns)] = exploring(box, count, rng)
        theta = np.where(known.allowed(moved)[:, None], moved, theta)
    return Chunk(theta, child_seed(seed, "design", "simulations"))


def by_value(simulator: Simulator, data: Array, count: int, budget: int) -> Array:
    """(n, m) -> (n, count, q), refused unless the simulator gives its data value by value."""
    require_learnable(data.shape[1], budget)
    shape = simulator.shape or data.shape[1:]
    if count == 1 or shape[0] == count:
        return data.reshape(len(data), count, -1)
    if len(shape) > 1 and shape[-1] == count:
        return data.reshape(len(data), -1, count).swapaxes(1, 2)
    raise InputError(
        f"for {count} candidate values, {simulator.function.name} must return shape (n, {count}), "
        f"or (n, {count}, k) with k data for each; it returned (n, {', '.join(map(str, shape))}). "
        "To compare other settings of a simulator, list them under `alternatives`"
    )
