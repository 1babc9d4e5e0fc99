"""Simulations on disk: `.npy` rows with the fields `theta` and `x`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.storage.atomic import atomic_write

# The field's title carries the format's version inside the file.
_THETA = ("priorsmith simulations 1", "theta")


def write_simulations(path: str | Path, theta: Array, data: Array) -> None:
    fields: list = [(_THETA, "<f8", theta.shape[1:]), ("x", "<f8", data.shape[1:])]
    rows = np.empty(len(theta), fields)
    rows["theta"], rows["x"] = theta, data
    with atomic_write(path) as file:
        np.save(file, rows)


def read_simulations(paths: Iterable[str | Path]) -> tuple[Array, Array]:
    """Points (n, d) and data (n, m) of these files, in their order."""
    files = [(path, len(rows), rows.dtype) for path in paths if len(rows := _mapped(path))]
    if not files:
        return np.empty((0, 0)), np.empty((0, 0))
    total, layout = sum(count for _, count, _ in files), files[0][2]
    theta, data = (np.empty((total, *layout[field].shape)) for field in ("theta", "x"))
    start = 0
    for path, count, dtype in files:  # mapped again one by one, as open files are limited
        if dtype != layout:
            shapes = f"{dtype['x'].shape} in '{path}' but {layout['x'].shape} in '{files[0][0]}'"
            raise InputError(f"the simulator's output has shape {shapes}")
        rows = _mapped(path)
        theta[start : start + count], data[start : start + count] = rows["theta"], rows["x"]
        start += count
    return theta, data


def _mapped(path: str | Path) -> Array:
    try:
        rows = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(
            f"'{path}' is damaged ({error}); delete it to simulate it again"
        ) from error
    if _THETA[0] not in (rows.dtype.fields or {}):
        raise InputError(f"'{path}' holds no simulations in a format that this release knows")
    return rows
