"""`sweep`: one model, varied, with an optimal prior for each variant."""

import hashlib
import json
from typing import Any

from pydantic import Field, field_validator

from priorsmith.settings.base import Settings
from priorsmith.settings.data import Argument

MAX_VARIANTS = 1000
Changes = dict[str, dict[str, Any]]  # part of the model -> key -> new value


class SweepSettings(Settings):
    over: str = Field(description="noise.KEY or args.KEY, such as noise.sigma")
    values: list[Argument] = Field(min_length=1, max_length=MAX_VARIANTS, description="Its values")

    @field_validator("over")
    @classmethod
    def _names_a_key(cls, over: str) -> str:
        part, _, key = over.partition(".")
        if part not in ("noise", "args") or not key:
            raise ValueError(f"expected noise.KEY or args.KEY, such as noise.sigma, not '{over}'")
        return over

    @field_validator("values")
    @classmethod
    def _distinct(cls, values: list[Any]) -> list[Any]:
        if len({_label(value) for value in values}) < len(values):
            raise ValueError("a value is given twice")
        return values

    def changes(self) -> dict[str, Changes]:
        """Each variant is named by its value, so that a new value leaves the others alone."""
        part, _, key = self.over.partition(".")
        return {_label(value): {part: {key: value}} for value in self.values}


def _label(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:.10g}"
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
