"""The base of every section of a study file, and numbers as people type them."""

import re
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from priorsmith.core.errors import InputError, unknown_name

_DECIMAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_NUMBER = re.compile(rf"\s*({_DECIMAL})\s*(?:/\s*({_DECIMAL})\s*)?")


class Unquoted(str):
    """Text such as `1/10` that stood without quotes, and so may be meant as a number."""


def read_number(value: Any) -> Any:
    """Turns text such as `1e-3` and `1/10` into numbers, and leaves the rest alone."""
    match = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    if match is None or Fraction(match[2] or 1) == 0:
        return value
    number = Fraction(match[1]) / Fraction(match[2] or 1)
    if abs(number) >= 2**53:
        return float(match[1]) / float(match[2] or 1)
    return int(number) if number.denominator == 1 else float(number)


def refuse_decimal_comma(value: Any) -> None:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", value.strip()):
        raise ValueError(f"'{value}' is ambiguous: write decimals with a point, and no commas")


def _require_number(value: Any) -> Any:
    refuse_decimal_comma(value)
    value = read_number(value)
    if isinstance(value, str | bool):
        raise ValueError(f"expected a number, not {value!r}")
    return value


_TYPED = (BeforeValidator(_require_number), WithJsonSchema({"type": ["number", "string"]}))
Number = Annotated[float, Field(allow_inf_nan=False), *_TYPED]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), *_TYPED]
Count = Annotated[int, Field(ge=1), *_TYPED]
Whole = Annotated[int, Field(ge=0), *_TYPED]


def _require_folder_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name) or ".." in name:
        raise ValueError(
            f"'{name}' names a folder: use up to 100 letters, digits, spaces and _ + - . "
            "(no '/' or '..'), starting with a letter or digit"
        )
    return name


def _require_reference(reference: str) -> str:
    if not all(reference.rpartition(":")):
        raise ValueError(f"expected file.py:name or package.module:name, not '{reference}'")
    return reference


Reference = Annotated[str, AfterValidator(_require_reference)]
FolderName = Annotated[str, AfterValidator(_require_folder_name)]


class Settings(BaseModel):
    """Frozen, and strict about keys. A field's `description` is its help in editors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        ser_json_inf_nan="constants",  # or jobs would be given null for infinity
    )

    @classmethod
    def read(cls, given: dict[str, Any]) -> Self:
        """From what a user wrote, in a study file or as the keywords of a call."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error)) from error

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:  # `prior:` with nothing after it
            return {}
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(unknown_name("key", key, cls.model_fields))
        return given


def explain(error: ValueError) -> str:
    """One line for each fault, naming the study and the key."""
    if not isinstance(error, ValidationError):
        return str(error)
    lines = []
    for fault in error.errors():
        path = [
            f"entry {step + 1}" if isinstance(step, int) else step
            for step in fault["loc"]
            if not str(step).startswith(("(", "["))
        ]
        study = ""
        if path[:1] == ["studies"] and len(path) > 1:
            study, path = f"study '{path[1]}'", path[2:]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] != "value_error" and not isinstance(fault["input"], dict):
            cause += f" (given: {str(fault['input'])[:60]})"
        lines.append(": ".join(part for part in (study, ".".join(path), cause) if part))
    return "\n".join(lines[:10])
