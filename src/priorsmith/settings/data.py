"""Numbers that a study gives in place, or takes from a file."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from priorsmith.settings.base import Count, Number, Settings, read_number, refuse_decimal_comma


class TableFile(Settings):
    """A table of text, or a `.npy` array, and the rows of it to keep."""

    file: str = Field(description="A table of text, or a .npy array")
    source: str | None = Field(
        None, description="Where the file is published; said if it is missing"
    )
    where: dict[str, Any] = Field({}, description="Keep the rows with these values")
    rows: tuple[Count, Count] | None = Field(
        None, description="Then keep this range of rows, counted from 1, both ends included"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _rows_in_order(self) -> Self:
        if self.rows and self.rows[0] > self.rows[1]:
            raise ValueError(f"`rows` is [first, last], not {list(self.rows)}")
        return self


class DataFile(TableFile):
    """One column of a table, or all of it."""

    column: Count | str | None = Field(
        None, union_mode="left_to_right", description="Its header, or its number counted from 1"
    )


class SamplesFile(TableFile):
    """Measured responses to known inputs, one row each."""

    input: str = Field(description="The column of inputs")
    outputs: list[str] = Field(min_length=1, description="The columns of responses")


def _observation_form(given: Any) -> str:
    return "(list)" if isinstance(given, list | tuple) else "(file)"


Observation = Annotated[
    Annotated[list[Number], Field(min_length=1), Tag("(list)")]
    | Annotated[DataFile, Tag("(file)")],
    Discriminator(_observation_form),
]


def names_file(value: Any) -> bool:
    return isinstance(value, dict) and "file" in value


def _read_argument(value: Any) -> Any:
    if names_file(value):
        return DataFile.model_validate(value).model_dump(mode="json")
    if isinstance(value, dict):
        return {key: _read_argument(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_read_argument(entry) for entry in value]
    refuse_decimal_comma(value)
    number = read_number(value)
    if isinstance(value, str) and not isinstance(number, str):
        return number if value.strip("+- ").isdigit() else float(number)
    return value


# Anything under `args` or `noise`: passed on as typed, with `1e-3` and `1/10` as numbers.
Argument = Annotated[Any, AfterValidator(_read_argument)]
