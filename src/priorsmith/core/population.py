"""Parameters that are drawn about a population's centre, with its spread."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from priorsmith.core.arrays import Array

SCALES = ("log", "linear", "logit")
_BOUNDS = {"log": (0.0, np.inf), "linear": (-np.inf, np.inf), "logit": (0.0, 1.0)}
_LEAST = 1e-100


@dataclass(frozen=True)
class Member:
    """On `scale`, normal about `centre` with the standard deviation `spread`.

    Each of the two is another parameter's name, or a number.
    """

    centre: str | float
    spread: str | float
    scale: str = "log"

    family = "member"
    discrete = circular = False

    @property
    def lower(self) -> float:
        return _BOUNDS[self.scale][0]

    @property
    def upper(self) -> float:
        return _BOUNDS[self.scale][1]


class Population:
    """The `columns` of θ that are all the same `member`."""

    def __init__(self, member: Member, columns: list[int], names: tuple[str, ...]) -> None:
        self.member, self.columns, self._names = member, columns, names

    @property
    def parents(self) -> list[int]:
        given = self.member.centre, self.member.spread
        return [self._names.index(name) for name in given if isinstance(name, str)]

    def to_scale(self, values: Array) -> Array:
        if self.member.scale == "linear":
            return values
        values = values.clip(min=_LEAST)
        return np.log(values) if self.member.scale == "log" else logit(values.clip(max=1 - 1e-16))

    def from_scale(self, values: Array) -> Array:
        if self.member.scale == "linear":
            return values
        return np.exp(values.clip(max=300)) if self.member.scale == "log" else expit(values)

    def normal(self, theta: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation (..., 1) of the members, on their scale."""
        centre, spread = (
            theta[..., [self._names.index(given)]]
            if isinstance(given, str)
            else np.full((*theta.shape[:-1], 1), given)
            for given in (self.member.centre, self.member.spread)
        )
        return self.to_scale(centre), spread.clip(min=_LEAST)

    def from_scores(self, scores: Array, theta: Array) -> Array:
        mean, spread = self.normal(theta)
        return self.from_scale(mean + spread * scores)

    def to_scores(self, theta: Array) -> Array:
        mean, spread = self.normal(theta)
        return (self.to_scale(theta[..., self.columns]) - mean) / spread

    def log_density(self, theta: Array) -> Array:
        values = theta[..., self.columns]
        slope = {"log": values, "linear": 1.0, "logit": values * (1 - values)}[self.member.scale]
        width = np.maximum(self.normal(theta)[1] * slope, 1e-300)
        return (-0.5 * (self.to_scores(theta) ** 2 + np.log(2 * np.pi)) - np.log(width)).sum(-1)
