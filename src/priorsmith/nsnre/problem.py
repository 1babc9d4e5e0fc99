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
from priorsmith.models.function import UserFunction
from priorsmith.models.model import checked_length
from priorsmith.models.simulator import Chunk, failed_rows
from priorsmith.nsnre.groups import Group, parameter_groups
from priorsmith.settings.infer import InferSettings

SMALLEST_ROUND = 100
MAX_DATA = 10_000
MAX_VALUES = 100_000_000  # simulated numbers, held in memory as float64


@dataclass(frozen=True, eq=False)
class Problem:
    """`summary` and `network` are the callables that the settings of those names refer to."""

    space: Space
    observation: Array
    settings: InferSettings
    seed: int
    summary: Callable[[Array], Array] | None = None
    network: Callable[[int, int], Any] | None = None
    groups: list[Group] = field(init=False)
    target: Array = field(init=False)  # the observation's summary

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", parameter_groups(self.space, self.settings.marginals))
        object.__setattr__(self, "target", self.summarise(self.observation[None])[0])
        if not np.isfinite(self.target).all():
            raise InputError("the `summary` of the observation is not finite")
        require_within(len(self.target), MAX_DATA, "data", "Compress them with a `summary`.")
        values = self.settings.simulations * len(self.observation)
        require_within(values, MAX_VALUES, "simulated numbers", "Lower `simulations`.")
        if self.settings.reuse == "all" and not self.joint:
            raise InputError(
                "`reuse: all` cannot go with `marginals`: a marginal needs the other parameters "
                "drawn from their prior, and stored simulations may not have been"
            )

    @property
    def joint(self) -> bool:
        """Whether one estimator sees every parameter."""
        return len(self.groups[0].columns) == self.space.dimension

    def summarise(self, data: Array) -> Array:
        """(n, m) -> (n, k). Failed simulations stay failed, and are not shown to `summary`."""
        checked_length(self.observation, data.shape[1])
        succeeded = ~failed_rows(data)
        if self.summary is None:
            return data
        if not succeeded.any():
            return np.full((len(data), len(self.target)), np.nan)
        values = UserFunction(self.summary)(data[succeeded])
        summaries = np.full((len(data), values.shape[1]), np.nan)
        summaries[succeeded] = values
        return summaries


def checked_existing(
    theta: ArrayLike, data: ArrayLike, space: Space, outputs: int
) -> tuple[Array, Array]:
    """Simulations that the user brings, refused unless the prior could have given them."""
    theta, data = finite_array(theta, "theta"), np.asarray(data, dtype=float)
    if (theta.shape, data.shape) != ((len(theta), space.dimension), (len(theta), outputs)):
        raise InputError(
            f"it has theta {theta.shape} and x {data.shape}; "
            f"expected (n, {space.dimension}) and (n, {outputs})"
        )
    outside = ((theta < space.lower) | (theta > space.upper)).any(axis=1)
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
