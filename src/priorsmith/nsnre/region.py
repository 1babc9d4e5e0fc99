"""The part of the prior that is left after some cuts."""

from collections.abc import Callable, Sequence

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.nsnre.groups import Group
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import Cut
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.trained import TrainedRatio

LogRatio = Callable[[Array], Array]
STAIR = 1e25  # far below any log-ratio, yet above what anesthetic takes for zero


def log_ratio_of(problem: Problem, ratio: TrainedRatio) -> LogRatio:
    """A group's coordinates (n, d) -> log r (n,) of the observation."""
    return RatioEstimator(ratio, problem.network).for_observation(problem.target)


class Region:
    """The intersection of `cuts`: an estimator is believed only where it was trained."""

    def __init__(self, problem: Problem, group: Group, cuts: Sequence[Cut]) -> None:
        self.group = group
        self.cuts = tuple(cuts)
        self.log_ratios = [log_ratio_of(problem, cut.ratio) for cut in cuts]

    def contains(self, theta: Array) -> Array:
        """(n,) for points (n, d) of the whole space."""
        return self.holds(self.group.coordinates(theta[:, self.group.columns]))

    def holds(self, coordinates: Array) -> Array:
        return self._climb(coordinates, lambda inside: np.zeros(len(inside))) > -STAIR

    def restrict(self, log_ratio: LogRatio) -> LogRatio:
        """`log_ratio` on the unit cube, for nested sampling.

        A region can be e^-100 of the prior, which no search would find behind a wall of -inf.
        Outside, the values form a staircase whose steps rise toward each cut in turn.
        """
        return self.group.on_cube(lambda coordinates: self._climb(coordinates, log_ratio))

    def _climb(self, coordinates: Array, log_ratio: LogRatio) -> Array:
        values = np.empty(len(coordinates))
        rows = np.arange(len(coordinates))
        for step, (cut, earlier) in enumerate(zip(self.cuts, self.log_ratios, strict=True)):
            shortfall = np.nan_to_num(cut.threshold - earlier(coordinates[rows]), nan=np.inf)
            outside = shortfall > 0
            height = len(self.cuts) - step + np.log1p(shortfall[outside]) / 1000
            values[rows[outside]] = -STAIR * height
            rows = rows[~outside]
            if not len(rows):
                return values
        values[rows] = np.fmax(log_ratio(coordinates[rows]), -STAIR / 2)
        return values
