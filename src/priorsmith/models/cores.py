"""Spreads the calls of a function that takes one point at a time over several processes."""

import math
import os
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.watch import active
from priorsmith.models.calls import CallError
from priorsmith.models.workers import Workers

MAX_CORES = 4096
_FIRST_CALLS = 3  # made alone, which shows whether calls share a file or start threads
_FORK_SECONDS = 0.1  # that a function must take before workers are started for it
_TASK_SECONDS = 1e-3  # of work, below which a message to a worker costs more than it saves
_REMEMBERED = 256  # functions

Pointwise = Callable[[Array], Any]


@dataclass
class _Record:
    calls: int = 0
    seconds: float = 0.0


class _Pool:
    """Workers are forked, so they know only the functions that were met before they began."""

    def __init__(self, count: int, may_fork: Callable[[], bool]) -> None:
        self.count, self.owner, self._may_fork = count, os.getpid(), may_fork
        self._records: OrderedDict[Pointwise, _Record] = OrderedDict()
        self._forked: list[Pointwise] = []
        self._workers: Workers | None = None

    def close(self) -> None:
        if self._workers:
            self._workers.__exit__()
        self._workers, self._forked = None, []

    def map(self, function: Pointwise, rows: Array) -> list[Any]:
        record = self._records[function] = self._records.pop(function, _Record())
        if len(self._records) > _REMEMBERED:
            self._records.popitem(last=False)
        results: list[Any] = []
        while len(results) < len(rows) and not self._ready(function, len(rows) - len(results)):
            start = time.perf_counter()
            results.append(function(rows[len(results)]))
            record.calls += 1
            record.seconds += time.perf_counter() - start
        return results + self._shared(function, rows[len(results) :])

    def _ready(self, function: Pointwise, left: int) -> bool:
        """Whether `left` calls are worth sharing. If so, the workers are made to know them."""
        record = self._records[function]
        if left < 2 or record.calls < _FIRST_CALLS:
            return False
        ahead = left * record.seconds / record.calls
        if ahead < 2 * _TASK_SECONDS or function in self._forked:
            return ahead >= 2 * _TASK_SECONDS
        if record.seconds + ahead < _FORK_SECONDS or not self._may_fork():
            return False
        self.close()
        self._forked = list(self._records)
        self._workers = Workers(lambda: self._work, self.count, watch=active())
        return True

    def _work(self, task: tuple[int, int, Array]) -> Iterator[list[Any]]:
        _, number, rows = task
        results = []
        with suppress(Exception):  # the parent repeats that call, and so raises in its order
            for row in rows:
                results.append(self._forked[number](row))
        yield results

    def _shared(self, function: Pointwise, rows: Array) -> list[Any]:
        if not len(rows):
            return []
        assert self._workers is not None
        record, edges = self._records[function], [0]
        least = math.ceil(_TASK_SECONDS * record.calls / record.seconds)
        while (left := len(rows) - edges[-1]) > 0:  # ever shorter, so that all end together
            edges.append(edges[-1] + min(max(left // (2 * self.count), least), left))
        parts = {}
        try:
            for first, last in pairwise(edges):
                self._workers.submit((first, self._forked.index(function), rows[first:last]))
            for _ in edges[1:]:
                if (job := self._workers.next()).death:
                    raise CallError(job.death)
                parts[job.task[0]] = job.results[0]
        except BaseException:
            self.close()
            raise
        results: list[Any] = []
        for first, last in pairwise(edges):
            results += parts[first]
            results += map(function, rows[len(results) : last])
        return results


_pools: list[_Pool] = []


@contextmanager
def cores(count: int, may_fork: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Within this block, a model that takes one point at a time runs on `count` cores.

    The numbers are the same for any count. The calls are made in forked processes, so they cannot
    change this process's variables, and must not share a file or need threads that it started.
    """
    if not (isinstance(count, int) and 1 <= count <= MAX_CORES):
        raise InputError(f"the number of cores must be from 1 to {MAX_CORES}, not {count!r}")
    _pools.append(_Pool(count, may_fork))
    try:
        yield
    finally:
        _pools.pop().close()


def core_count() -> int:
    """The cores that this process may use. A worker has one."""
    return _pools[-1].count if _pools and _pools[-1].owner == os.getpid() else 1


def spread(function: Pointwise, rows: Array) -> list[Any]:
    """`function` of each row, on the cores at hand. Only its results need pickling.

    Pass the same function, or method of the same object, each time: a new one needs new workers.
    """
    return _pools[-1].map(function, rows) if core_count() > 1 else [*map(function, rows)]
