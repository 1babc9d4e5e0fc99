"""Makes chunks of simulations, here or in watched workers, and accounts for those that fail."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed
from priorsmith.models.calls import CallError
from priorsmith.models.function import UserFunction
from priorsmith.models.randomness import own_generators, seeded
from priorsmith.models.workers import Finished, Workers

FIRST_CHUNK = 3  # small, so that a faulty simulator shows itself at once
_COUNTED_DRAWS = 30_000
_ADVICE = "To count such a point as a failed simulation, set `errors_as_failures: true`"


@dataclass(frozen=True, eq=False)
class Chunk:
    """Points (n, d) to simulate, and the seed of their noise: the unit of work and of storage."""

    theta: Array
    seed: int


@dataclass
class Usage:
    """How a chunk drew its random numbers."""

    seeded: bool = False  # from a generator that we seeded, and that kept its seed
    draws: tuple[float, float] = (0, 0)  # 64 bits each, from `rng` and from numpy's global one
    keeps_generator: bool = False
    masks: bool = False


@dataclass
class Made:
    """A chunk's data: (n, 0) if every simulation raised, so that their shape is unknown."""

    chunk: Chunk
    since: int = 0
    rows: list[Array | str] = field(default_factory=list)  # a text says why one failed
    data: Array = field(default_factory=lambda: np.empty(0))
    usage: Usage = field(default_factory=Usage)

    @property
    def errors(self) -> list[str]:
        return [row for row in self.rows if isinstance(row, str)]


@dataclass(frozen=True)
class _Task:
    number: int
    chunk: Chunk
    singly: bool


class Drawing:
    """The work on a chunk, wherever it runs: yields the data, whole or by rows, then a `Usage`."""

    def __init__(self, function: UserFunction, forgiving: bool) -> None:
        self.function, self.forgiving = function, forgiving
        self._own: list[Any] | None = None

    def __call__(self, task: _Task) -> Iterator[Any]:
        first, own = self._own is None, self._own or []
        if first:
            own = self._own = own_generators(self.function.function, self.function.args)
        theta, rng = task.chunk.theta, np.random.default_rng(task.chunk.seed)
        with seeded(task.chunk.seed, own) as sources:
            streams = [rng.bit_generator, np.random.mtrand.get_bit_generator()]
            starts = deepcopy(streams) if len(theta) <= FIRST_CHUNK else []
            untouched = rng.bit_generator.state
            yield from self._rows(theta, rng) if task.singly else [self.function(theta, rng)]
            draws = [*map(_draws_between, starts, streams), 0, 0]
        if first:
            found = own_generators(self.function.function, self.function.args)
            self._own = [source for source in found if source is not rng.bit_generator]
            if len(self._own) > len(own):  # made in the first call, alike in every process
                yield None
                yield from self(task)
                return
        used = sources.used or untouched != rng.bit_generator.state
        yield Usage(used, (draws[0], draws[1] / 2), bool(own), self.function.has_masked)

    def _rows(self, theta: Array, rng: np.random.Generator) -> Iterator[Array | str]:
        for point in theta:
            try:
                yield self.function.at(point, rng)
            except CallError as error:
                if not self.forgiving:
                    raise
                yield str(error)


def _draws_between(start: np.random.BitGenerator, end: np.random.BitGenerator) -> float:
    passed, (first, second) = start.random_raw(_COUNTED_DRAWS), deepcopy(end).random_raw(2)
    found = np.flatnonzero((passed[:-1] == first) & (passed[1:] == second))
    return float(found[0]) if len(found) else np.inf


class _Here:
    """Stands in for `Workers`, in this process."""

    timeout = None

    def __init__(self, work: Callable[[Any], Iterator[Any]]) -> None:
        self._work = work
        self._waiting: list[Any] = []

    def __exit__(self, *_: object) -> None:
        pass

    def submit(self, task: Any, first: bool = False) -> None:
        self._waiting.append(task)

    def next(self) -> Finished:
        task = self._waiting.pop(0)
        return Finished(task, results=list(self._work(task)))


class Runner:
    """`submit` chunks, and `next` gives whichever ends first.

    With a time limit, or where errors count as failures, each point is a call of its own. To repeat
    only the chunks that fail would make a failure that depends on the noise look too rare.
    """

    def __init__(self, drawing: Drawing, workers: Workers | None) -> None:
        self._function, self._forgiving = drawing.function, drawing.forgiving
        self._pool = workers or _Here(drawing)
        self._singly = bool(drawing.forgiving or self._pool.timeout)
        self._open: list[Made | None] = []
        self._deaths: dict[int, str] = {}  # of calls on many points

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.__exit__()

    def submit(self, chunk: Chunk, first: bool = False) -> None:
        self._pool.submit(_Task(len(self._open), chunk, self._singly), first)
        self._open.append(Made(chunk))

    def make(self, chunk: Chunk) -> Made:
        self.submit(chunk)
        return self.next()

    def next(self) -> Made:
        try:
            while (made := self._take(self._pool.next())) is None:
                pass
        except CallError as error:
            if self._function.is_ours or "`vectorized: false`" in str(error):
                raise
            raise CallError(f"{error}. {_ADVICE}") from error.__cause__
        return made

    def _take(self, job: Finished) -> Made | None:
        task: _Task = job.task
        made = self._open[task.number]
        assert made is not None
        made.since = made.since if made.rows else job.since
        restart = max((i + 1 for i, part in enumerate(job.results) if part is None), default=0)
        results = job.results[restart:]
        if (
            job.death
            and not task.singly
            and self._function.vectorized
            and len(made.chunk.theta) > 1
        ):
            self._deaths[task.number] = job.death
            self._pool.submit(replace(task, singly=True), first=True)  # to find the point
            return None
        if (job.death and not self._forgiving) or task.number in self._deaths:
            raise CallError(job.death or self._deaths[task.number])
        if job.death:
            made.rows += [*results, job.death][: len(task.chunk.theta)]
            if len(rest := made.chunk.theta[len(made.rows) :]):
                seed = child_seed(made.chunk.seed, "after", len(made.rows))
                self._pool.submit(replace(task, chunk=Chunk(rest, seed)), first=True)
                return None
        else:
            made.usage = results.pop()
            made.rows += results if task.singly else []
        made.data = self._stacked(made) if task.singly else results[0]
        self._open[task.number] = None
        return made

    def _stacked(self, made: Made) -> Array:
        good = {i: row for i, row in enumerate(made.rows) if not isinstance(row, str)}
        if not good:
            return np.empty((len(made.rows), 0))
        rows = self._function.stack(made.chunk.theta[list(good)], list(good.values()))
        data = np.full((len(made.rows), *rows.shape[1:]), np.nan)
        data[list(good)] = rows
        return data
