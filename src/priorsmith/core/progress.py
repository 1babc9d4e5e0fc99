"""Progress bars that appear only once a job proves long."""

import sys
from typing import Any

from tqdm import tqdm


def progress(description: str, total: int | None = None, unit: str = "step") -> Any:
    """A tqdm bar for a `with` block. In a log file it writes seldom."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    return tqdm(
        desc=description, total=total, unit=unit, delay=3, leave=False, mininterval=interval
    )
