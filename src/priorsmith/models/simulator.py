"""A model known only by its draws, which are made in seeded chunks."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.progress import progress
from priorsmith.core.seeds import child_seed
from priorsmith.core.space import Space, as_space
from priorsmith.models.function import UserFunction

FIRST_CHUNK = 3  # small, so that a faulty simulator shows itself at once
CHUNKS_PER_BATCH = 40


@dataclass(frozen=True, eq=False)
class Chunk:
    """The unit of work and of storage: points (n, d) and the seed of their noise."""

    theta: Array
    seed: int


class Simulator:
    """`simulate(theta, rng, **args)` maps (n, d) to (n, m). A row with NaN or infinity failed."""

    def __init__(
        self,
        simulate: Callable[..., Any],
        parameters: Space | Mapping[str, Any],
        *,
        args: Mapping[str, Any] | None = None,
        vectorized: bool = True,
    ) -> None:
        self.function = UserFunction(simulate, dict(args or {}), vectorized)
        self.space = as_space(parameters)

    def __repr__(self) -> str:
        return f"Simulator({self.function.name}, {self.space})"

    def run(self, theta: Array, seed: int) -> Array:
        """One simulation (n, m) at each point. Give each batch a seed of its own."""
        chunks = self.chunks(theta, seed)
        results = []
        with progress("simulating", len(theta), "simulation") as bar:
            for data in self.run_chunks(chunks):
                results.append(data)
                bar.update(len(data))
        widths = sorted({data.shape[1] for data in results})
        if len(widths) > 1:
            raise InputError(
                f"{self.function.name} returned rows of {widths[0]} and of {widths[1]} numbers"
            )
        return np.concatenate(results)

    def chunks(self, theta: Array, seed: int) -> list[Chunk]:
        """The split depends on the batch's size alone, so that no result depends on the cores."""
        size = -(-len(theta) // CHUNKS_PER_BATCH)
        edges = [0, *range(FIRST_CHUNK, len(theta), size), len(theta)]
        return [Chunk(theta[a:b], child_seed(seed, "chunk", a)) for a, b in pairwise(edges)]

    def run_chunks(self, chunks: list[Chunk]) -> Iterator[Array]:
        return map(self.run_chunk, chunks)

    def run_chunk(self, chunk: Chunk) -> Array:
        with _seeded_global_state(chunk.seed):
            return self.function(chunk.theta, np.random.default_rng(chunk.seed))


@contextmanager
def _seeded_global_state(seed: int) -> Iterator[None]:
    """Many simulators ignore `rng`; their chunks must still differ, and repeat."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(divmod(seed, 2**32))  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)
