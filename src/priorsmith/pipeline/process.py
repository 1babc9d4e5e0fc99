"""Settings of a whole process, which only those that the workflow starts may change."""

import atexit
import gc
import os
import threading

import psutil
from threadpoolctl import threadpool_limits

_first_threads: set[int] = set()


def use_one_thread() -> None:
    threadpool_limits(1)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # for libraries that load later
    _first_threads.update(thread.id for thread in psutil.Process().threads())


def has_started_threads() -> bool:
    """Whether anything but a progress bar has started a thread since `use_one_thread`."""
    bars = {t.native_id for t in threading.enumerate() if type(t).__module__.startswith("tqdm")}
    now = {thread.id for thread in psutil.Process().threads()}
    return bool(_first_threads and now - _first_threads - bars)


def exit_quickly() -> None:
    """Python's last search for cycles, through every library, can be a quarter of a short job."""
    atexit.register(gc.freeze)
