"""What passes from one step of a round to the next. Reading it needs no torch."""

from dataclasses import dataclass
from typing import Any, ClassVar

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.models.simulator import Chunk
from priorsmith.nested.run import NestedRun
from priorsmith.nested.sampler import Start
from priorsmith.posterior.checks import DataCheck
from priorsmith.posterior.result import Posterior
from priorsmith.ratio.trained import TrainedRatio

Simulations = tuple[Array, Array]  # theta (n, d) and x (n, m)


@dataclass(frozen=True, eq=False)
class Cut:
    """Keeps the parameters whose log-ratio is above `peak - depth`."""

    round: int
    ratio: TrainedRatio
    peak: float
    depth: float

    @property
    def threshold(self) -> float:
        return self.peak - max(self.depth, 1e-12 * abs(self.peak))


@dataclass(frozen=True, eq=False)
class Checks:
    """An estimator's showing on simulations that did not train it."""

    ranks: Array  # (n,) the mass of the smallest credible region that holds each true point
    depths: Array  # (n,) how far each true point's log-ratio lies below its posterior's peak
    log_densities: Array  # (n,) the learnt log p(x | θ) of each true pair
    normalisation: float  # ∫ r(observation, θ) over the proposal
    normalisation_error: float
    stray_columns: tuple[int, ...]  # data unlike every simulation in kind, counted from 1
    replicates: Array | None = None  # (n, m) simulations near the posterior, or their residuals
    replicates_are_near: bool = True
    rise: float = 0.0  # the held-out information that the second half of the simulations added
    rise_error: float = 0.0


@dataclass(frozen=True, eq=False)
class CheckedRatio:
    """An estimator, with its showing on held-out simulations."""

    former_name: ClassVar = "Fit"

    ratio: TrainedRatio
    checks: Checks
    second: TrainedRatio | None = None  # a second opinion, from half of the simulations
    blur: Array | None = None  # (m,) the noise that was added to data that had none


@dataclass(frozen=True, eq=False)
class RoundTraining:
    """A round's estimators, one for each group of parameters; none if it could not train."""

    former_name: ClassVar = "Network"

    fits: tuple[CheckedRatio, ...] = ()
    simulations: int = 0  # made in this round
    failed: int = 0  # of those
    extra: int = 0  # given beside the budget
    usable: int = 0  # from all rounds, in the region and finite
    examples: Array | None = None  # (n, m) some of those, for the predictive figure
    example_log_ratios: Array | None = None  # (n,) the observation's log r at their parameters
    twins: Array | None = None  # (n, d) points to simulate again, to see if there is noise


@dataclass(frozen=True, eq=False)
class SampledGroup:
    """One group of parameters after a round."""

    former_name: ClassVar = "Marginal"

    cuts: tuple[Cut, ...]  # the region in which the posterior was sampled
    next_cut: Cut | None  # what the next round adds to them
    next_start: Start | None  # unit-cube points that fill the next region
    log_volume: float  # the region's prior mass
    region_points: Array  # (n, d) its outermost nested samples
    posterior: WeightedPoints
    run: NestedRun  # in the unit cube; outside the region its values only lead inward
    change: float | None  # the divergence from the last round's posterior
    widened: bool
    fit: CheckedRatio | None
    surprise: (
        float | None
    )  # how far the observation's best log density lies below all held-out ones
    warnings: tuple[str, ...]  # each is a reason to doubt the posterior
    disagreement: float | None = None  # the divergence from the second opinion's posterior
    data_check: DataCheck | None = None

    @property
    def next_cuts(self) -> tuple[Cut, ...]:
        return self.cuts if self.next_cut is None else (*self.cuts, self.next_cut)


@dataclass(frozen=True, eq=False)
class Round:
    """A round's samples and its decision. After a stop, later rounds have no `marginals`."""

    number: int  # from 1
    marginals: tuple[SampledGroup, ...]
    stop_reason: str | None  # "converged" or "budget"
    request: Chunk  # what the next round simulates
    simulations: int = 0
    failed: int = 0
    usable: int = 0
    extra: int = 0
    spent: int = 0  # in all rounds so far
    last_widened: int = 0  # the number of the latest round that widened a region
    predictive: Array | None = None  # (n, m) simulations from the posterior, after a stop
    warnings: tuple[str, ...] = ()
    quiet: bool = False  # whether it moved every posterior by less than the tolerance


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Judged(Posterior):
    """A posterior from simulations. Where it is not `trusted`, its `warnings` say why."""

    doubted: bool | None = None  # None in a record of release 0.2.0, whose warnings all were doubts

    @property
    def trusted(self) -> bool:
        return not (self.warnings if self.doubted is None else self.doubted)

    def summary(self) -> dict[str, Any]:
        return {"trusted": self.trusted} | super().summary()
