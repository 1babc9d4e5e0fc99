"""The ways in which flat data can be read: as a set of rows, as series, or as a field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isqrt, prod

import numpy as np
from scipy.stats import rankdata

from priorsmith.core.arrays import Array

Shape = tuple[int, ...]
MOST_CHANNELS = 32
SHORTEST_SET = 3
SHORTEST_SERIES = 12
NARROWEST_FIELD = 8
_PROFILED = 1000  # simulations


@dataclass(frozen=True, eq=False)
class View:
    """`columns` (channels, *extent) of the data, to be summarised as a `kind`."""

    kind: str  # "vector", "set", "latents", "series" or "field"
    columns: Array

    def __call__(self, data: Array) -> Array:
        """(n, m) -> (n, channels, *extent)."""
        return data[:, self.columns]


def block_columns(shapes: Sequence[Shape], present: Array) -> list[Array]:
    """For consecutive blocks of these `shapes`, each datum's column among those `present` (m,).

    The datum before it stands in for a missing one, in simulations and observation alike.
    """
    columns = (np.cumsum(present) - 1).clip(min=0)
    parts = np.split(columns, np.cumsum([prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def views_of(blocks: Sequence[Array], parameters: Array, data: Array) -> list[View]:
    """Every reading that the `blocks` of columns allow. A flat one may hide rows or an image."""
    shaped = [block.squeeze() for block in blocks if block.size > 1]
    for flat in [block for block in shaped if block.ndim == 1]:
        if isqrt(len(flat)) ** 2 == len(flat) >= (2 * NARROWEST_FIELD) ** 2:
            shaped.append(flat.reshape(isqrt(len(flat)), -1))
        profile = _profile(parameters[:_PROFILED], data[:_PROFILED, flat])
        shaped += [flat[order] for order in _repeating(profile)]
    return [view for block in shaped for view in _readings(block)]


def _readings(block: Array) -> Iterator[View]:
    lines = [block.reshape(1, -1)]
    if block.ndim > 1:
        lines = [block.reshape(len(block), -1).T, block.reshape(-1, block.shape[-1])]
    for columns in lines:
        channels, length = columns.shape
        if channels <= MOST_CHANNELS and length >= SHORTEST_SET and not _is_image(block.shape):
            yield View("set", columns)
        if length >= SHORTEST_SERIES:
            yield View("series", columns)
    if block.ndim > 1:
        for columns in (block[None], block, np.moveaxis(block, -1, 0)):
            if _is_image(columns.shape[1:]) and len(columns) < NARROWEST_FIELD:
                yield View("field", columns)


def _is_image(shape: Shape) -> bool:
    return len(shape) > 1 and min(shape) >= NARROWEST_FIELD and prod(shape) >= 256


def _profile(parameters: Array, data: Array) -> Array:
    """(m, q): how each column's level and size go with the parameters, with noise of about one."""
    ranks = rankdata(data, axis=None).reshape(data.shape) / data.size
    sizes = np.abs(ranks - np.median(ranks, axis=0))
    centred = parameters - parameters.mean(axis=0)
    basis = np.linalg.qr(np.column_stack([np.ones(len(data)), centred, centred**2]))[0]
    return np.hstack(
        [part.T @ basis / (part.std(axis=0).mean() + 1e-12) for part in (ranks, sizes)]
    )


def _repeating(profile: Array) -> Iterator[Array]:
    """Positions (rows, k) if the profile repeats every k columns; (k, length) if it has runs."""
    count = len(profile)
    total = profile.var(axis=0, ddof=1).sum()
    for axis in (0, 1):
        shapes = [
            (count // k, k) if axis == 0 else (k, count // k)
            for k in range(2, MOST_CHANNELS + 1)
            if count % k == 0 and count // k >= SHORTEST_SET
        ]
        left = np.array(
            [profile.reshape(*s, -1).var(axis=axis, ddof=1).sum(1).mean() for s in shapes]
        )
        most = total / 2 if axis == 0 else min(total / 2, 3 * profile.shape[1])
        if len(left) and left.min() < most:
            yield np.arange(count).reshape(shapes[np.argmax(left < 1.5 * left.min())])
