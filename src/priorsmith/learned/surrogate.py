"""A model with a likelihood, learnt from simulations, that any solver can take for a true one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space
from priorsmith.information.geometry import principal_frame
from priorsmith.learned.pool import PoolNoise, pooled
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.priors.continuous.support import log_marginal
from priorsmith.ratio.factored import FactoredRatio
from priorsmith.ratio.trained import ParameterFrame

_IDLE = 0.005  # an axis that moves log r by less is dropped
_SAMPLE = 1000
_OUTCOMES = (256, 1024, 4096)  # for one, two and more dimensions of what the data can tell


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`model`'s data are `summarise(x)`, and its likelihood is right up to a factor in x alone."""

    model: Model
    summarise: Callable[[Array], Array]
    family: str

    def log_marginal(self, summaries: Array, theta: Array, weights: Array | None = None) -> Array:
        """log Σ w p(x | θ) for each row of `summaries`, over the points `theta` (K, d)."""
        weights = np.full(len(theta), 1 / len(theta)) if weights is None else weights
        noise, predictions = self.model.noise, self.model.predict(theta)
        if isinstance(noise, PoolNoise):
            return noise.log_marginal(summaries, predictions, weights)
        return log_marginal(noise, summaries, predictions, weights)


def learn_surrogate(space: Space, theta: Array, data: Array, seed: int) -> Surrogate:
    """From simulations `data` (n, m) at `theta` (n, d), which may come from any proposal."""
    inputs = network_inputs(space, theta)
    ratio = FactoredRatio(inputs(theta), data, seed)
    if ratio.stage == "gaussian":
        model = Model(lambda theta: ratio.centres(inputs(theta)), space, Gaussian(1.0))
        return Surrogate(model, ratio.project, ratio.stage)

    (natural, offsets), statistics = ratio.natural(inputs(theta)), ratio.statistics(data)
    origin, centre = natural.mean(axis=0), statistics.mean(axis=0)
    natural, statistics, offsets = natural - origin, statistics - centre, offsets - natural @ centre
    forward, backward = _noise_axes(natural, offsets, statistics)
    width = min(space.dimension, data.shape[1])
    outcomes = _OUTCOMES[min(width, len(_OUTCOMES)) - 1]
    noise = pooled(statistics @ backward, natural @ forward, offsets, outcomes)
    model = Model(lambda theta: (ratio.natural(inputs(theta))[0] - origin) @ forward, space, noise)
    return Surrogate(model, lambda x: (ratio.statistics(x) - centre) @ backward, ratio.stage)


def network_inputs(space: Space, theta: Array) -> Callable[[Array], Array]:
    """θ (n, d) -> (n, 2d). In a box, the second half gently stretches the ends, where atoms sit.

    A sharp stretch lets a network put bumps beside a bound, and the solver then sits on those.
    """
    if not space.bounded:
        return ParameterFrame.around(theta)

    def inputs(theta: Array) -> Array:
        centred = space.to_box(theta) - 0.5
        return 3 * np.hstack([centred, np.arctanh(centred)])

    return inputs


def _noise_axes(natural: Array, offsets: Array, statistics: Array) -> tuple[Array, Array]:
    """Maps of η and of T (k, k') that keep η·T, make the noise about 1 wide, and drop idle axes."""
    some = slice(None, None, -(-len(natural) // _SAMPLE))
    posterior = softmax(natural[some] @ statistics[some].T - offsets[some, None], axis=0) + 1e-300
    expected = posterior @ statistics[some] / posterior.sum(axis=1, keepdims=True)
    # Where θ settles a statistic outright, its own spread stands in for the noise.
    scatter = np.vstack([statistics[some] - expected, 0.03 * statistics[some]])
    _, sizes, axes = np.linalg.svd(scatter / np.sqrt(len(expected)), full_matrices=False)
    sizes = sizes.clip(min=1e-9 * sizes[0] + 1e-30)
    forward, backward = axes.T * sizes, axes.T / sizes
    turn = principal_frame(natural[some] @ forward).axes
    forward, backward = forward @ turn, backward @ turn
    strength = (natural @ forward).std(axis=0) * (statistics @ backward).std(axis=0)
    kept = strength >= min(_IDLE, strength.max())
    return forward[:, kept], backward[:, kept]
