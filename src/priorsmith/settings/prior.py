"""The `prior` section of a study."""

from typing import Annotated, Literal

from pydantic import Field

from priorsmith.settings.base import Count, Number, Positive, Settings

SUMMED_TOLERANCE = 1e-6
SAMPLED_TOLERANCE = 0.01
DRAWN_TOLERANCE = 0.6
CHANNEL_TOLERANCE = 1e-9
MAX_ATOMS = 2000

Rival = Literal["jeffreys", "uniform", "lognormal", "given", "projected_nml"]


class GridSettings(Settings):
    """A regular grid of predictions, for models with as many outputs as parameters (1 or 2)."""

    spacing: Positive = Field(description="Distance between grid points, in units of the data.")
    boundary_spacing: Positive | None = Field(
        None, description="The same along the boundary of the predictions. Default: half."
    )


class LogNormalSettings(Settings):
    """log θ is normal, cut off at the bounds."""

    mean: Number = Field(0, description="Mean of log θ.")
    sigma: Positive = Field(1, description="Standard deviation of log θ.")


class PriorSettings(Settings):
    """The prior that maximises the information that the data carry about the parameters."""

    tolerance: Annotated[Positive, Field(ge=1e-12)] | None = Field(
        None,
        description="The gap to reach, in nats. Default: 1e-6 where integrals are sums or "
        "quadratures, 0.01 where they are sampled, 0.6 for a prior of draws, 1e-9 for a channel; "
        "for a simulator or a table, a tenth of the information and at least 0.1.",
    )
    representation: Literal["auto", "atoms", "draws"] = Field(
        "auto",
        description="By default, weighted draws take over from atoms above 4 to 6 nats, where "
        "those would be too many. A higher `max_atoms` raises that level.",
    )
    effort: Annotated[Positive, Field(ge=0.01, le=100)] = Field(
        1, description="Multiplies the predictions spent on draws. Four times halves their error."
    )
    acceptable_loss: Annotated[Number, Field(ge=0)] = Field(
        0.1, description="The information, in nats, that the simplest model may lose."
    )
    evaluator: Literal["auto", "quadrature", "sampled"] = Field(
        "auto", description="How integrals over the data are done."
    )
    steps: Annotated[Count, Field(le=100_000)] = Field(
        1000, description="The most steps that the atom solver may take."
    )
    max_atoms: Annotated[Count, Field(ge=2, le=5000)] = Field(
        MAX_ATOMS, description="The most atoms that the prior may have."
    )
    grid: GridSettings | None = Field(
        None, description="Start from a regular grid. Default: points 1.5 noise widths apart."
    )
    iterations: list[Annotated[Count, Field(le=1_000_000)]] = Field(
        [30],
        min_length=1,
        max_length=12,
        description="Blahut–Arimoto iterations at which the grid's weights are kept.",
    )
    rivals: list[Rival] = Field([], description="Other priors to score beside the optimal one.")
    lognormal: LogNormalSettings = Field(
        LogNormalSettings(), description="The shape of the `lognormal` rival."
    )
    simulations: Annotated[Count, Field(le=10_000_000)] = Field(
        10_000, description="For a simulator: the total number of simulations."
    )
