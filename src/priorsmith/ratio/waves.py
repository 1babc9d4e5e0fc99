"""Oscillations of the mean with the parameters, which a smooth network does not find.

A periodogram of the residuals over the parameters gives one frequency after another. Each wave
becomes regressors, alone and times each parameter, so that its size and frequency can adjust.
"""

from itertools import permutations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import chdtri

from priorsmith.core.arrays import Array

MOST_PARAMETERS = 8
MOST_CYCLES = 100  # across a parameter's range
FEWEST_CYCLES = 4  # a network learns fewer
MOST_FEATURES = 300
_ROWS, _COLUMNS, _CANDIDATES = 1500, 128, 4000


def wave_features(scaled: Array, frequencies: Array) -> Array:
    """(n, 2 K (d + 1)) for `scaled` parameters (n, d) and `frequencies` (K, d)."""
    phases = scaled @ frequencies.T
    waves = np.hstack([np.cos(phases), np.sin(phases)])
    return np.hstack([waves, *(0.3 * column[:, None] * waves for column in scaled.T)])


class Periodogram:
    """Of data over the `scaled` parameters (n, d): fast in one, and slow in at most one other."""

    def __init__(self, scaled: Array) -> None:
        # The loneliest points cover the region most evenly, and so confuse the fewest aliases.
        scaled = scaled[: 6 * _ROWS]
        gaps = KDTree(scaled).query(scaled, [4], eps=1)[0][:, 0]
        self._rows = np.argsort(-gaps)[:_ROWS]
        self._scaled = scaled = scaled[self._rows]
        dimension = scaled.shape[1]
        self._cycle = 2 * np.pi / np.ptp(scaled, axis=0).clip(min=1e-9)
        axes = np.eye(dimension)
        lines = [(axis, 0 * axis) for axis in axes]
        lines += [(a, sign * b) for a, b in permutations(axes, 2) for sign in (1, -1)]
        top = min(MOST_CYCLES, len(scaled) / 12, _CANDIDATES / len(lines))
        steps = np.linspace(0.5, top, min(int(2 * top), _CANDIDATES // len(lines)))[:, None]
        self._cycles = np.vstack([steps * fast + slow for fast, slow in lines])
        phases = (scaled @ (self._cycles * self._cycle).T).astype(np.float32).T
        self._waves = np.vstack([np.cos(phases), np.sin(phases)])

    def has_fast_wave(self, residuals: Array) -> bool:
        white = self._white(residuals)
        fast = np.abs(self._cycles).max(axis=1) >= FEWEST_CYCLES
        return bool(self._power(white)[fast].max(initial=0) > 2 * self._noise_level(white))

    def frequencies(self, residuals: Array) -> Array:
        """(K, d), by orthogonal matching pursuit."""
        left, found = self._white(residuals), []
        count, dimension = self._scaled.shape
        basis = np.linalg.qr(np.column_stack([np.ones(count), self._scaled]))[0]
        for _ in range(min(MOST_FEATURES, count // 4) // (2 * dimension + 2)):
            power = self._power(left)
            if power.max() < self._noise_level(left) * (left**2).mean():
                break
            found.append(self._polished(self._cycles[power.argmax()] * self._cycle, left))
            added = wave_features(self._scaled, found[-1][None])
            added = np.linalg.qr(added - basis @ (basis.T @ added))[0]
            basis, left = np.hstack([basis, added]), left - added @ (added.T @ left)
        return np.reshape(found, (-1, dimension))

    def _white(self, residuals: Array) -> Array:
        some = residuals[self._rows, :: -(-residuals.shape[1] // _COLUMNS)].clip(-4, 4)
        return (some - some.mean(axis=0)) / (some.std(axis=0) + 1e-100)

    def _power(self, white: Array) -> Array:
        sums = ((self._waves @ white.astype(np.float32)) ** 2).sum(axis=1)
        return 2 * sums.reshape(2, -1).sum(axis=0) / len(white)

    def _noise_level(self, white: Array) -> float:
        return float(chdtri(2 * white.shape[1], 0.01 / len(self._cycles)))

    def _polished(self, frequency: Array, white: Array) -> Array:
        moves = np.vstack([0 * self._cycle, np.diag(self._cycle), -np.diag(self._cycle)])
        for size in (0.4, 0.4, 0.2, 0.2, 0.1, 0.1, 0.05):
            trials = frequency + size * moves
            phases = trials @ self._scaled.T
            power = (np.cos(phases) @ white) ** 2 + (np.sin(phases) @ white) ** 2
            frequency = trials[power.sum(axis=1).argmax()]
        return frequency
