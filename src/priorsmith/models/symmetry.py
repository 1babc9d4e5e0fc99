"""Interchangeable components of a model, such as the terms of a sum of decays."""

from itertools import combinations, product

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.model import Model

LONGEST_COMPONENT = 5
MOST_PARAMETERS = 40  # the search grows as d³
Swap = tuple[tuple[int, ...], tuple[int, ...]]


def interchangeable(model: Model, space: Space | None = None) -> list[Array]:
    """Each set of k components that can trade places, as (k, size) columns of θ.

    They must have equal distributions in `space`. A component's parameters are looked for side
    by side or evenly spaced, as people list them.
    """
    space = space or model.space
    quantiles = space.from_unit(np.outer([0.01, 0.3, 0.6, 0.99], np.ones(space.dimension)))
    swaps = [s for s in _swaps(space.dimension) if (quantiles[:, s[0]] == quantiles[:, s[1]]).all()]
    for point in space.sample(4, generator(0, "symmetry")):
        swapped = np.tile(point, (len(swaps) + 1, 1))
        for row, (one, other) in zip(swapped[1:], swaps, strict=True):
            row[[*one, *other]] = row[[*other, *one]]
        embedded = model.noise.embed(model.forecast(swapped))
        same = np.isclose(embedded[1:], embedded[0], rtol=1e-12, atol=1e-9).all(axis=1)
        swaps = [swap for swap, kept in zip(swaps, same, strict=True) if kept]
    sets: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
    taken: set[int] = set()
    for one, other in swaps:  # the shortest come first; longer ones only combine them
        if not taken & set(other) and (one in sets or not taken & set(one)):
            sets.setdefault(one, [one]).append(other)
            taken |= {*one, *other}
    return [np.array(components) for components in sets.values()]


def _swaps(dimension: int) -> list[Swap]:
    if dimension > MOST_PARAMETERS:
        return []
    swaps: dict[Swap, None] = {}
    for size, stride in product(range(1, LONGEST_COMPONENT + 1), range(1, dimension)):
        reach = (size - 1) * stride + 1
        runs = [tuple(range(i, i + reach, stride)) for i in range(dimension - reach + 1)]
        swaps |= {pair: None for pair in combinations(runs, 2) if not set(pair[0]) & set(pair[1])}
    return list(swaps)
