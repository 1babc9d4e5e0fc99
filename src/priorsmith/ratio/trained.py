"""A trained ratio estimator as plain arrays, which are stored and read without torch."""

from dataclasses import dataclass, field

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.ratio.views import View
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
class Summaries:
    """What the likelihood is learnt on. Each `route` uses the fields that name it."""

    route: str = "values"  # or "logarithms", "columns", "rows" or "learnt"
    offsets: Array | None = None  # logarithms: (m,) added first
    columns: Array | None = None  # columns: (k,) those kept; rows: (rows, k) of independent rows
    views: tuple[View, ...] = ()  # learnt, as are the rest
    constants: tuple[dict[str, Array], ...] = ()  # of each view's bank
    groups: tuple[tuple[int, str], ...] = ()  # the features in use: a view's number, and a name
    gains: tuple[float, ...] = ()  # what each group added, in nats
    slopes: Array | None = None
    patches: Array | None = None  # (patches, k) the columns that the network reads
    weights: dict[str, Array] = field(default_factory=dict)

    @property
    def has_latents(self) -> bool:
        return any(view.kind == "latents" for view in self.views)

    def useful_views(self, least: float) -> list[View]:
        """The best view, and those whose features added `least` nats."""
        owners = [view for view, _ in self.groups]
        gains = np.bincount(np.array(owners, dtype=int), np.array(self.gains))
        return [view for i, view in enumerate(self.views) if i == owners[0] or gains[i] >= least]

    def features(self) -> list[str]:
        names = [f"{self.views[view].kind}: {name}" for view, name in self.groups]
        return names + ["network on rows or patches"] * (self.patches is not None)


@dataclass(frozen=True, eq=False)
class Shown:
    """Data (n, m) as a user's network sees them: standardised, and in the shape of `columns`."""

    columns: Array
    centre: Array
    scale: Array

    def __call__(self, data: Array) -> Array:
        return (data[:, self.columns.ravel()] - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class TrainedRatio:
    """All that `RatioEstimator` needs, and how the training went."""

    parameter_frame: ParameterFrame
    noise_frame: NoiseFrame
    family: str  # of the learnt likelihood
    parts: tuple[str, ...]  # those in use, of "curvature", "waves", "correction" and "survival"
    reference: Array  # (R, d) draws from the proposal, over which p(x) is averaged
    weights: dict[str, Array]
    scores: dict[str, float]  # each family's held-out log density, per simulation
    histories: dict[str, Array]  # for each network: step, training loss, held-out loss
    summaries: Summaries = field(default_factory=Summaries)
    routes: dict[str, float] = field(default_factory=dict)  # each one's held-out information
    shown: Shown | None = None  # None if a user's network sees what the likelihood does
    present: Array | None = None  # (m,) the data that it reads, if not all
    partial: tuple["TrainedRatio", ...] = ()  # for observations that lack some data

    @property
    def takes_gaps(self) -> bool:
        """Whether missing data integrate out in closed form."""
        plain = self.family == "gaussian" and self.summaries.route == "values"
        return plain and "correction" not in self.parts

    @property
    def has_residuals(self) -> bool:
        """Whether the likelihood has a mean for each datum."""
        return self.summaries.route in ("values", "logarithms")
