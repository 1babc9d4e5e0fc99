"""Linear maps to unit variance, in float64 and without ever squaring the condition number."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.optimize import isotonic_regression

from priorsmith.core.arrays import Array

FOLDS = 5
MAX_DENSE = 400  # with more columns, only the leading directions get variances of their own
LEADING_DIRECTIONS = 48
RANK_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class Whitener:
    """Scales each column, then stretches along orthonormal `directions` (m, k) by `gains` (k,).

    The second step is symmetric, so independent channels stay apart.
    """

    scales: Array
    directions: Array
    gains: Array

    def __call__(self, rows: Array) -> Array:
        return self._stretch(rows / self.scales, self.gains)

    def undo(self, rows: Array) -> Array:
        return self._stretch(rows, 1 / self.gains) * self.scales

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.gains).sum() - np.log(self.scales).sum())

    def _stretch(self, rows: Array, gains: Array) -> Array:
        return rows + (rows @ self.directions * (gains - 1)) @ self.directions.T


def noise_whitener(residuals: Array, floor: Array) -> Whitener:
    """Whiten zero-mean noise (n, m), whose columns vary by at least `floor` (m,).

    Each principal direction's variance is measured on rows that did not choose that direction.
    Unlike shrinkage toward the mean variance, this removes the scatter of a flat spectrum while
    leaving alone a foreground that is a million times larger.
    """
    count, width = residuals.shape
    scales = np.maximum(np.sqrt((residuals**2).mean(axis=0)), floor)
    folds = [residuals[k::FOLDS] / scales for k in range(FOLDS)]
    if width > MAX_DENSE or count < 2 * width:
        return _low_rank_whitener(folds, scales)
    folds = [np.linalg.qr(fold, mode="r") for fold in folds]
    own = _unexplained_scales(np.vstack([*folds, np.diag(floor / scales)]), count)
    folds = [fold / own for fold in folds]
    directions, variances, _ = _cross_validated_spectrum(folds, width)
    return Whitener(scales * own, directions, np.maximum(variances / count, 1e-4) ** -0.5)


def sample_whitener(centred: Array) -> Whitener:
    """Give these very rows (n, d) unit covariance, in every direction in which they vary."""
    scales = centred.std(axis=0)
    scales[scales == 0] = 1
    _, singular, axes = np.linalg.svd(centred / scales, full_matrices=False)
    varies = singular > RANK_TOLERANCE * np.sqrt(len(centred))
    return Whitener(scales, axes[varies].T, np.sqrt(len(centred)) / singular[varies])


def independent_columns(rows: Array) -> Array:
    """The indices of columns that are neither constant nor exact sums of the others."""
    varying = np.flatnonzero(np.ptp(rows, axis=0) > 0)
    if not 1 < len(varying) <= min(MAX_DENSE, len(rows) // 2):
        return varying
    centred = rows[:, varying] - rows[:, varying].mean(axis=0)
    factor = np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")
    factor, order = qr(factor, mode="r", pivoting=True)
    return varying[np.sort(order[np.abs(factor.diagonal()) > RANK_TOLERANCE])]


def _unexplained_scales(factor: Array, count: int) -> Array:
    """Each column's deviation given all the others: its own noise, under any shared foreground."""
    width = factor.shape[1]
    inverse = solve_triangular(np.linalg.qr(factor, mode="r"), np.eye(width))
    return 1 / np.linalg.norm(inverse, axis=1) / np.sqrt(count - width + 1)


def _low_rank_whitener(folds: list[Array], scales: Array) -> Whitener:
    count, width = sum(map(len, folds)), len(scales)
    rank = min(LEADING_DIRECTIONS, count // 3, width - 1)
    directions, variances, beyond = _cross_validated_spectrum(folds, rank)
    rest = max(beyond / (width - rank) / count, RANK_TOLERANCE**2)
    gains = np.sqrt(rest / np.maximum(variances / count, rest))
    return Whitener(scales * np.sqrt(rest), directions, gains)


def _cross_validated_spectrum(folds: list[Array], rank: int) -> tuple[Array, Array, float]:
    """The leading directions (m, rank), falling sums of squares along them, and the sum beyond."""
    squares, beyond = np.zeros(rank), 0.0
    for k, fold in enumerate(folds):
        others = np.vstack(folds[:k] + folds[k + 1 :])
        directions = _principal_directions(others, rank)
        along = fold @ directions
        squares += (along**2).sum(axis=0)
        beyond += ((fold - along @ directions.T) ** 2).sum()
    smoothed = isotonic_regression(squares, increasing=False).x
    return _principal_directions(np.vstack(folds), rank), smoothed, beyond


def _principal_directions(rows: Array, rank: int) -> Array:
    if rank < min(rows.shape) // 2:  # one step of subspace iteration, from the rows themselves
        basis = np.linalg.qr(rows @ np.linalg.qr(rows[: 2 * rank].T)[0])[0]
        rows = basis.T @ rows
    elif len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    return np.linalg.svd(rows, full_matrices=False)[2][:rank].T
