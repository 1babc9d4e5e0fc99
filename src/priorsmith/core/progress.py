"""Progress bars that appear only once a job proves long."""

import sys
from multiprocessing import parent_process
from typing import Any

from tqdm import tqdm


def progress(description: str, total: int | None = None, unit: str = "step") -> Any:
    """A tqdm bar for a `with` block. In a log file it writes seldom, and in whole lines."""
    live = sys.stderr.isatty()
    # Either ending lets another process's message begin at the start of a line.
    layout = "{l_bar}{bar}{r_bar}\r" if live else "{desc}: {n} of {total}, {elapsed}\n"
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=3,
        mininterval=0.2 if live else 20,
        bar_format=layout if total else None,
        leave=False,
        position=int(live and parent_process() is not None),  # a job's is below the run's
    )
