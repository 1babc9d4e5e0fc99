"""A model known only by its draws, which are made in seeded chunks."""

import math
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from itertools import pairwise
from typing import Any
from warnings import warn

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.progress import progress
from priorsmith.core.seeds import child_seed
from priorsmith.core.space import Space, as_space
from priorsmith.models.function import UserFunction
from priorsmith.models.probes import probe
from priorsmith.models.randomness import seeded
from priorsmith.models.runner import FIRST_CHUNK, Drawing, Made, Runner
from priorsmith.models.runner import Chunk as Chunk
from priorsmith.models.swyft_simulator import SwyftFunction, is_swyft_simulator
from priorsmith.models.workers import Workers

CHUNKS_PER_BATCH = 40
MAX_FIRST_ERRORS = 200  # in a row, before any simulation has succeeded

Check = Callable[[Array], object]


class Simulator:
    """`simulate(theta, rng, **args)` maps (n, d) to (n, m). A row with NaN or infinity failed.

    It may return (n, a, b, ...): callers get (n, m), and `shape` is (a, b, ...) after a run.
    `simulate` may also be a `swyft.Simulator`, or its class, which is then made from `args`.

    One simulation may take `timeout` seconds. With `errors_as_failures`, one that raises, crashes
    or takes longer counts as failed. Either setting runs the function in a process of its own.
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
        timeout: float | None = None,
        errors_as_failures: bool = False,
    ) -> None:
        if timeout is not None and not 0 < timeout < math.inf:
            raise InputError(f"`timeout` must be a positive number of seconds, not {timeout}")
        self.space = as_space(parameters)
        self.chunk_size, self.timeout = chunk_size, timeout
        self.errors_as_failures = errors_as_failures
        self.noisy = True  # or it only records a function's results
        self.shape: tuple[int, ...] | None = None
        self.remarks: dict[str, list[str]] = {}  # warnings, by what was looked at
        if is_swyft_simulator(simulate):
            with seeded(0):  # whatever it draws while it is built is the same in every job
                graph = simulate(**(args or {})) if isinstance(simulate, type) else simulate
                simulate = SwyftFunction(graph, self.space.names, **(nodes or {}))
            args, vectorized = None, False
        self.function = UserFunction(
            simulate, dict(args or {}), vectorized, shaped=True, names=tuple(self.space.names)
        )

    def __repr__(self) -> str:
        return f"Simulator({self.function.name}, {self.space})"

    @property
    def warnings(self) -> list[str]:
        """What its runs so far give cause to say of it."""
        return [warning for topic in sorted(self.remarks) for warning in self.remarks[topic]]

    def with_args(self, **changes: Any) -> "Simulator":
        """The same simulator with some arguments replaced. It keeps nothing in a store."""
        function = self.function
        return Simulator(
            function.function,
            self.space,
            args={**function.args, **changes},
            vectorized=function.vectorized,
            chunk_size=self.chunk_size,
            timeout=self.timeout,
            errors_as_failures=self.errors_as_failures,
        )

    def run(self, theta: Array, seed: int, check: Check | None = None) -> Array:
        """One simulation (n, m) at each point. Give each batch a seed of its own.

        `check` sees the first small chunk, and may refuse it before any more is spent.
        """
        data = self._gather(self.chunks(theta, seed), check)
        if len(data) and not data.size:
            raise self._all_failed(len(data))
        return data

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
        count = 0
        for chunk in self.chunks(theta, seed):
            count += len(chunk.theta)
            if (data := self._gather([chunk])).size:
                return np.vstack([np.full((count - len(data), data.shape[1]), np.nan), data])
            if count >= MAX_FIRST_ERRORS:
                break
        raise self._all_failed(count)

    def run_chunks(self, chunks: list[Chunk]) -> Generator[Array, None, None]:
        """Each chunk's data in turn, in the shape that the function gave them."""
        made: dict[Chunk, Array] = {}
        with self._runner() as runner:
            for chunk in chunks:
                runner.submit(chunk)
            for chunk in chunks:
                while chunk not in made:
                    self._examine(last := runner.next())
                    made[last.chunk] = last.data
                yield made.pop(chunk)

    def drawing(self) -> Drawing:
        return Drawing(self.function, self.errors_as_failures)

    def _runner(self) -> Runner:
        watched = self.timeout or self.errors_as_failures
        workers = Workers(self.drawing, timeout=self.timeout) if watched else None
        return Runner(self.drawing(), workers)

    def _examine(self, made: Made) -> None:
        small = len(made.data) <= FIRST_CHUNK and np.isfinite(made.data).any()
        if small and self.noisy and "noise" not in self.remarks:
            self.remarks["noise"] = probe(self.function, made, self._runner)
            self._announce(self.remarks["noise"])
        if made.errors and "errors" not in self.remarks:
            self.remarks["errors"] = [
                f"errors count as failed simulations, as in: {made.errors[0]}"
            ]
            self._announce(self.remarks["errors"])

    def _announce(self, warnings: list[str]) -> None:
        for warning in warnings:
            warn(warning, stacklevel=2)

    def _all_failed(self, count: int) -> InputError:
        return InputError(
            f"all of the first {count} simulations failed; {'; '.join(self.warnings)}"
        )

    def _flat(self, data: Array) -> Array:
        shape = data.shape[1:]
        if not data.size:
            return data
        if self.shape not in (None, shape):
            sizes = sorted(" x ".join(map(str, each)) for each in (shape, self.shape or ()))
            raise InputError(
                f"{self.function.name} returned rows of {sizes[0]} and of {sizes[1]} numbers"
            )
        self.shape = shape
        return data.reshape(len(data), -1)

    def _gather(self, chunks: list[Chunk], check: Check | None = None) -> Array:
        results: list[Array] = []
        with (
            progress("simulating", sum(len(c.theta) for c in chunks), "simulation") as bar,
            closing(self.run_chunks(chunks)) as made,
        ):
            for data in map(self._flat, made):
                if check and data.size:
                    check(data)
                    check = None
                results.append(data)
                bar.update(len(data))
                if check and (count := sum(map(len, results))) >= MAX_FIRST_ERRORS:
                    raise self._all_failed(count)
        width = math.prod(self.shape or (0,))
        filled = [data if data.size else np.full((len(data), width), np.nan) for data in results]
        return np.concatenate(filled) if filled else np.empty((0, 0))


class _Exact(UserFunction):
    """Draws no noise, and makes one call for each point."""

    def __call__(self, theta: Array, *_: Any) -> Array:
        return self.stack(theta, [self.at(point) for point in theta])

    def at(self, point: Array, *_: Any) -> Array:
        return UserFunction(self.function, self.args, self.vectorized, names=self.names).alone(
            point
        )


def recorder(function: UserFunction, space: Space) -> Simulator:
    """A simulator whose data are `function`'s results, so that its calls can be stored."""
    simulator = Simulator(function.function, space)
    simulator.function = _Exact(
        function.function, function.args, function.vectorized, names=space.names
    )
    simulator.noisy = False
    return simulator


def failed_rows(data: Array) -> Array:
    """(n, m) -> (n,) whether each simulation gave NaN or infinity."""
    return np.asarray(~np.isfinite(data).all(axis=1))
