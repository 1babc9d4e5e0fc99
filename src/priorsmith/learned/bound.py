"""A lower bound on the information, from simulations that the learnt model has never seen."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints

if TYPE_CHECKING:
    from priorsmith.learned.surrogate import Surrogate

METHOD = "lower bound from held-out simulations"
_DOUBT = 1e-4  # the weight kept on "the data say nothing", so that no one row can ruin the mean
_CONTRASTS = 4000
_BLOCK = 50_000


def atom_bound(
    surrogate: "Surrogate", atoms: WeightedPoints, theta: Array, data: Array
) -> Estimate:
    """I ≥ E log[r(x, θ) / Σ w r(x, atom)] for any r (Barber and Agakov 2003).

    `theta` (n, d) are draws from the `atoms`, and `data` (n, m) their simulations.
    """
    return _bound(surrogate, theta, data, _BLOCK, lambda _: (atoms.points, atoms.weights))


def contrastive_bound(surrogate: "Surrogate", theta: Array, data: Array) -> Estimate:
    """The same for any prior, with its own independent draws `theta` in place of atoms.

    Each datum's own draw stays among them, which keeps this a bound (Poole et al. 2019).
    """
    return _bound(surrogate, theta, data, _CONTRASTS, lambda drawn: (drawn, None))


def without_luck(bound: Estimate, expected: float) -> Estimate:
    """A score above what the learnt model `expected` of itself is mostly luck, and is trimmed.

    That takes off two standard errors at most, and a lower bound stays one when it is lowered.
    """
    excess = np.clip(bound.value - expected - bound.error, 0, 2 * bound.error)
    return replace(bound, value=bound.value - float(excess))


def guarded(log_ratios: Array) -> Array:
    """The log-ratios of a decoder that now and then ignores the data."""
    return np.logaddexp(log_ratios + np.log1p(-_DOUBT), np.log(_DOUBT))


def _bound(
    surrogate: "Surrogate",
    theta: Array,
    data: Array,
    size: int,
    prior: Callable[[Array], tuple[Array, Array | None]],
) -> Estimate:
    """In blocks of `size` rows. `prior` maps a block's θ to the prior's points and weights."""
    model, blocks = surrogate.model, []
    for rows in np.array_split(np.arange(len(theta)), -(-len(theta) // size)):
        summaries = surrogate.summarise(data[rows])
        own = model.noise.log_likelihood(summaries, model.predict(theta[rows]))
        blocks.append(own - surrogate.log_marginal(summaries, *prior(theta[rows])))
    values = guarded(np.concatenate(blocks))
    error = values.std(ddof=1) / np.sqrt(len(values))
    return Estimate(max(float(values.mean()), 0.0), float(error), METHOD)
