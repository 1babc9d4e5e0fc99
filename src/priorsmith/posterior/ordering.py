"""One labelling of interchangeable components, so that a sampler meets one mode in place of k!."""

import numpy as np

from priorsmith.core.arrays import Array


class Ordering:
    """Maps the unit cube of the columns `sampled` onto its part where components are in order.

    The map keeps uniform points uniform, and a symmetric integrand has the same mean there.
    """

    def __init__(self, sets: list[Array], sampled: list[int]) -> None:
        self._sampled = sampled
        self._sets = []  # the components, the columns of θ that order them, and those in the cube
        for components in sets:
            keys = [key for key in components.T if set(key) <= set(sampled)]
            if keys:
                self._sets.append((components, keys[-1], [sampled.index(i) for i in keys[-1]]))

    def __call__(self, unit: Array) -> Array:
        """The largest of k uniforms is t^(1/k); the rest are uniform below it."""
        ordered = unit.copy()
        for _, _, columns in self._sets:
            ratios = unit[:, columns] ** (1 / np.arange(1, len(columns) + 1))
            ordered[:, columns] = ratios[:, ::-1].cumprod(axis=1)[:, ::-1]
        return ordered

    def inverse(self, point: Array) -> Array:
        """The place in the cube of a copy of `point`, which is (d,) quantiles of all of θ."""
        point = point.clip(min=1e-300)
        for components, key, _ in self._sets:
            point[components] = point[components[np.argsort(point[key])]]
            point[key] = (point[key] / np.append(point[key[1:]], 1)) ** np.arange(1, len(key) + 1)
        return point[self._sampled]
