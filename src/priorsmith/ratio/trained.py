"""A trained ratio estimator as plain arrays, which are stored and read without torch."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.ratio.whitening import Whitener, sample_whitener


@dataclass(frozen=True, eq=False)
class ParameterFrame:
    """Parameters (n, d) as networks see them: whitened, and again with each only scaled.

    The first form opens up a thin region. The second keeps apart parameters that act apart.
    """

    centre: Array
    whitener: Whitener

    @classmethod
    def around(cls, parameters: Array) -> "ParameterFrame":
        centre = parameters.mean(axis=0)
        return cls(centre, sample_whitener(parameters - centre))

    def __call__(self, parameters: Array) -> Array:
        centred = parameters - self.centre
        return np.hstack([self.whitener(centred), centred / self.whitener.scales])


@dataclass(frozen=True, eq=False)
class NoiseFrame:
    """Data (n, m) as the densities see them: the informative `columns`, in units of the noise."""

    columns: Array
    centre: Array
    whitener: Whitener

    def __call__(self, data: Array) -> Array:
        return self.whitener(data[:, self.columns] - self.centre)


@dataclass(frozen=True, eq=False)
class TrainedRatio:
    """All that `RatioEstimator` needs, and how the training went."""

    parameter_frame: ParameterFrame
    noise_frame: NoiseFrame
    family: str  # of the learnt likelihood
    parts: tuple[str, ...]  # those in use, of "curvature", "correction" and "survival"
    reference: Array  # (R, d) draws from the proposal, over which p(x) is averaged
    weights: dict[str, Array]
    scores: dict[str, float]  # each family's held-out log density, per simulation
    histories: dict[str, Array]  # for each network: step, training loss, held-out loss
