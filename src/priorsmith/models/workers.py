"""Runs users' functions in processes that are watched for a crash, an exit and a time limit."""

import multiprocessing
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from types import ModuleType
from typing import Any, Self

import psutil

from priorsmith.core.errors import InputError
from priorsmith.core.files import flush_open_files
from priorsmith.core.reads import Note
from priorsmith.core.watch import Watch, active
from priorsmith.models.calls import CallNote

Work = Callable[[Any], Iterator[Any]]


@dataclass
class Finished:
    """All that the work yielded for `task`, and why it stopped short, if it did."""

    task: Any
    results: list[Any] = field(default_factory=list)
    death: str | None = None
    since: int = 0  # for `Reads.settle`


class Workers:
    """Up to `count` processes. `prepare()` gives each its work: a generator of a task's results.

    Each result must come within `timeout` seconds of the last. What the user's code reads goes to
    `watch`. Workers are forked, so that nothing needs pickling; if they must be `fresh`, each is a
    new interpreter. An exception in the work is raised by `next`.
    """

    def __init__(
        self,
        prepare: Callable[[], Work],
        count: int = 1,
        timeout: float | None = None,
        watch: Watch | None = None,
        fresh: bool = False,
    ) -> None:
        self.prepare, self.count, self.timeout = prepare, count, timeout
        self.watch, self.fresh = watch, fresh
        self._waiting: list[Any] = []
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().stop()

    def submit(self, task: Any, first: bool = False) -> None:
        self._waiting.insert(0 if first else len(self._waiting), task)

    def next(self) -> Finished:
        """Whichever submitted task ends next."""
        while True:
            self._assign()
            busy = [worker for worker in self._workers if worker.job]
            deadlines = [worker.deadline for worker in busy if worker.deadline]
            patience = max(min(deadlines) - time.monotonic(), 0) if deadlines else None
            wait([end for w in busy for end in (w.pipe, w.process.sentinel)], patience)
            for worker in busy:
                if job := self._listen(worker):
                    worker.job = worker.deadline = None
                    return job

    def _assign(self) -> None:
        while self._waiting:
            idle = next((worker for worker in self._workers if not worker.job), None)
            if idle is None and len(self._workers) >= self.count:
                return
            if idle is None:
                self._workers.append(idle := _Worker(self))
            idle.job = Finished(
                self._waiting.pop(0), since=self.watch.reads.changes if self.watch else 0
            )
            with suppress(ConnectionError):  # its death is found by listening
                idle.pipe.send(idle.job.task)

    def _listen(self, worker: "_Worker") -> Finished | None:
        job, alive = worker.job, worker.process.is_alive()
        assert job is not None
        try:
            while worker.pipe.poll():
                kind, content = worker.pipe.recv()
                if kind == "done":
                    return job
                if kind == "error":
                    raise content[0] from RuntimeError(content[1])
                if kind == "note" and self.watch:
                    self.watch.reads.add(content)
                    continue
                job.results += [content] * (kind == "result")
                worker.deadline = self.timeout and time.monotonic() + self.timeout
        except (EOFError, ConnectionError):
            worker.process.join()
            alive = False
        if alive and not (worker.deadline and time.monotonic() > worker.deadline):
            return None
        event = (
            f"took more than {self.timeout:g} s" if alive else _end(worker.process.exitcode or 0)
        )
        self._workers.remove(worker)
        worker.stop()
        job.death = worker.note.explain(event) or f"your code {event}"
        return job


class _Worker:
    def __init__(self, pool: Workers) -> None:
        context: Any = multiprocessing.get_context("spawn" if pool.fresh else "fork")
        self.job: Finished | None = None
        self.deadline: float | None = None
        self.note = CallNote()
        self.pipe, theirs = context.Pipe()
        inherited = [] if pool.fresh else [self.pipe, *(other.pipe for other in pool._workers)]
        self.process = context.Process(
            target=_serve, args=(pool.prepare, theirs, inherited, self.note, pool.watch)
        )
        _flush_files(pool.watch)
        # A new interpreter would run the main script again, and Snakemake's scripts have no guard.
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__") if pool.fresh else main
        try:
            self.process.start()
        finally:
            sys.modules["__main__"] = main
        theirs.close()

    def stop(self) -> None:
        """An idle worker ends by itself. A busy one is killed, with the programs that it runs."""
        self.pipe.close()
        self.process.join(0 if self.job else 2)
        if self.process.is_alive():
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
            self.process.kill()
            self.process.join()


def _serve(
    prepare: Callable[[], Work],
    pipe: Connection,
    inherited: list[Connection],
    note: CallNote,
    watch: Watch | None,
) -> None:
    def forward(seen: Note) -> None:
        pipe.send(("note", seen))

    for end in inherited:  # or no worker would see its parent end
        end.close()
    CallNote.current = note
    if watch:
        watch.forward = forward
    work = None
    with (
        watch.isolated() if watch and watch is not active() else nullcontext(),
        suppress(EOFError, ConnectionError, KeyboardInterrupt),
    ):
        while True:
            task = pipe.recv()
            try:
                work = work or prepare()
                pipe.send(("begun", None))
                for result in work(task):
                    pipe.send(("result", result))
                pipe.send(("done", None))
            except Exception as error:
                known = isinstance(error, InputError | OSError)
                sent = error if known else RuntimeError(repr(error))
                pipe.send(("error", (sent, traceback.format_exc())))
    _flush_files(watch)


def _flush_files(watch: Watch | None) -> None:
    if watch and watch.reads.outputs:
        flush_open_files()


def _end(code: int) -> str:
    if code >= 0:
        return f"ended its process with exit code {code}"
    cause = signal.strsignal(-code)
    if -code == signal.SIGKILL:
        return "was killed, perhaps for want of memory,"
    return f"crashed ({cause})"
