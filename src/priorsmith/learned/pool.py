"""A learnt exponential family, whose outcomes are a pool of simulations."""

import numpy as np
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.logs import log_sum_exp
from priorsmith.information.geometry import local_blocks
from priorsmith.models.noise.base import Noise, Outcomes

_REFERENCE = (
    30_000_000  # pairs of an outcome and a parameter point that the density of the pool takes
)
_TABLE = 1_000_000  # numbers held at a time


class PoolNoise(Noise):
    """p(x_i | y) = h_i exp(y·T_i - A(y)) over the statistics T_i of `nodes` (N, k).

    Data are statistics, and their density is relative to h = exp(`log_weights`). With this the
    atom solver's quadrature sums over the pool as it does over counts. Predictions must be scaled
    so that the noise is about 1 wide.
    """

    def __init__(self, nodes: Array, log_weights: Array) -> None:
        order = np.argsort(nodes[:, 0], kind="stable")
        self.nodes, self.log_weights = nodes[order], log_weights[order]

    def probabilities(self, predictions: Array) -> Array:
        """(n, k) -> (n, N)."""
        return softmax(predictions @ self.nodes.T + self.log_weights, axis=-1)

    def log_partition(self, predictions: Array) -> Array:
        """A, (..., k) -> (...)."""
        flat = predictions.reshape(-1, predictions.shape[-1])
        return _log_sums(flat, self.nodes, self.log_weights).reshape(predictions.shape[:-1])

    def log_marginal(self, data: Array, predictions: Array, weights: Array) -> Array:
        """log Σ w p(x | y) for each row of `data`, with each A found only once."""
        log_weights = np.log(weights + 1e-300) - self.log_partition(predictions)
        return _log_sums(data, predictions, log_weights)

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        below = self.probabilities(predictions).cumsum(axis=1) < rng.random((len(predictions), 1))
        return self.nodes[below[:, :-1].sum(axis=1)]

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        return (data * predictions).sum(axis=-1) - self.log_partition(predictions)

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        return predictions @ data.T - self.log_partition(predictions)[:, None]

    def embed(self, predictions: Array) -> Array:
        return predictions

    def residuals(self, data: Array, predictions: Array) -> Array:
        """Those of the Gaussian that this family resembles. They only start a solver's searches."""
        return data - predictions

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes]:
        return [Outcomes(slice(None), self.nodes, self.log_weights)]


def pooled(statistics: Array, natural: Array, offsets: Array, most: int) -> PoolNoise:
    """The family in which η, b and T (n, k) of the simulations themselves are a sample.

    Each simulation stands for the data around it, so h is one over the density that it was drawn
    from. Neighbours are merged, down to `most` outcomes.
    """
    nodes, counts = np.unique(statistics, axis=0, return_counts=True)
    if len(nodes) > most:
        reach = nodes * natural.std(axis=0)  # in which distances are changes of log r
        cells = list(local_blocks(reach, 2 * -(-len(nodes) // most) - 1))
        nodes = np.array([np.average(nodes[rows], axis=0, weights=counts[rows]) for rows in cells])
        counts = np.array([counts[rows].sum() for rows in cells])
    every = -(-len(natural) * len(nodes) // _REFERENCE)
    return PoolNoise(nodes, np.log(counts) - _log_sums(nodes, natural[::every], -offsets[::every]))


def _log_sums(left: Array, right: Array, log_weights: Array) -> Array:
    """log Σ_j exp(left_i·right_j + log_weights_j), in blocks that stay in the cache."""
    blocks = np.array_split(left, 1 + len(left) * len(right) // _TABLE)
    return np.concatenate([log_sum_exp(block @ right.T + log_weights, axis=1) for block in blocks])
