"""The `infer` section of a study."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from priorsmith.settings.base import Count, Number, Reference
from priorsmith.settings.report import ReportSettings

MAX_SIMULATIONS = 2_000_000
NoiseFamily = Literal[
    "auto",
    "gaussian",
    "channels",
    "series",
    "autoregression",
    "counts",
    "edges",
    "covariance",
    "mixture",
    "experts",
]


class InferSettings(ReportSettings):
    """Nested-sampling neural ratio estimation."""

    simulations: Count = Field(
        10_000,
        ge=10,
        le=MAX_SIMULATIONS,
        description="The budget of all rounds together. Every call counts, failed ones and those "
        "of `priorsmith check` too",
    )
    rounds: Count = Field(
        4,
        le=30,
        description="The most rounds. They share the budget equally, with 100 simulations or more"
        " each",
    )
    cut: Literal["safe", "median"] = Field(
        "safe",
        description="`safe` keeps the posterior; `median` halves the region in each round, and in"
        " the end cuts into the posterior",
    )
    tolerance: Number = Field(
        0.002,
        ge=0,
        description="Stop once two rounds in a row move the posterior by less (KL, in nats) and "
        "all checks pass. 0 never stops early",
    )
    marginals: list[str | Annotated[list[str], Field(min_length=1)]] = Field(
        [], description="Parameters of interest, alone or in groups; the rest are nuisances"
    )
    rows: Literal["separate", "repeats"] | None = Field(
        None, description="The observation's rows are `separate` data sets, or `repeats` at one θ"
    )
    blocks: list[Annotated[list[Count], Field(min_length=1)]] = Field(
        [], description="The shapes of consecutive blocks of flat data, such as [[200], [32, 32]]"
    )
    noise: NoiseFamily = Field(
        "auto",
        description="The learnt noise's family, fitted to the data as they stand; `auto` chooses "
        "it, and any summaries, on held-out simulations",
    )
    summary: Reference | None = Field(
        None, description="file.py:function, from data (n, …) to (n, k)"
    )
    network: Reference | None = Field(
        None, description="file.py:factory of a swyft or torch module, in place of the classifier"
    )
    samples: Count = Field(
        30_000,
        ge=100,
        le=200_000,
        description="The posterior's effective sample size to aim for. Where that is costly, at "
        "least 2,000",
    )
    live_points: Count | None = Field(
        None,
        ge=100,
        le=50_000,
        description="Of the nested sampler; more find smaller modes. Default: 250, and 15 for "
        "each parameter",
    )
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="Where to train: `cpu`, `cuda` or `cuda:N`; `auto` takes a GPU if there is one",
    )
    jobs: Count = Field(2, le=1000, description="Parallel simulation jobs in each round")
    reuse: Literal["requested", "all"] = Field(
        "requested",
        description="`all` also trains on every stored simulation of this simulator. Not with "
        "`marginals`",
    )
    existing: str | None = Field(
        None,
        description="Simulations drawn from the prior, beside the budget: a .npz with `theta` and"
        " `x`, or a table with a column named for each parameter and the data in the "
        "others",
    )

    @property
    def one_posterior(self) -> bool:
        """Whether the result is one joint posterior of all the parameters."""
        return not self.marginals and self.rows != "separate"

    @model_validator(mode="after")
    def _reports_have_a_posterior(self) -> Self:
        if (self.predict or self.derived) and not self.one_posterior:
            key = "predict" if self.predict else "derived"
            other = "marginals" if self.marginals else "rows: separate"
            raise ValueError(
                f"`{key}` needs one joint posterior of all the parameters, so it cannot go with "
                f"`{other}`"
            )
        return self
