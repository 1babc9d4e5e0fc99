"""A budget whose calls are kept in the simulation store, each as a chunk of one point."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.budget import Budget, arguments_key
from priorsmith.models.calls import describe_point
from priorsmith.models.function import UserFunction
from priorsmith.models.runner import Chunk
from priorsmith.storage.atomic import atomic_write
from priorsmith.storage.store import StoredSimulator

PLANS = "call-plans"


class PostponedError(Exception):
    """Other jobs are to call the function that has this `label` at `theta` (n, d)."""

    def __init__(self, label: str, theta: Array) -> None:
        self.label, self.theta = label, theta


def one_by_one(theta: Array) -> list[Chunk]:
    return [Chunk(point[None], 0) for point in theta]


class StoredBudget(Budget):
    """`question` names all that the choice of points depends on, but for the calls' results.

    If it `postpones`, it makes no batch itself, and raises `PostponedError` at the first it lacks.
    """

    def __init__(
        self, limit: int, batch: int | None, store: str, question: str, postpones: bool = False
    ) -> None:
        super().__init__(limit, batch)
        self._plans, self._question, self._postpones = Path(store, PLANS), question, postpones
        self._sources: dict[str, tuple[str, Callable[[], StoredSimulator]]] = {}

    def keep_in(
        self, function: UserFunction, label: str, source: Callable[[], StoredSimulator]
    ) -> None:
        """`source()` makes and stores the calls of `function`, with its present arguments."""
        self._sources.setdefault(arguments_key(function.args), (label, cache(source)))

    def agreed(self, function: UserFunction, role: str, proposal: Array) -> Array:
        """Rounding differs between CPUs, and would lead a resumed run away from its own calls."""
        so_far = hashlib.sha256(f"{self._question} {role} {proposal.shape}".encode())
        so_far.update(arguments_key(function.args).encode())
        for made in self._made.values():
            so_far.update(b"".join(point + result.tobytes() for point, result in made.items()))
        if not (path := self._plans / f"{so_far.hexdigest()[:32]}.npy").exists():
            with atomic_write(path) as file:
                np.save(file, proposal)
        return np.load(path)

    def _make(
        self, function: UserFunction, theta: Array, keep: Callable[[int, Array], object]
    ) -> None:
        key, chunks = arguments_key(function.args), one_by_one(theta)
        label, source = self._sources[key]
        if self._postpones and (missing := source().missing(chunks)):
            raise PostponedError(label, np.vstack([chunk.theta for chunk in missing]))
        with closing(source().run_chunks(chunks)) as made:
            results = [data[0] for data in made]
        width = max(result.size for result in [*results, *self._made[key].values()])
        if not width:
            place, cause = describe_point(theta[0], function.names), "; ".join(source().warnings)
            raise InputError(
                f"{function.name} failed at its first call, {place}, so the size of its result is "
                f"not known. Choose bounds near whose middle it works; {cause}"
            )
        for row, result in enumerate(results):
            keep(row, result if result.size else np.full(width, np.nan))
