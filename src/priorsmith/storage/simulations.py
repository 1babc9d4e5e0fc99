"""Simulations on disk: `.npy` rows with the fields `theta` and `x`."""

import math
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
    first, start = max(files, key=lambda stored: bool(stored.layout["x"].itemsize)), 0
    rows = np.empty(sum(stored.rows for stored in files), first.layout)
    for stored in files:
        part, start = rows[start : start + stored.rows], start + stored.rows
        if not stored.layout["x"].itemsize:  # every call raised, so that no shape was known
            part["theta"], part["x"] = np.load(stored.path)["theta"], np.nan
            continue
        if stored.layout["x"].itemsize != first.layout["x"].itemsize or (
            stored.layout["theta"] != first.layout["theta"]
        ):
            raise InputError(
                f"the simulator's output has shape {stored.layout['x'].shape} in "
                f"'{stored.path}' but {first.layout['x'].shape} in '{first.path}'"
            )
        with Path(stored.path).open("rb") as file:
            file.seek(stored.offset)
            file.readinto(part.view(np.uint8).data)
    return rows["theta"], rows["x"].reshape(len(rows), math.prod(first.layout["x"].shape))


def read_shaped(path: str | Path) -> Array:
    """The data of one file as the simulator returned them, (n, a, b, ...)."""
    data = read_simulations([path])[1]
    return data.reshape(len(data), *_inspect(path).layout["x"].shape)


def count_simulations(paths: Iterable[str | Path]) -> int:
    return sum(_inspect(path).rows for path in paths)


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
