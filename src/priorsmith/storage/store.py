"""The simulation store: every chunk is kept once, and never deleted or rewritten."""

import hashlib
from collections.abc import Callable, Generator, Iterable
from pathlib import Path

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.runner import Chunk, Drawing, Made, Runner
from priorsmith.models.simulator import Simulator
from priorsmith.models.workers import Workers
from priorsmith.storage.manifest import listed
from priorsmith.storage.shelf import Shelf
from priorsmith.storage.simulations import read_shaped, read_simulations, write_simulations

MAX_REPEATS = 3  # of a chunk during which files changed


class StoredSimulator(Simulator):
    """`simulator`, with its chunks kept on `shelf` and made by up to `workers` processes.

    They are forked, unless `rebuild` is given: then each is a new interpreter, which calls it.
    """

    def __init__(
        self,
        simulator: Simulator,
        shelf: Shelf,
        workers: int = 1,
        rebuild: Callable[[], Drawing] | None = None,
    ) -> None:
        vars(self).update(vars(simulator))
        self.shelf, self.workers, self.rebuild = shelf, workers, rebuild
        self.remarks = shelf.remarks()

    def run_chunks(self, chunks: list[Chunk]) -> Generator[Array, None, None]:
        stored = self._files()
        with self._runner() as runner:
            for chunk in chunks:
                if file_name(chunk) not in stored:
                    runner.submit(chunk)
            for name in map(file_name, chunks):
                while name not in stored:
                    path = self._keep(self._next_sound(runner))
                    stored[path.name] = path
                yield read_shaped(stored[name])

    def missing(self, chunks: list[Chunk]) -> list[Chunk]:
        stored = self._files()
        return [chunk for chunk in chunks if file_name(chunk) not in stored]

    def others(self, requested: Iterable[Chunk] = ()) -> tuple[Array, Array]:
        """Points and data of every stored chunk but `requested`, in a fixed order."""
        stored = self._files()
        names = sorted(stored.keys() - set(map(file_name, requested)))
        return read_simulations(stored[name] for name in names)

    def observe(self, chunk: Chunk) -> Made:
        """Simulates only to see what the function reads. Nothing is stored."""
        with self._runner() as runner:
            runner.submit(chunk)
            return self._next_sound(runner)

    def _files(self) -> dict[str, Path]:
        folders = reversed(self.shelf.folders())
        return {file.name: file for folder in folders for file in folder.glob("*.npy")}

    def _runner(self) -> Runner:
        prepare, fresh = self.rebuild or self.drawing, self.rebuild is not None
        workers = Workers(prepare, self.workers, self.timeout, self.shelf.watch, fresh)
        return Runner(self.drawing(), workers)

    def _next_sound(self, runner: Runner) -> Made:
        """The next chunk during which no file that the function reads has changed."""
        reads = self.shelf.watch.reads
        for _ in range(MAX_REPEATS * self.workers + 1):
            made = runner.next()
            if reads.settle(made.since):
                return made
            if reads.edited:
                break
            runner.submit(made.chunk, first=True)
        raise InputError(
            f"{listed(reads.edited or reads.moved)} changed while {self.function.name} ran, so "
            "the simulations under way were not stored. Run again. If a program that the "
            "simulator runs writes there, list it under `model.writes`"
        )

    def _keep(self, made: Made) -> Path:
        folder = self.shelf.present(counted_errors=bool(made.errors))
        known = set(self.remarks)
        self._examine(made)
        if scratch := self.shelf.watch.reads.scratch:
            self.remarks["scratch"] = [
                f"every call of {self.function.name} writes {listed(scratch)} and reads it back, "
                "so any calls that ran at once have mixed data. Give each call a folder of its "
                "own, with `tempfile.TemporaryDirectory()`"
            ]
        for topic in self.remarks.keys() - known:
            self.shelf.remark(folder, topic, self.remarks[topic])
        write_simulations(path := folder / file_name(made.chunk), made.chunk.theta, made.data)
        print(*made.errors, sep="\n", end="\n" * bool(made.errors))
        return path

    def _announce(self, warnings: list[str]) -> None:
        """The workflow repeats them with each summary."""


def file_name(chunk: Chunk) -> str:
    content = f"{chunk.seed}:".encode() + chunk.theta.astype("<f8").tobytes()
    return f"{hashlib.sha256(content).hexdigest()[:32]}.npy"
