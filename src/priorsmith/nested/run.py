"""A finished nested-sampling run: volumes, weights and the evidence from its dead points."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space

if TYPE_CHECKING:
    import anesthetic
    import pandas as pd

_PENALTY = -1e28  # anesthetic drops points below -1e30, and their volume with them


@dataclass(frozen=True, eq=False)
class NestedRun:
    """Dead points in order of rising likelihood, the last live points among them."""

    points: Array  # (n, d) in the unit cube
    log_likelihoods: Array  # (n,)
    birth_contours: Array  # (n,) the log-likelihood that each point was drawn above
    log_volumes: Array  # (n,) the prior mass that each point stands for
    log_weights: Array  # (n,) posterior weights; they add up to one
    log_evidence: float
    log_evidence_error: float
    evaluations: int
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"NestedRun(log Z = {self.log_evidence:.3f} ± {self.log_evidence_error:.3f}, "
            f"{self.effective_sample_size:.0f} effective samples, {self.evaluations} evaluations)"
        )

    @property
    def weights(self) -> Array:
        return np.exp(self.log_weights)

    @property
    def effective_sample_size(self) -> float:
        return float(1 / (self.weights**2).sum())

    def log_volume_above(self, threshold: float) -> float:
        """The log of the prior mass where log L > `threshold`."""
        return float(
            logsumexp(np.where(self.log_likelihoods > threshold, self.log_volumes, -np.inf))
        )

    def posterior(self, space: Space) -> WeightedPoints:
        """The points of any weight, with the cube mapped through `space`'s distributions."""
        kept = self.weights > 0
        return WeightedPoints(space.names, space.from_unit(self.points[kept]), self.weights[kept])

    def to_frame(self, space: Space | None = None) -> "pd.DataFrame":
        """One row a point, with anesthetic's names `logL` and `logL_birth`."""
        import pandas as pd

        points = self.points if space is None else space.from_unit(self.points)
        names = [f"u{i + 1}" for i in range(points.shape[1])] if space is None else space.names
        return pd.DataFrame(points, columns=list(names)).assign(
            logL=_squeezed(self.log_likelihoods),
            logL_birth=np.where(
                self.birth_contours == -np.inf, -np.inf, _squeezed(self.birth_contours)
            ),
        )

    def to_anesthetic(self, space: Space | None = None) -> "anesthetic.NestedSamples":
        import anesthetic

        frame = self.to_frame(space)
        values, births = frame.pop("logL").to_numpy(), frame.pop("logL_birth").to_numpy()
        return anesthetic.NestedSamples(frame, logL=values, logL_birth=births)


# The contour of points drawn wherever L > 0. A contour of -inf is the whole prior.
_LOWEST = float(np.finfo(float).min)


def _squeezed(values: Array) -> Array:
    """Log-likelihoods below `_PENALTY` brought within ten times it, in the same order."""
    ratios = values.clip(_LOWEST, _PENALTY) / _PENALTY
    return np.where(values < _PENALTY, _PENALTY * (1 + np.log(ratios) / 100), values)


def birth_contour(threshold: float) -> float:
    return max(threshold, _LOWEST)


def shell_volumes(live_counts: Array, log_volume: float = 0.0) -> tuple[Array, Array]:
    """The log mass of each dead point's shell, and of what it encloses.

    One of n live points takes 1/n of the volume. Points that tie die one at a time as n falls,
    so a plateau gets the share of the live points that lay on it (Fowlie, Handley and Su 2021).
    """
    with np.errstate(divide="ignore"):
        enclosed = log_volume + np.cumsum(np.log1p(-1 / live_counts))
    return np.append(log_volume, enclosed[:-1]) - np.log(live_counts), enclosed


def weigh(values: Array, live_counts: Array) -> tuple[Array, Array, float, float]:
    """Log volumes, log weights, log Z and its standard error, from the dead points' values.

    Each shrinkage has a log-variance of 1/n², and scales the evidence that lies above its contour.
    """
    log_volumes, enclosed = shell_volumes(live_counts)
    heights = values - values[-1]  # large values would round the volumes away
    log_total = float(logsumexp(log_volumes + heights))
    log_weights, log_evidence = log_volumes + heights - log_total, float(values[-1] + log_total)
    above = 1 - np.cumsum(np.exp(log_weights)) - np.exp(enclosed + heights - log_total)
    return log_volumes, log_weights, log_evidence, float(np.linalg.norm(above / live_counts))
