"""A finite channel: a table of p(output | input), one row for each input."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas
from scipy.sparse import csr_array

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, require_within

MOST_ENTRIES = 50_000_000
_LARGE, _SPARSE = 250_000, 0.04  # entries, and their non-zero share, where sparse products win
_EXACT = 1e-6  # a row sum this near to one needs no excuse
_LOOSEST = 0.03  # nor does any rounding excuse more than this
_NEGLIGIBLE = 1e-100  # smaller entries become zero, as their products are slow denormal numbers


@dataclass(frozen=True, eq=False)
class Channel:
    """`matrix` (n, m), whose rows add up to one, and each row's entropy (n,)."""

    matrix: Array | csr_array
    entropy: Array

    def __getitem__(self, rows: Array) -> "Channel":
        return Channel(self.matrix[rows], self.entropy[rows])

    def output(self, weights: Array) -> Array:
        return weights @ self.matrix + 1e-300

    def divergence(self, output: Array) -> Array:
        """f_KL of every row from the distribution `output` (m,)."""
        return -self.entropy - self.matrix @ np.log(output)

    def overlap(self, output: Array) -> Array:
        """Σ_x p(x | a) p(x | b) / output(x), (n, n); only the upper triangle is sure to be set."""
        scaled = self.matrix * (1 / np.sqrt(output))
        if isinstance(scaled, np.ndarray):
            return blas.dsyrk(1.0, scaled.T, trans=1)
        return (scaled @ scaled.T).toarray(order="F")


def checked_channel(given: ArrayLike) -> Channel:
    """Rows that miss one by no more than the rounding of their digits are rescaled."""
    matrix = finite_array(given, "the channel")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"a channel needs one row per input and one column per output, not shape {matrix.shape}"
        )
    require_within(matrix.size, MOST_ENTRIES, "entries in a channel")
    if matrix.min() < -1e-12:
        row, column = np.argwhere(matrix < -1e-12)[0]
        raise InputError(
            f"{_name(row)} of the channel has the negative entry {matrix[row, column]:g}"
        )
    if (row := _first_wrong_row(matrix)) is not None:
        transposed = _first_wrong_row(matrix.T) is None
        advice = (
            ". Its columns do: transpose it, so that each row is an input" if transposed else ""
        )
        raise InputError(
            f"{_name(row)} of the channel adds up to {matrix[row].sum():.7g}, not to one{advice}"
        )
    matrix = np.divide(matrix, matrix.sum(axis=1, keepdims=True), order="C")
    entropy = []
    for part in np.array_split(matrix, -(-matrix.size // 100_000)):
        part *= part > _NEGLIGIBLE
        entropy.append(-np.vecdot(part, np.log(part + 1e-300)))
    sparse = matrix.size > _LARGE and np.count_nonzero(matrix) < _SPARSE * matrix.size
    return Channel(csr_array(matrix) if sparse else matrix, np.concatenate(entropy))


def _name(row: int) -> str:
    return f"row {row + 1} (input {row})"


def _first_wrong_row(matrix: Array) -> int | None:
    errors = np.abs(matrix.sum(axis=1) - 1)
    suspects = np.flatnonzero(errors > _EXACT)
    if not len(suspects):
        return None
    decimals, digits = _precision(matrix[:: -(-matrix.size // 100_000)])
    for row in suspects:
        places = np.minimum(decimals, digits - _magnitude(matrix[row]))
        if errors[row] > min(0.999 * (0.5 * 10.0**-places).sum(), _LOOSEST):
            return int(row)
    return None


def _precision(values: Array) -> tuple[int, int]:
    """The most decimal places, and the most significant digits, that any entry was typed with."""
    values = values[values > _NEGLIGIBLE]

    def fewest_places(numbers: Array) -> int:
        whole = (
            np.allclose(numbers * 10**k, np.round(numbers * 10**k), 1e-12, 0) for k in range(9)
        )
        return next((k for k, exact in enumerate(whole) if exact), 16)

    return fewest_places(values), fewest_places(values / 10.0 ** _magnitude(values))


def _magnitude(values: Array) -> Array:
    """The number of digits before the point; minus the zeros after it, for a small number."""
    return np.floor(np.log10(np.maximum(values, _NEGLIGIBLE)) + 1e-12) + 1
