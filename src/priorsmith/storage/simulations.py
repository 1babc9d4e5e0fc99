"""Simulations on disk: `.npy` rows with the fields `theta` and `x`."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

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
    """Points (n, d) and data (n, m) of these files, in their order: two views of one array."""
    files = [stored for stored in map(_inspect, paths) if stored.rows]
    if not files:
        return np.empty((0, 0)), np.empty((0, 0))
    first, start = files[0], 0
    rows = np.empty(sum(stored.rows for stored in files), first.layout)
    for stored in files:
        if stored.layout != first.layout:
            raise InputError(
                f"the simulator's output has shape {stored.layout['x'].shape} in "
                f"'{stored.path}' but {first.layout['x'].shape} in '{first.path}'"
            )
        with Path(stored.path).open("rb") as file:
            file.seek(stored.offset)
            file.readinto(rows[start : start + stored.rows].view(np.uint8).data)
        start += stored.rows
    return rows["theta"], rows["x"].reshape(len(rows), -1)


def read_shaped(path: str | Path) -> Array:
    """The data of one file as the simulator returned them, (n, a, b, ...)."""
    return read_simulations([path])[1].reshape(-1, *_inspect(path).layout["x"].shape)


class _Stored(NamedTuple):
    path: str | Path
    rows: int
    layout: np.dtype
    offset: int


def _inspect(path: str | Path) -> _Stored:
    """Mapping the file reads only its header, and refuses a file that is cut short."""
    try:
        rows = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"'{path}' is damaged ({error}); delete it to make it again") from error
    if _THETA[0] not in (rows.dtype.fields or {}):
        raise InputError(f"'{path}' holds no simulations in a format that this release knows")
    return _Stored(path, len(rows), rows.dtype, rows.offset)
