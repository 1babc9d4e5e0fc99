"""Files that a user's code keeps open, such as a log."""

import gc
import io
from contextlib import suppress


def flush_open_files() -> None:
    """Or a fork would repeat some of their lines, and its end would drop some."""
    for file in gc.get_objects():
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                file.flush()
