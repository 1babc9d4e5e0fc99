"""Settings of a whole process, which only those that the workflow starts may change."""

import atexit
import gc
import os
import threading

import psutil
from threadpoolctl import threadpool_limits

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
_first_threads: set[int] = set()


def use_one_thread() -> None:
    threadpool_limits(1)
    os.environ.update(ONE_THREAD)  # for libraries that load later
    _first_threads.update(thread.id for thread in psutil.Process().threads())


def has_started_threads() -> bool:
    """Whether anything but a progress bar has started a thread since `use_one_thread`."""
    bars = {t.native_id for t in threading.enumerate() if type(t).__module__.startswith("tqdm")}
    now = {thread.id for thread in psutil.Process().threads()}
    return bool(_first_threads and now - _first_threads - bars)


def exit_quickly() -> None:
    """Python's last search for cycles, through every library, can be a quarter of a short job."""
    atexit.register(gc.freeze)
