"""The part of long data that a signal needs: slow cosines, and a few single channels.

Spectra and time series are smooth but for their lines, and the noise of a fit to them is not. So
most of that noise lies outside this part, and is dropped with it.
"""

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import median_filter
from scipy.special import chdtri

from priorsmith.core.arrays import Array

_MOST_LINES = 32
_FALSE_LINES = 0.01  # expected among all the channels


class SignalBasis:
    """Orthonormal, and chosen on `strong` (r, m): rows that each hold signal, and unit noise."""

    def __init__(self, strong: Array) -> None:
        rows, self._outputs = strong.shape
        around = median_filter(strong, (1, 5), mode="nearest")
        excess = ((strong - around) ** 2).sum(axis=0)
        lines = np.argsort(-excess)[:_MOST_LINES]
        lines = lines[excess[lines] > chdtri(rows, _FALSE_LINES / self._outputs)]
        smooth = strong.copy()
        smooth[:, lines] = around[:, lines]
        # A cosine is worth its noise if it holds as much signal again.
        power = (dct(smooth, norm="ortho") ** 2).sum(axis=0)
        self._slow = int(np.cumsum(power - 2 * rows).argmax()) + 1
        spikes = dct(1.0 * (lines[:, None] == np.arange(self._outputs)), norm="ortho")
        self._lines = np.linalg.qr(spikes[:, self._slow :].T)[0]

    def __call__(self, values: Array) -> Array:
        """(k, m) -> (k, fewer)."""
        slow, fast = np.hsplit(dct(values, norm="ortho"), [self._slow])
        return np.hstack([slow, fast @ self._lines])

    def undo(self, values: Array) -> Array:
        slow, lines = np.hsplit(values, [self._slow])
        return idct(np.hstack([slow, lines @ self._lines.T]), norm="ortho")
