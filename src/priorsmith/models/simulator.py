"""A model known only by its draws, which are made in seeded chunks."""

import math
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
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
from priorsmith.models.swyft_simulator import SwyftFunction, is_swyft_simulator

FIRST_CHUNK = 3  # small, so that a faulty simulator shows itself at once
CHUNKS_PER_BATCH = 40

Check = Callable[[Array], object]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Points (n, d) to simulate, and the seed of their noise: the unit of work and of storage."""

    theta: Array
    seed: int


class Simulator:
    """`simulate(theta, rng, **args)` maps (n, d) to (n, m). A row with NaN or infinity failed.

    It may return (n, a, b, ...): callers get (n, m), and `shape` is (a, b, ...) after a run.
    `simulate` may also be a `swyft.Simulator`, or its class, which is then made from `args`.
    """

    def __init__(
        self,
        simulate: Any,
        parameters: Space | Mapping[str, Any],
        *,
        args: Mapping[str, Any] | None = None,
        vectorized: bool = True,
        chunk_size: int | None = None,
        nodes: Mapping[str, str | None] | None = None,
    ) -> None:
        self.space = as_space(parameters)
        self.chunk_size = chunk_size
        self.shape: tuple[int, ...] | None = None
        if is_swyft_simulator(simulate):
            graph = simulate(**(args or {})) if isinstance(simulate, type) else simulate
            simulate = SwyftFunction(graph, self.space.names, **(nodes or {}))
            args, vectorized = None, False
        self.function = UserFunction(simulate, dict(args or {}), vectorized, shaped=True)

    def __repr__(self) -> str:
        return f"Simulator({self.function.name}, {self.space})"

    def run(self, theta: Array, seed: int, check: Check | None = None) -> Array:
        """One simulation (n, m) at each point. Give each batch a seed of its own.

        `check` sees the first small chunk, and may refuse it before any more is spent.
        """
        return self._gather(self.chunks(theta, seed), check)

    def run_share(self, request: Chunk, part: int, parts: int) -> tuple[Array, Array]:
        """Points and data of share `part`, from 1 to `parts`. The shares in order equal `run`."""
        chunks = self.chunks(request.theta, request.seed)
        first, last = (math.ceil(len(chunks) * edge / parts) for edge in (part - 1, part))
        theta = np.concatenate([request.theta[:0], *(chunk.theta for chunk in chunks[first:last])])
        return theta, self._gather(chunks[first:last])

    def chunks(self, theta: Array, seed: int) -> list[Chunk]:
        """The split depends on the batch's size alone, so that no result depends on the cores."""
        if not len(theta):
            return []
        size = self.chunk_size or -(-len(theta) // CHUNKS_PER_BATCH)
        edges = [0, *range(FIRST_CHUNK, len(theta), size), len(theta)]
        return [Chunk(theta[a:b], child_seed(seed, "chunk", a)) for a, b in pairwise(edges)]

    def try_first_chunk(self, theta: Array, seed: int) -> Array:
        """The first few rows of `run(theta, seed)`. With a store, they are not simulated twice."""
        return self._flat(next(self.run_chunks(self.chunks(theta, seed)[:1])))

    def run_chunks(self, chunks: list[Chunk]) -> Iterator[Array]:
        return map(self.run_chunk, chunks)

    def run_chunk(self, chunk: Chunk) -> Array:
        with _seeded_global_state(chunk.seed):
            return self.function(chunk.theta, np.random.default_rng(chunk.seed))

    def _flat(self, data: Array) -> Array:
        shape = data.shape[1:]
        if self.shape not in (None, shape):
            sizes = sorted(" x ".join(map(str, each)) for each in (shape, self.shape or ()))
            raise InputError(
                f"{self.function.name} returned rows of {sizes[0]} and of {sizes[1]} numbers"
            )
        self.shape = shape
        return data.reshape(len(data), -1)

    def _gather(self, chunks: list[Chunk], check: Check | None = None) -> Array:
        results: list[Array] = []
        with progress("simulating", sum(len(c.theta) for c in chunks), "simulation") as bar:
            for data in map(self._flat, self.run_chunks(chunks)):
                if check and not results:
                    check(data)
                results.append(data)
                bar.update(len(data))
        return np.concatenate(results) if results else np.empty((0, 0))


def failed_rows(data: Array) -> Array:
    """(n, m) -> (n,) whether each simulation gave NaN or infinity."""
    return np.asarray(~np.isfinite(data).all(axis=1))


@contextmanager
def _seeded_global_state(seed: int) -> Iterator[None]:
    """Many simulators ignore `rng`; their chunks must still differ, and repeat."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(divmod(seed, 2**32))  # noqa: NPY002
    random.seed(seed)
    torch = sys.modules.get("torch")
    try:
        with torch.random.fork_rng(devices=[]) if torch else nullcontext():
            if torch:
                torch.default_generator.manual_seed(seed)
            yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)
