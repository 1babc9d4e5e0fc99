"""The evidence of one or two parameters, by Chebyshev product rules."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.logs import normalised
from priorsmith.core.points import systematic_rows
from priorsmith.nested.mixture import EDGE
from priorsmith.posterior.integral import Integral
from priorsmith.priors.box import arcsine, midpoints

# Nodes an axis, for one and two parameters. Two rules could agree by chance at a step; three won't.
_NODES = ((701, 1000, 1502), (71, 100, 150))
MOST_PARAMETERS = len(_NODES)
_AGREEMENT = 1e-3
_NEGLIGIBLE = 40.0  # nats below the largest likelihood
OfScores = Callable[[Array], Array]


def quadrature(
    log_likelihood: OfScores,
    tilt: OfScores | None,
    peak: float,
    dimension: int,
    *,
    coarse: bool,
    wanted: int,
    rng: np.random.Generator,
) -> Integral | None:
    """None unless all three rules come near the `peak` log-likelihood, and they agree."""

    def terms(even: Array) -> tuple[Array, Array, float]:
        unit, log_volumes = arcsine(even)
        scores = ndtri(unit.clip(EDGE, 1 - EDGE))
        values = log_likelihood(scores)
        kept = values > peak - _NEGLIGIBLE
        log_terms = np.where(kept, values + log_volumes, -np.inf)
        if tilt and kept.any():
            log_terms[kept] += tilt(scores[kept])
        return scores, log_terms, values.max()

    totals = []
    for nodes in _NODES[dimension - 1]:
        count = nodes // (3 if coarse else 1)
        even = midpoints([count] * dimension)
        _, log_terms, highest = terms(even)
        weights, total = normalised(log_terms)
        totals.append(total - np.log(len(even)))
        if highest < peak - 0.5 or total == -np.inf or np.ptp(totals) > _AGREEMENT:
            return None
    # Samples are spread over the cells, each of which also answers for its neighbours' edges.
    chances = weights.reshape([count] * dimension)
    for axis in range(dimension):
        chances = 0.9 * chances + 0.05 * (np.roll(chances, 1, axis) + np.roll(chances, -1, axis))
    for size in (wanted * 4 // 3, 3 * wanted, 10 * wanted):
        cells = systematic_rows(chances.ravel(), size, rng)
        scores, log_terms, _ = terms(even[cells] + (rng.random((size, dimension)) - 0.5) / count)
        weights = normalised(log_terms - np.log(chances.ravel()[cells]))[0]
        if weights @ weights * wanted <= 1:
            break
    return Integral(scores, weights, float(totals[-1]), float(np.ptp(totals)), "quadrature")
