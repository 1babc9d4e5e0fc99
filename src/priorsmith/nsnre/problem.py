"""What every step of the loop is given, and the requests that need no network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.models.simulator import Chunk
from priorsmith.nsnre.groups import Group, parameter_groups
from priorsmith.nsnre.observed import Observed
from priorsmith.settings.infer import InferSettings

SMALLEST_ROUND = 100
MAX_DATA = 10_000
MAX_ROWS = 10_000
MAX_VALUES = 100_000_000  # simulated numbers, held in memory as float64


@dataclass(frozen=True, eq=False)
class Problem:
    """`summary` and `network` are the callables that the settings of those names refer to.

    NaN in the `observation` is a missing datum. `shape` is that of one simulation.
    """

    space: Space
    observation: Array
    settings: InferSettings
    seed: int
    summary: Callable[[Array], Array] | None = None
    network: Callable[[int, int], Any] | None = None
    shape: tuple[int, ...] = ()
    groups: list[Group] = field(init=False)
    observed: Observed = field(init=False)

    def __post_init__(self) -> None:
        observed = Observed(self.observation, self.settings, self.summary, self.shape)
        object.__setattr__(self, "groups", parameter_groups(self.space, self.settings.marginals))
        object.__setattr__(self, "observed", observed)
        count, width = observed.targets.shape
        require_within(width, MAX_DATA, "data", "Compress them with a `summary`.")
        require_within(count, MAX_ROWS, "rows in the observation")
        values = self.settings.simulations * observed.outputs
        require_within(values, MAX_VALUES, "simulated numbers", "Lower `simulations`.")
        if self.settings.reuse == "all" and not self.joint:
            raise InputError(
                "`reuse: all` cannot go with `marginals`: a marginal needs the other parameters "
                "drawn from their prior, and stored simulations may not have been"
            )
        if self.settings.rows == "repeats" and not self.joint:
            raise InputError(
                "`rows: repeats` cannot go with `marginals`: the repeats share the other "
                "parameters too, so they are independent only given all of them"
            )
        if self.settings.rows == "separate" and "observation" in self.space.names:
            raise InputError("with `rows: separate`, no parameter can be named 'observation'")

    @property
    def target(self) -> Array:
        """What the rounds close in on: (k,), or (K, k) for repeats. Of separate rows, the first."""
        targets = self.observed.targets
        return targets if self.settings.rows == "repeats" else targets[0]

    @property
    def named(self) -> list[str]:
        """The parameters that the posterior reports."""
        asked = [[entry] if isinstance(entry, str) else entry for entry in self.settings.marginals]
        return [n for n in self.space.names if not asked or any(n in entry for entry in asked)]

    @property
    def periods(self) -> dict[str, tuple[float, float]]:
        space = self.space
        ranges = zip(
            space.names, space.lower.tolist(), space.upper.tolist(), space.periodic, strict=True
        )
        return {name: (a, b) for name, a, b, turns in ranges if turns and name in self.named}

    @property
    def joint(self) -> bool:
        """Whether one estimator sees every parameter."""
        return len(self.groups[0].columns) == self.space.dimension

    def summarise(self, data: Array) -> Array:
        """Simulations (n, m) -> (n, k), as the estimators see them."""
        return self.observed.summarise(data)


def checked_existing(
    theta: ArrayLike, data: ArrayLike, space: Space, outputs: int
) -> tuple[Array, Array]:
    """Simulations that the user brings, refused unless the prior could have given them."""
    theta, data = finite_array(theta, "theta"), np.asarray(data, dtype=float)
    data = data.reshape(len(data), -1) if data.ndim > 2 else data
    if (theta.shape, data.shape) != ((len(theta), space.dimension), (len(theta), outputs)):
        raise InputError(
            f"it has theta {theta.shape} and x {data.shape}; "
            f"expected (n, {space.dimension}) and (n, {outputs})"
        )
    outside = np.asarray(((theta < space.lower) | (theta > space.upper)).any(axis=1))
    outside[~outside] = ~space.allowed(theta[~outside])
    if outside.any():
        row = int(np.argmax(outside))
        raise InputError(f"row {row + 1} is outside the prior ({space.describe(theta[row])})")
    return theta, data


def round_size(settings: InferSettings, number: int, spent: int) -> int:
    """An equal share of what is left. A small budget is spent in fewer rounds."""
    left = settings.simulations - spent
    rounds = min(settings.rounds - number + 1, max(left // SMALLEST_ROUND, 1))
    return left // rounds if rounds > 0 else 0


def request(theta: Array, seed: int, number: int) -> Chunk:
    return Chunk(theta, child_seed(seed, "nsnre", number, "noise"))


def first_request(space: Space, settings: InferSettings, seed: int) -> Chunk:
    """Draws from the prior."""
    rng = generator(seed, "nsnre", 1, "proposal")
    return request(space.sample(round_size(settings, 1, 0), rng), seed, 1)
