"""The Blahut–Arimoto iteration on fixed points (Eq. S4 of Mattingly et al.)."""

from collections.abc import Callable, Iterator

import numpy as np

from priorsmith.core.arrays import Array


def blahut_arimoto(
    divergence: Callable[[Array], Array], weights: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield w and f_KL = `divergence(w)`, as given and then after each w ← w exp(f_KL) / Z."""
    while True:
        values = divergence(weights)
        yield weights, values
        weights = weights * np.exp(values - values.max())
        weights = np.maximum(weights / weights.sum(), 1e-100)  # denormal numbers are slow
