"""Whether a classifier's probabilities are the frequencies among simulations that it never saw."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from priorsmith.core.arrays import Array

_BIN_EDGES = expit(np.arange(-4.5, 5))
_MISCALIBRATED = 0.15  # in log odds, beyond three standard errors


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each candidate and bin (K, B): the held-out simulations that the classifier put there,
    the mean probability that it gave that candidate, and the share that really came from it."""

    names: tuple[str, ...]
    counts: Array
    predicted: Array
    observed: Array

    @property
    def errors(self) -> Array:
        """The standard error of `observed`, were `predicted` right."""
        return np.sqrt(self.predicted * (1 - self.predicted) / self.counts.clip(min=1))

    @property
    def passed(self) -> bool:
        slack = _MISCALIBRATED * self.predicted * (1 - self.predicted) + 2 / self.counts.clip(min=1)
        wrong = np.abs(self.observed - self.predicted) > 3 * self.errors + slack
        return not wrong[:, 1:-1].any()  # the outermost bins hold odds that no count can check

    @property
    def warnings(self) -> tuple[str, ...]:
        message = (
            "the calibration check failed: held-out simulations do not come from the candidates "
            "as often as the classifier says. Raise `simulations`"
        )
        return () if self.passed else (message,)


UNCHECKED = Calibration((), *np.zeros((3, 0, 0)))  # where no classifier was trained


def calibrate(names: list[str], log_ratios: Array, labels: Array) -> Calibration:
    """`log_ratios` (n, K) are held-out, of simulations that came from the candidates `labels`."""
    probabilities = softmax(log_ratios + np.log(np.bincount(labels)), axis=1)
    sums = np.zeros((3, len(names), len(_BIN_EDGES) + 1))
    for k, column in enumerate(probabilities.T):
        bins = np.digitize(column, _BIN_EDGES)
        sums[:, k] = [np.bincount(bins, w, sums.shape[2]) for w in (None, column, labels == k)]
    return Calibration(tuple(names), sums[0].astype(int), *sums[1:] / sums[0].clip(min=1))
