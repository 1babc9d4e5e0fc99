"""The `fit` section: how hard to work on the posterior, and what else to compute."""

from pydantic import Field

from priorsmith.settings.base import Count, Settings
from priorsmith.settings.report import ReportSettings


class SearchSettings(Settings):
    """The keys that `fit` and `select` share."""

    starts: Count = Field(
        64, le=10_000, description="Starting points of each round of the search for the best fit."
    )
    live_points: Count | None = Field(
        None,
        ge=50,
        le=100_000,
        description="Run nested sampling from the whole prior with this many live points, and "
        "more if it leaves doubt. By default it runs only where the modes found leave doubt.",
    )


class FitSettings(SearchSettings, ReportSettings):
    """The posterior, best fit and evidence from the true likelihood."""

    effective_samples: Count = Field(
        2000, ge=100, le=200_000, description="The least effective sample size of the posterior."
    )
    restarts: Count = Field(
        1,
        le=1000,
        description="Independent searches for the best fit, each with all the `starts` and each a "
        "job of its own.",
    )
    profiles: bool | list[str] = Field(
        False, description="Profile likelihoods: `true` for every parameter, or a list of names."
    )
