"""Principal axes and neighbourhoods of points in the space where the noise is 1 wide."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array

_SPARE_AXES = 10
_SHORT_ROWS = 8
_LARGEST_SQUARE = 1e8  # rounding then stays near 1e-8


@dataclass(frozen=True, eq=False)
class Frame:
    """An origin (m,) and orthonormal axes (m, k), widest first."""

    origin: Array
    axes: Array

    def __call__(self, points: Array) -> Array:
        return (points - self.origin) @ self.axes


def principal_frame(points: Array, thinnest: float = 0.0, most: int | None = None) -> Frame:
    """The principal axes of (n, m) points, less those along which none strays `thinnest`."""
    origin = points.mean(axis=0)
    centred = points - origin
    axes = np.linalg.svd(_leading_part(centred, most), full_matrices=False)[2][:most].T
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    wide = np.abs(centred @ axes).max(axis=0) >= thinnest
    wide[0] = True
    return Frame(origin, axes[:, wide])


def _leading_part(matrix: Array, rank: int | None) -> Array:
    """A few rows with the same leading axes (Halko et al. 2011). A full SVD grows as the cube."""
    if rank is None or min(matrix.shape) < 4 * (rank + _SPARE_AXES):
        return matrix
    sketch = np.random.default_rng(0).standard_normal((rank + _SPARE_AXES, len(matrix))) @ matrix
    return np.linalg.qr(matrix @ np.linalg.qr(sketch.T)[0])[0].T @ matrix


def squared_distances(left: Array, right: Array) -> Array:
    """(n, k) and (N, k) -> (n, N). For long rows it is a matrix product, where rounding allows."""
    if left.shape[1] > _SHORT_ROWS:
        centre = left.mean(axis=0)
        left, right = left - centre, right - centre
        first, second = np.vecdot(left, left), np.vecdot(right, right)
        if first.max() < _LARGEST_SQUARE:
            table = (-2 * left) @ right.T
            table += first[:, None]
            table += second
            return table.clip(min=0, out=table)
    return cdist(left, right, "sqeuclidean")


def local_blocks(points: Array, size: int, width: float = np.inf) -> Iterator[Array]:
    """Split (n, k) points into sets of rows, each at most `size` long and `width` wide."""
    pending = [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        spans = np.ptp(points[rows], axis=0)
        if len(rows) <= size and spans @ spans <= width**2:
            yield rows
        else:
            ordered = rows[np.argsort(points[rows, spans.argmax()], kind="stable")]
            pending += [ordered[len(rows) // 2 :], ordered[: len(rows) // 2]]
