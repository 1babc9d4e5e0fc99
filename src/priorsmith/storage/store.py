"""The simulation store: every chunk is kept once, and never deleted or rewritten."""

import hashlib
import multiprocessing
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.simulator import Chunk, Simulator
from priorsmith.storage.simulations import read_shaped, read_simulations, write_simulations


class StoredSimulator(Simulator):
    """`simulator`, with its chunks kept in `folder` and made by up to `workers` processes.

    The folder must belong to this simulator's code and arguments alone.
    """

    def __init__(self, simulator: Simulator, folder: str | Path, workers: int = 1) -> None:
        vars(self).update(vars(simulator))
        self.folder = Path(folder)
        self.workers = workers

    def path(self, chunk: Chunk) -> Path:
        content = f"{chunk.seed}:".encode() + chunk.theta.astype("<f8").tobytes()
        return self.folder / f"{hashlib.sha256(content).hexdigest()[:32]}.npy"

    def run_chunks(self, chunks: list[Chunk]) -> Iterator[Array]:
        missing = [chunk for chunk in chunks if not self.path(chunk).exists()]
        waiting = set(missing)
        finished = (
            self._in_parallel(missing)
            if min(self.workers, len(missing)) > 1
            else map(self._make, missing)
        )
        for chunk in chunks:
            if chunk in waiting:
                next(finished)
            yield read_shaped(self.path(chunk))

    def others(self, requested: Iterable[Chunk] = ()) -> tuple[Array, Array]:
        """Points and data of every stored chunk but `requested`, in a fixed order."""
        return read_simulations(
            sorted(set(self.folder.glob("*.npy")) - set(map(self.path, requested)))
        )

    def _make(self, chunk: Chunk) -> None:
        write_simulations(self.path(chunk), chunk.theta, self.run_chunk(chunk))

    def _in_parallel(self, chunks: list[Chunk]) -> Iterator[None]:
        # Forked workers inherit the user's function, which need not be picklable.
        context = multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(min(self.workers, len(chunks)), context, _adopt, (self,))
        try:
            yield from pool.map(_make_in_worker, chunks)
        except BrokenProcessPool as error:
            raise InputError(
                f"{self.function.name} ended its process; finished chunks are kept"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


_adopted: list[StoredSimulator] = []


def _adopt(simulator: StoredSimulator) -> None:
    _adopted.append(simulator)


def _make_in_worker(chunk: Chunk) -> None:
    _adopted[-1]._make(chunk)
