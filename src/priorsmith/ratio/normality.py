"""Quick tests for noise that one fixed Gaussian would miss. They spare futile training.

Functions of the white residuals (n, m) are regressed on white functions of the inputs (n, d).
Under one fixed Gaussian, every coefficient is a standard normal.
"""

import numpy as np

from priorsmith.core.arrays import Array

MAX_VALUES = 600_000
ALL_PAIRS = 24  # with more data than this, only near neighbours are multiplied
CLIP = 3.5
SHORT_TAIL = 2.2  # a Gaussian reaches 2.9


def has_shape(residuals: Array, inputs: Array) -> bool:
    """Whether channels are skewed, have other tails, or change their scale."""
    residuals = _standard(residuals)
    squares, outputs = (residuals**2 - 1) / np.sqrt(2), residuals.shape[1]
    # The characteristic function at 2 feels skew and tails, and is bounded, as powers are not.
    blocks = [squares, np.sin(2 * residuals) / 0.707, (np.cos(2 * residuals) - np.exp(-2)) / 0.694]
    if outputs > 1:  # a random scale that all channels share
        shared = squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)
        blocks.append(shared[:, None] / np.sqrt(2 * outputs * (outputs - 1)))
    return _any_stands_out(blocks, inputs)


def has_edges(residuals: Array) -> bool:
    """Whether the noise, pooled over the channels, ends far sooner on one side than a Gaussian."""
    ends = np.quantile(_standard(residuals), [0.002, 0.998])
    return bool(np.abs(ends).min() < SHORT_TAIL)


def has_couplings(residuals: Array, inputs: Array) -> bool:
    """Whether the correlations between channels change."""
    residuals = _standard(residuals)
    outputs = residuals.shape[1]
    lags = range(1, outputs if outputs <= ALL_PAIRS else 3)
    return _any_stands_out([residuals[:, lag:] * residuals[:, :-lag] for lag in lags], inputs)


def _standard(residuals: Array) -> Array:
    clipped = residuals[: max(MAX_VALUES // residuals.shape[1], 500)].clip(-CLIP, CLIP)
    return clipped / np.maximum(clipped.std(axis=0), 1e-100)


def _any_stands_out(blocks: list[Array], inputs: Array) -> bool:
    """Channel by channel, or summed over the channels."""
    for block in blocks:
        rows = inputs[: len(block)]
        scores = (
            np.linalg.qr(np.column_stack([np.ones(len(rows)), rows, np.abs(rows)]))[0].T @ block
        )
        for values in (scores, scores.sum(axis=1) / np.sqrt(block.shape[1])):
            largest, typical = 2 * np.log(values.size) + 13, 1 + 6 * np.sqrt(2 / values.size)
            if (values**2).max() > largest or (values**2).mean() > typical:
                return True
    return False
