"""Symmetric band matrices. Distant atoms do not interact, so their Hessian is one."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import blas, lapack

from priorsmith.core.arrays import Array

_ACTIVE_SET_PASSES = 6


@dataclass(frozen=True, eq=False)
class Banded:
    """`bands[j, k]` is the entry (j + k, j): LAPACK's lower form, transposed."""

    bands: Array

    @classmethod
    def from_dense(cls, matrix: Array) -> "Banded":
        banded = cls(np.zeros(matrix.shape))
        banded.add_block(0, matrix)
        return banded

    @property
    def diagonal(self) -> Array:
        return self.bands[:, 0]

    def add_block(self, start: int, block: Array) -> None:
        """Add a square block on the diagonal; only its upper triangle is read."""
        size = len(block)
        padded = np.zeros(size * (2 * size + 1))
        padded[: 2 * size * size].reshape(size, 2 * size)[:, :size] = block
        self.bands[start : start + size, :size] += padded.reshape(size, -1)[:, :size]

    def plus(self, rows: Array, columns: Array, values: Array) -> "Banded":
        """A copy with `values` added at distinct entries of the lower triangle."""
        bands = self.bands.copy()
        bands[columns, rows - columns] += values
        return Banded(bands)

    def scaled(self, scale: Array) -> "Banded":
        """diag(scale) M diag(scale)."""
        width = self.bands.shape[1]
        bands = self.bands * sliding_window_view(np.append(scale, np.zeros(width - 1)), width)
        bands *= scale[:, None]
        return Banded(bands)

    def __matmul__(self, vector: Array) -> Array:
        return blas.dsbmv(self.bands.shape[1] - 1, 1.0, self.bands.T, vector, lower=1)

    def factor(self, free: Array) -> "Factor | None":
        """Cholesky's factor of the `free` rows and columns; None unless positive definite."""
        bands = self.scaled(free.astype(float)).bands
        bands[~free, 0] = 1
        lower, failed = lapack.dpbtrf(bands.T, lower=1, overwrite_ab=1)
        return None if failed else Factor(lower, free)

    def bounded_step(self, gradient: Array, here: Array, ceiling: Array | float) -> "Step | None":
        """Raise gradient·δ - δ·M·δ / 2, with `here` + δ kept in [0, `ceiling`] by active set."""
        free, fixed = (here > 0) | (gradient > 0), np.zeros(len(here))
        for _ in range(_ACTIVE_SET_PASSES):
            factor = self.factor(free)
            if factor is None:
                return None
            target = here + fixed + factor.solve(gradient - self @ fixed)
            change = target.clip(0, ceiling) - here
            outside = free & ((target < 0) | (target > ceiling))
            if not outside.any():
                break
            free, fixed = free & ~outside, np.where(outside, change, fixed)
        assert factor is not None
        return Step(change, float(change @ (gradient - self @ change / 2)), factor)


@dataclass(frozen=True, eq=False)
class Factor:
    lower: Array
    free: Array

    def solve(self, right: Array) -> Array:
        """The solution over the free variables, with zero for the others."""
        return lapack.dpbtrs(self.lower, right * self.free, lower=1)[0]


@dataclass(frozen=True, eq=False)
class Step:
    """A change, the gain that it promises, and the factor over the variables left free."""

    change: Array
    gain: float
    factor: Factor
