"""Maps of the normal scores that keep the prior, and leave a sampler fewer and simpler modes."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space

_EDGE = 2.0**-53


class Ordering:
    """Maps the scores of the columns `sampled` onto their part where components are in order.

    A symmetric integrand has the same mean there, and one mode in place of k!. Periodic
    parameters are also turned, so that their bounds fall in the widest gap between `peaks`,
    which are (k, d) scores.
    """

    def __init__(self, sets: list[Array], sampled: list[int], space: Space, peaks: Array) -> None:
        self._sampled = sampled
        self._sets = []  # the components, the columns of θ that order them, and those sampled
        for components in sets:
            keys = [key for key in components.T if set(key) <= set(sampled)]
            keys = [key for key in keys if not space.periodic[key].any()]
            if keys:
                self._sets.append((components, keys[-1], [sampled.index(i) for i in keys[-1]]))
        self._turned = np.flatnonzero(space.periodic[sampled] & (len(peaks) > 0))
        self._cuts = np.zeros(len(self._turned))
        if len(self._turned):
            places = np.sort(ndtr(self.inverse(peaks)[:, self._turned]), axis=0)
            gaps = np.diff(places, axis=0, append=places[:1] + 1)
            self._cuts = np.take_along_axis(places + gaps / 2, gaps.argmax(axis=0)[None], 0)[0]

    def __call__(self, scores: Array) -> Array:
        """The largest of k uniforms is t^(1/k); the rest are uniform below it."""
        ordered = self._turn(scores, self._cuts)
        for _, _, columns in self._sets:
            ratios = log_ndtr(scores[:, columns]) / np.arange(1, len(columns) + 1)
            ordered[:, columns] = _from_logs(ratios[:, ::-1].cumsum(axis=1)[:, ::-1])
        return ordered

    def inverse(self, scores: Array) -> Array:
        """The sampler's place for a copy of each point, given the (n, d) scores of all of θ."""
        scores, rows = scores.copy(), np.arange(len(scores))[:, None, None]
        for components, key, _ in self._sets:
            scores[:, components] = scores[rows, components[np.argsort(scores[:, key], axis=1)]]
            ratios = -np.diff(log_ndtr(scores[:, key]), axis=1, append=0)
            scores[:, key] = _from_logs(ratios * np.arange(1, len(key) + 1))
        return self._turn(scores[:, self._sampled], -self._cuts)

    def shuffled(self, theta: Array, rng: np.random.Generator) -> Array:
        """Ordered points θ with their components in any order, as the whole posterior has them."""
        theta, rows = theta.copy(), np.arange(len(theta))[:, None, None]
        for components, _, _ in self._sets:
            order = rng.random((len(theta), len(components))).argsort(axis=1)
            theta[:, components] = theta[rows, components[order]]
        return theta

    @property
    def components(self) -> list[Array]:
        return [components for components, _, _ in self._sets]

    def _turn(self, scores: Array, by: Array) -> Array:
        scores = scores.copy()
        if len(by):
            unit = (ndtr(scores[:, self._turned]) + by) % 1
            scores[:, self._turned] = ndtri(unit.clip(_EDGE, 1 - _EDGE))
        return scores


def _from_logs(log_quantiles: Array) -> Array:
    return np.asarray(ndtri_exp(log_quantiles.clip(max=-_EDGE)))
