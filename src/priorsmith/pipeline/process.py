"""Settings of a whole process, which only those that the workflow starts may change."""

import atexit
import gc
import os

from threadpoolctl import threadpool_limits


def use_one_thread() -> None:
    threadpool_limits(1)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # for libraries that load later


def exit_quickly() -> None:
    """Python's last search for cycles, through every library, can be a quarter of a short job."""
    atexit.register(gc.freeze)
