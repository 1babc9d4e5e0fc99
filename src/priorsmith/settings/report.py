"""What `fit` and `infer` both make of a posterior: predictions, derived quantities and a figure."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, TypeAdapter, WithJsonSchema

from priorsmith.settings.base import Count, Reference, Settings
from priorsmith.settings.data import Argument

REPORT_KEYS = ("predict", "derived", "plot")


def _function_or_reference(given: Any) -> Any:
    return given if callable(given) else TypeAdapter(Reference).validate_python(given)


Function = Annotated[
    Any, PlainValidator(_function_or_reference), WithJsonSchema({"type": "string"})
]


class PredictSettings(Settings):
    args: dict[str, Argument] = Field({}, description="Replaces these keys of model.args")
    draws: Count | None = Field(
        None,
        ge=40,
        le=1_000_000,
        description="Points of the posterior to predict at. Default: 4,000, or 1,000 for a "
        "simulator or a model that takes one point at a time",
    )


class BandsSettings(Settings):
    """The figure of the predictions over the data."""

    x: Argument = Field(
        None,
        description="An argument's name, or a time or dose for each datum. Default: of the "
        "arguments with a number for each, the one that varies most",
    )
    by: Argument = Field(
        None,
        description="An argument's name, or a label for each datum; each label gets a panel. "
        "Default: the model's groups, or its columns of text",
    )
    x_label: str | None = Field(None, description="The title of the horizontal axis")
    y_label: str | None = Field(None, description="The title of the vertical axis")


class ReportSettings(Settings):
    predict: PredictSettings | None = Field(None, description="Predictions at other arguments")
    derived: dict[str, Function] = Field(
        {}, description="Quantities by name, each a file.py:function from (n, d) to (n,)"
    )
    plot: BandsSettings = Field(BandsSettings(), description="The figure of the bands")
