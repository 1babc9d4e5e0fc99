"""A prior as the integrals see it: normal scores z, a map to θ, and a tilt of their density."""

from collections.abc import Callable

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space
from priorsmith.information.shared_draws import sobol_normals

FARTHEST = 8.0  # normal scores


class ScoredPrior:
    """The distributions given in `space`, with their constraint.

    `error` is that of the log of the density's normaliser, and `size` the number of different
    draws that there are.
    """

    size = np.inf

    def __init__(self, space: Space) -> None:
        self.space = space
        self.error = space.log_allowed_share.error

    def theta(self, scores: Array) -> Array:
        return self.space.from_scores(scores)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """(count, d) scores, evenly spread."""
        kept = np.empty((0, self.space.dimension))
        while len(kept) < count:
            wanted = min(count / np.exp(self.space.log_allowed_share.value), max(count, 2**16))
            size, seed = 2 ** int(np.ceil(np.log2(wanted))), int(rng.integers(2**62))
            scores = sobol_normals(size, self.space.dimension, seed)
            kept = np.vstack([kept, scores[self.space.allowed(self.theta(scores))]])
        return kept[:count]

    def log_tilt(self, theta: Array) -> Array:
        """The log of the density over that of standard normal scores, at allowed points."""
        return np.full(len(theta), -self.space.log_allowed_share.value)


class DensityPrior(ScoredPrior):
    """Any other prior within `space`: its `draws`, and its normalised `log_density` of θ."""

    def __init__(
        self,
        space: Space,
        draws: WeightedPoints,
        log_density: Callable[[Array], Array],
        error: float = 0.0,
    ) -> None:
        super().__init__(space)
        self._draws, self._log_density = draws, log_density
        self.error, self.size = error, draws.effective_sample_size

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.space.to_scores(self._draws.resample(count, rng)).clip(-FARTHEST, FARTHEST)

    def log_tilt(self, theta: Array) -> Array:
        return self._log_density(theta) - self.space.log_prior(theta) + super().log_tilt(theta)
