"""Numbers that a study gives in place, or takes from a file."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictInt,
    Tag,
    field_validator,
    model_validator,
)

from priorsmith.core.errors import unknown_name
from priorsmith.settings.base import (
    Count,
    Number,
    Settings,
    Unquoted,
    read_number,
    refuse_decimal_comma,
)

GAP_MARKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_MARKS = {"point": ".", "comma": ","}

Cell = StrictBool | StrictInt | float | str | None
Position = Annotated[StrictInt, Field(ge=1)]


class Condition(Settings):
    """Which values of a column to keep, where a list of them will not do. `not` leaves some out."""

    # `not` cannot be a field's name.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cell | list[Cell]] = Field(init=False)

    above: Number | None = Field(None, description="Greater than this")
    below: Number | None = Field(None, description="Less than this")
    at_least: Number | None = Field(None, description="This or greater")
    at_most: Number | None = Field(None, description="This or less")
    exactly: str | list[str] | None = Field(None, description="Text, in this very spelling")

    @model_validator(mode="after")
    def _known_tests(self) -> Self:
        for key in self.__pydantic_extra__.keys() - {"not"}:
            raise ValueError(unknown_name("key", key, [*type(self).model_fields, "not"]))
        return self

    @property
    def excluded(self) -> list[Cell]:
        given = self.__pydantic_extra__.get("not", [])
        return given if isinstance(given, list) else [given]


def _selection_form(given: Any) -> str:
    if isinstance(given, dict | Condition):
        return "(condition)"
    return "(list)" if isinstance(given, list | tuple) else "(value)"


Selection = Annotated[
    Annotated[Cell, Tag("(value)")]
    | Annotated[list[Cell], Tag("(list)")]
    | Annotated[Condition, Tag("(condition)")],
    Discriminator(_selection_form),
]


class TableForm(Settings):
    """How a table is written. These keys are needed only where it can be read in two ways."""

    header: StrictBool | Position | None = Field(
        None, description="Whether the table has a header, or the number of its line"
    )
    separator: str | None = Field(None, description="One character, `tab` or `space`")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark")
    sheet: Position | str | None = Field(None, description="A workbook's sheet: name or number")
    skip: list[Position] | None = Field(None, description="Lines to pass over, counted from 1")
    comments: bool | None = Field(None, description="Whether #, % and // begin comment lines")
    blank_lines: Literal["skip", "missing"] | None = Field(
        None, description="What a blank line inside a single column is"
    )
    missing: list[str] | None = Field(
        None, description="The marks of a missing value, besides an empty cell"
    )

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATORS.get(given, given)
        if separator is not None and (len(separator) != 1 or separator in '"\n\r.0123456789'):
            raise ValueError(f"expected one character in quotes, `tab` or `space`, not {given!r}")
        return separator

    @field_validator("decimal", mode="before")
    @classmethod
    def _named_mark(cls, given: Any) -> Any:
        return _DECIMAL_MARKS.get(str(given), given)

    @field_validator("skip", "missing", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, int | float | str) else given


class TableFile(TableForm):
    """A table of text, an `.xlsx` workbook or a `.npy` array, and the rows of it to keep."""

    file: str = Field(description="A table of text, an .xlsx workbook, or a .npy array")
    source: str | None = Field(
        None, description="Where the file is published; said if it is missing"
    )
    where: dict[str, Selection] = Field({}, description="Keep the rows with these values")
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

    column: Position | str | None = Field(
        None, union_mode="left_to_right", description="Its header, or its number counted from 1"
    )
    text: bool | None = Field(None, description="Under `args`: true passes numbers as text too")


class SamplesFile(TableFile):
    """Measured responses to known inputs, one row each."""

    input: str = Field(description="The column of inputs")
    outputs: list[str] = Field(min_length=1, description="The columns of responses")


def _read_data(given: Any, place: str = "") -> Any:
    """Nested lists of numbers, with None for a missing datum."""
    if isinstance(given, list | tuple):
        entries = [
            _read_data(entry, f"{place}, {i}" if place else f"entry {i}")
            for i, entry in enumerate(given, 1)
        ]
        if len({_shape(entry) for entry in entries}) != 1:
            raise ValueError(f"{place or 'the list'} must hold numbers, or lists of one length")
        return entries
    if given is None or str(given).casefold() in GAP_MARKS:
        return None
    refuse_decimal_comma(given)
    number = read_number(given)
    if isinstance(number, bool) or not isinstance(number, int | float) or math.isinf(number):
        raise ValueError(f"{place} must be a finite number or null, not {given!r}")
    return float(number)


def _shape(entry: Any) -> tuple[int, ...]:
    return (len(entry), *_shape(entry[0])) if isinstance(entry, list) else ()


def _observation_form(given: Any) -> str:
    return "(list)" if isinstance(given, list | tuple) else "(file)"


Observation = Annotated[
    Annotated[list[Any], Field(min_length=1), AfterValidator(_read_data), Tag("(list)")]
    | Annotated[DataFile, Tag("(file)")],
    Discriminator(_observation_form),
]


def names_file(value: Any) -> bool:
    return isinstance(value, dict) and "file" in value


def _reading_numbers_in(kind: type[str]) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if names_file(value):
            source = DataFile.model_validate(value)
            # Stored simulations are named by these settings, so an unused key adds nothing.
            unused = {key for key in [*TableForm.model_fields, "text"] if value.get(key) is None}
            return source.model_dump(mode="json", exclude=unused)
        if isinstance(value, dict):
            return {key: read(entry) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [read(entry) for entry in value]
        if not isinstance(value, kind):
            return value
        refuse_decimal_comma(value)
        if isinstance(number := read_number(value), str):
            return str(value)
        return number if value.strip("+- ").isdigit() else float(number)

    return read


# Under `args`: passed on as typed, with `1/10` as a number unless it is in quotes.
Argument = Annotated[Any, AfterValidator(_reading_numbers_in(Unquoted))]
# Under `noise` or a distribution, where text that spells a number can mean nothing else.
Quantity = Annotated[Any, AfterValidator(_reading_numbers_in(str))]
