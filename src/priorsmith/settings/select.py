"""The `select` section: which candidates to compare, and how hard to work on their scores."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from priorsmith.core.errors import InputError
from priorsmith.settings.base import Count, Number, Positive, Settings
from priorsmith.settings.data import Argument, Observation
from priorsmith.settings.fit import SearchSettings
from priorsmith.settings.model import ModelSettings

MAX_CANDIDATES = 200


class CandidateSettings(Settings):
    """A part of a model's parameter space, with a prior on it."""

    prior: Literal["jeffreys", "given", "optimal"] = Field(
        "jeffreys",
        description="The prior on the free parameters; `given` is the distributions under "
        "`parameters`. A `log_likelihood` has no Jeffreys prior, and takes those.",
    )
    fix: dict[str, Number] = Field({}, description="Parameters held at these values.")
    tie: list[Annotated[list[str], Field(min_length=2)]] = Field(
        [], description="Groups of parameters that are equal, such as [[a, b]]."
    )
    points: Annotated[list[dict[str, Number]], Field(min_length=1, max_length=10_000)] | None = (
        Field(None, description="A set of points of equal weight, in place of a continuous prior.")
    )
    model: ModelSettings | None = Field(
        None, description="Another model of the same data, in place of the study's."
    )

    @model_validator(mode="after")
    def _points_are_their_own_prior(self) -> Self:
        if self.points is not None and self.prior != "jeffreys":
            raise ValueError("`points` have equal weights, and take no `prior`")
        return self


class PlotSettings(Settings):
    """Where the data stand, and what to call the axes."""

    x: Observation | None = Field(
        None,
        description="A time or frequency for each datum. By default, the model's argument that "
        "has a number for each.",
    )
    by: Argument = Field(
        None,
        description="An argument's name, or a label for each datum; each label gets a panel. By "
        "default, the model's groups or its columns of text.",
    )
    x_label: str | None = None
    y_label: str = "data"


def _value_or_bound(given: Any) -> Any:
    return given if given in ("lower", "upper") else TypeAdapter(Number).validate_python(given)


_Value = Annotated[
    float | str, PlainValidator(_value_or_bound), WithJsonSchema({"type": ["number", "string"]})
]
_Values = Annotated[
    list[_Value],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]


class SimplestSettings(Settings):
    """Search for the simplest model that is enough for these data."""

    criterion: Literal["bic", "aic", "aicc", "nml", "evidence"] = Field(
        "bic", description="What ranks the models. The evidence is under the given distributions."
    )
    fix: dict[str, _Values] | None = Field(
        None,
        description="The parameters that may be fixed, each with its values: numbers, `lower` or "
        "`upper`. A `*` in a name stands for any text. By default, every parameter's two bounds.",
    )
    tie: list[list[str]] = Field(
        [], description="Groups of parameters, of which any may be made equal to each other."
    )
    restarts: Count = Field(4, le=1000, description="Independent searches, each a job of its own.")


class SelectSettings(SearchSettings):
    """Score and compare candidate models."""

    candidates: dict[str, CandidateSettings] = Field(
        {},
        max_length=MAX_CANDIDATES,
        description="The candidates, by name. With none, the full model and its faces.",
    )
    automatic: list[Literal["faces", "optimal"]] = Field(
        [],
        description="Candidates to add: `faces` holds each parameter at each bound in turn; "
        "`optimal` is the optimal prior and the faces that hold its weight.",
    )
    search: SimplestSettings | None = Field(
        None, description="Search for the simplest model. It adds no default candidates."
    )
    bic_m: Positive | None = Field(
        None,
        description="The m of BIC's d log m, and of AICc. By default the number of data, which a "
        "`log_likelihood` does not tell.",
    )
    information: bool = Field(
        True,
        description="False leaves out the information, NML and the maps, which take the longest.",
    )
    jobs: Count | None = Field(
        None,
        le=MAX_CANDIDATES,
        description="How many jobs share the candidates. Default: one for each if the model takes "
        "one point at a time or is SBML, and otherwise one in all.",
    )
    maps: bool = Field(
        True,
        description="Whether to map the preferred candidate over the data. A population has none.",
    )
    plot: PlotSettings = Field(PlotSettings(), description="The axes of the figure of the fits.")
    simulations: Count = Field(
        20_000,
        ge=100,
        le=10_000_000,
        description="The total budget, where the candidates are simulators.",
    )

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        self.require_free_names(self.candidates)
        return self

    def require_free_names(self, names: Iterable[str]) -> None:
        for name in names if self.search else ():
            if re.fullmatch(r"simplest|rival \d", name):
                raise InputError(f"the name '{name}' is kept for the search: rename that candidate")

    def require_scores(self, has_data: bool) -> None:
        if not (has_data or self.information):
            raise InputError("with `information: false` and no `observation`, no score is left")

    @property
    def assessing(self) -> dict[str, Any]:
        """The keys that bear on the scores which need no data."""
        return {"automatic": self.automatic, "information": self.information}

    @property
    def has_candidates(self) -> bool:
        """Whether any are listed or added, besides what a search finds."""
        return bool(self.candidates or self.automatic or not self.search)

    @property
    def fits_whole_model(self) -> bool:
        """Whether a candidate leaves all of the study's parameters free."""
        return bool(self.search or self.automatic or not self.candidates) or any(
            entry.prior != "optimal" and not (entry.fix or entry.tie or entry.points or entry.model)
            for entry in self.candidates.values()
        )

    @property
    def needs_optimal_prior(self) -> bool:
        """Whether a candidate is the optimal prior of the study's whole model."""
        return "optimal" in self.automatic or any(
            entry.prior == "optimal" and not (entry.fix or entry.tie or entry.model)
            for entry in self.candidates.values()
        )
