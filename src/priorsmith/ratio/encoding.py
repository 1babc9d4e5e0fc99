"""Data of unknown scale and kind, as inputs that a small network learns well from."""

import numpy as np
from scipy.special import ndtri

from priorsmith.core.arrays import Array
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.whitening import independent_columns, sample_whitener

MOST_RANKED = 16  # with more columns than this, each enters only once
MOST_LEVELS = 64  # a column with more distinct values is continuous
_ROWS_PER_LEVEL = 20
_QUANTILES = np.linspace(0.002, 0.998, 101)


class Encoder:
    """Maps data (n, m) to features, in the frame of the `data` that it was made from.

    The features are the whitened data, with outliers drawn in; each column's normal score, which
    opens up skewed data; with `levels`, an indicator for each value of a discrete column; and an
    indicator of failure, for a row that is not finite.
    """

    def __init__(self, data: Array, levels: bool = False) -> None:
        data = data[~failed_rows(data)]
        self._columns = independent_columns(data) if len(data) else np.arange(0)
        if not len(self._columns):
            return
        data = data[:, self._columns]
        self._quantiles = np.quantile(data, _QUANTILES, axis=0)
        low, high = self._quantiles[[2, -3]]
        bulk = np.where(low < high, data.clip(2 * low - high, 2 * high - low), data)
        self._centre = bulk.mean(axis=0)
        self._whitener = sample_whitener(bulk - self._centre)
        few = len(self._columns) <= MOST_RANKED
        distinct = [np.unique(column) for column in data.T] if few else []
        self._ranked = [i for i, values in enumerate(distinct) if len(values) > 2]
        most = min(MOST_LEVELS, len(data) // _ROWS_PER_LEVEL) if levels else 0
        self._levels = {i: distinct[i] for i in self._ranked if len(distinct[i]) <= most}

    def __call__(self, data: Array) -> Array:
        failed = failed_rows(data)[:, None]
        if not len(self._columns):
            return failed.astype(float)
        data = np.where(failed, self._centre, data[:, self._columns])
        features = [2 * np.arcsinh(self._whitener(data - self._centre) / 2)]
        features += [_normal_score(data[:, [i]], self._quantiles[:, i]) for i in self._ranked]
        features += [data[:, [i]] == values for i, values in self._levels.items()]
        return np.hstack([np.hstack(features) * ~failed, failed])


def _normal_score(values: Array, quantiles: Array) -> Array:
    """Tied quantiles share the mean of their scores."""
    knots, group = np.unique(quantiles, return_inverse=True)
    scores = np.bincount(group, ndtri(_QUANTILES)) / np.bincount(group)
    return np.interp(values, knots, scores)
