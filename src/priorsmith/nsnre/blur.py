"""Simulators without noise. Their posterior is a set of no volume, so it is widened a little."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.simulator import failed_rows
from priorsmith.nsnre.records import Simulations

TWINS = 6  # points of the first round that the second simulates again
BLUR = 0.01  # of a datum's standard deviation under the prior


def choose_twins(theta: Array, data: Array) -> Array:
    """Points whose data are like no other's, so that getting them again is no accident."""
    finite = np.flatnonzero(~failed_rows(data))[: 100 * TWINS]
    _, rows, counts = np.unique(data[finite], axis=0, return_index=True, return_counts=True)
    return theta[finite[np.sort(rows[counts == 1])[:TWINS]]]


def with_twins(theta: Array, twins: Array | None) -> Array:
    """The second round's points, of which the last few repeat some of the first round's."""
    if twins is None or len(twins) < TWINS or len(theta) <= 10 * TWINS:
        return theta
    return np.vstack([theta[:-TWINS], twins])


def blur_of(earlier: Simulations, later: Simulations) -> Array | None:
    """(m,) the noise to add, if the first two rounds got the same data at their twins."""
    twins, prior_data = choose_twins(*earlier), earlier[1]
    if len(twins) < TWINS or not np.array_equal(twins, later[0][-TWINS:]):
        return None
    first = prior_data[(earlier[0] == twins[:, None]).all(axis=2).argmax(axis=1)]
    second = later[1][-TWINS:]
    varied = (np.diff(np.sort(first, axis=0), axis=0) > 0).sum(axis=0) >= TWINS // 2
    same = np.isclose(first, second, rtol=1e-13, atol=0, equal_nan=True).all(axis=0)
    exact = same & varied & (first != np.round(first)).any(axis=0)
    usable = prior_data[~failed_rows(prior_data)]
    return BLUR * usable.std(axis=0) * exact if exact.any() else None
