"""A limit on the calls of a costly function, and the memory that spares it any repeat."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.cores import spread
from priorsmith.settings.model import MAX_BATCH, MAX_CALLS, MIN_CALLS

if TYPE_CHECKING:
    from priorsmith.models.function import UserFunction


class SpentError(InputError):
    """More calls are needed than the budget has left."""


@dataclass(frozen=True, eq=False)
class Calls:
    """Points `theta` (n, d) and their `results` (n, w). A row of NaN is a call that failed."""

    theta: Array
    results: Array

    def __len__(self) -> int:
        return len(self.theta)

    def __getitem__(self, rows: Array | slice) -> "Calls":
        return Calls(self.theta[rows], self.results[rows])

    def __add__(self, other: "Calls") -> "Calls":
        return Calls(np.vstack([self.theta, other.theta]), np.vstack([self.results, other.results]))

    @property
    def worked(self) -> Array:
        return np.asarray(~np.isnan(self.results[:, 0]))


class Budget:
    """At most `limit` distinct calls, whatever their arguments. Models made from one share it.

    `batch` is the least number that an emulator asks for at a time.
    """

    def __init__(self, limit: int, batch: int | None = None) -> None:
        if not (isinstance(limit, int | np.integer) and MIN_CALLS <= limit <= MAX_CALLS):
            raise InputError(f"`calls` must be a whole number from {MIN_CALLS} to {MAX_CALLS:,}")
        if batch is not None and not (isinstance(batch, int) and 1 <= batch <= MAX_BATCH):
            raise InputError(f"`batch` must be a whole number from 1 to {MAX_BATCH}")
        self.limit, self.batch = int(limit), batch
        self.answers: dict[Any, Any] = {}  # what has been made of the calls, by question
        self._made: dict[str, dict[bytes, Array]] = {}

    @property
    def spent(self) -> int:
        return sum(map(len, self._made.values()))

    def points(self, function: "UserFunction") -> Array:
        """(n, d) where `function` has been called with its present arguments, in order."""
        made = self._made.get(arguments_key(function.args), {})
        return np.frombuffer(b"".join(made)).reshape(-1, len(function.names)).copy()

    def results(self, function: "UserFunction", theta: Array) -> list[Array]:
        made = self._made.setdefault(arguments_key(function.args), {})
        keys = [(point + 0.0).tobytes() for point in theta]  # so that -0 is 0
        new = list(dict.fromkeys(key for key in keys if key not in made))
        if self.spent + len(new) > self.limit:
            raise SpentError(
                f"{function.name} would need {len(new):,} more calls, but {self.spent:,} of its "
                f"{self.limit:,} `calls` are spent. Raise `calls`, or pass "
                "`priorsmith.emulate(model)`"
            )
        if new:
            points = np.frombuffer(b"".join(new)).reshape(len(new), -1).copy()
            self._make(function, points, lambda row, result: made.update({new[row]: result}))
            made.update({key: made.pop(key) for key in new})  # whichever ended first
        return [made[key] for key in keys]

    def agreed(self, function: "UserFunction", role: str, proposal: Array) -> Array:
        """The points to call next. A store answers with those of an earlier run, if it has any."""
        return proposal

    def _make(
        self, function: "UserFunction", theta: Array, keep: Callable[[int, Array], object]
    ) -> None:
        for row, result in enumerate(spread(function.alone, theta)):
            keep(row, result)


def budget_of(calls: int | None, batch: int | None) -> Budget | None:
    if calls is None and batch is not None:
        raise InputError("`batch` has no meaning without `calls`")
    return None if calls is None else Budget(calls, batch)


def arguments_key(args: Mapping[str, Any]) -> str:
    """Equal for equal arrays, numbers and texts. Any other object is known by its type."""

    def parts(value: Any) -> list[bytes]:
        if isinstance(value, Mapping):
            return [p for key in sorted(value, key=str) for p in parts(key) + parts(value[key])]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return [str(value.shape).encode(), value.astype("<f8").tobytes()]
        if isinstance(value, list | tuple | np.ndarray):
            return [b"[", *(part for entry in list(value) for part in parts(entry)), b"]"]
        plain = isinstance(value, str | int | float | np.generic | None)
        return [str(value if plain else type(value).__name__).encode()]

    return hashlib.sha256(b"\0".join(parts(args))).hexdigest()[:16]
