"""The `design` section: which experiments are open, and what they should teach."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from priorsmith.core.errors import InputError, require_within
from priorsmith.settings.base import Count, FolderName, Number, Positive, Reference, Settings
from priorsmith.settings.data import Argument
from priorsmith.settings.variants import MAX_VARIANTS, Changes

MAX_VALUES = 500
MAX_LISTED = 2000
MAX_SIMULATED = 200
_SIMULATED_GRID = 25


class Alternative(Settings):
    args: dict[str, Argument] = Field({}, description="Replaces these keys of model.args")
    noise: dict[str, Argument] = Field({}, description="Replaces these keys of model.noise")


class ChoiceSettings(Settings):
    """One argument of the model, and the values that it may take."""

    arg: str = Field(description="A key of model.args, such as times")
    count: Annotated[Count, Field(le=MAX_VALUES)] | None = Field(
        None, description="How many values; with a `budget`, the most. Default: as many as now"
    )
    bounds: tuple[Number, Number] | None = Field(None, description="[lowest, highest]")
    among: Annotated[list[Argument], Field(min_length=2, max_length=MAX_LISTED)] | None = Field(
        None, description="The values to choose from, in place of `bounds`"
    )
    spacing: Annotated[Number, Field(ge=0)] = Field(0, description="The least gap between values")
    repeats: bool = Field(True, description="Whether a value of `among` may be chosen again")
    ordered: bool | None = Field(
        None, description="Whether the values must rise. Default: unless the present ones do not"
    )

    @field_validator("among", "bounds", mode="before")
    @classmethod
    def _from_array(cls, given: Any) -> Any:
        return given.tolist() if hasattr(given, "tolist") else given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.bounds is None) == (self.among is None):
            raise ValueError(f"'{self.arg}' needs exactly one of `bounds` and `among`")
        if self.bounds and not self.bounds[0] < self.bounds[1]:
            raise ValueError(f"`bounds` is [lowest, highest], not {list(self.bounds)}")
        if self.bounds and not self.repeats and not self.spacing:
            raise ValueError("within `bounds`, keep the values apart with `spacing`, not `repeats`")
        if self.spacing and not all(isinstance(v, int | float) for v in self.among or []):
            raise ValueError("`spacing` needs numbers under `among`")
        if self.count:
            self.require_room(self.count)
        return self

    def require_room(self, count: int) -> None:
        """Refuse `count` values that cannot keep their distance."""
        needed = (count - 1) * self.spacing
        if self.bounds and count > self.room:
            raise ValueError(
                f"`bounds` {list(self.bounds)} cannot hold {count} values of '{self.arg}' at a "
                f"`spacing` of {self.spacing:g}: they need a range of {needed:g}"
            )
        if count > self.room:
            cause = f"a `spacing` of {self.spacing:g}" if self.spacing else "no repeats"
            raise ValueError(
                f"with {cause}, `among` holds only {self.room:g} values of '{self.arg}', "
                f"not {count}"
            )

    @property
    def room(self) -> float:
        """The most values that keep their distance."""
        if not self.spacing:
            return float("inf") if self.repeats else len(self.among or [])
        if self.bounds:
            return int(min((self.bounds[1] - self.bounds[0]) / self.spacing, 1e9) + 1e-9) + 1
        kept: list[float] = []
        for value in sorted(self.among or []):
            if not kept or value - kept[-1] >= self.spacing * (1 - 1e-9):
                kept.append(value)
        return len(kept)

    def simulated(self, present: Any) -> list[Any]:
        """The candidate values for a simulator or an emulator: the list, or else the `present`
        ones and a grid that is finer near the lower bound."""
        if self.bounds is None:
            numbers = all(isinstance(value, int | float) for value in self.among or [])
            return sorted(self.among or []) if numbers else list(self.among or [])
        low, high = self.bounds
        steps = max(_SIMULATED_GRID, 2 * (self.count or 1)) - 1
        step = (high - low) / steps
        if self.spacing > step:
            step = self.spacing / int(self.spacing / step)
        grid = [low + i * step for i in range(int((high - low) / step + 1e-9) + 1)]
        grid += [low + step * part for part in (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 2)]
        present = present.tolist() if hasattr(present, "tolist") else present
        now = present if isinstance(present, list | tuple) else []
        now = [value for value in now if isinstance(value, int | float) and low <= value <= high]
        return sorted(map(float, {min(float(f"{value:.12g}"), high) for value in grid} | set(now)))


class DesignSettings(Settings):
    """Find the most informative experiment, or rank some."""

    optimize: list[ChoiceSettings] = Field(
        [], max_length=20, description="The argument to choose, or a list of them"
    )
    alternatives: dict[FolderName, Alternative] = Field(
        {}, max_length=MAX_VARIANTS, description="The experiments to rank, by name"
    )
    prior: Literal["optimal", "given", "posterior"] = Field(
        "optimal",
        description="What is known before: nothing but the bounds, the distributions given, or "
        "the posterior of this study's `fit` or `infer`",
    )
    about: list[str] | str = Field(
        [],
        description="What to learn: a list of parameters, file.py:function for a derived "
        "quantity, or `candidates` for which of `select`'s is true. Default: all the parameters",
    )
    cost: Reference | None = Field(
        None, description="file.py:function, from the chosen arguments to their total cost"
    )
    budget: Positive | None = Field(None, description="The most that `cost` may be")
    counts: Annotated[list[Annotated[Count, Field(le=MAX_VALUES)]], Field(max_length=50)] | None = (
        Field(
            None,
            description="Other numbers of measurements to find the information for, or [] for "
            "none. Default: a few, from one to twice `count`",
        )
    )
    slip: Positive = Field(0.01, description="The nats that one value's slip may cost")
    simulations: Annotated[Count, Field(ge=500, le=10_000_000)] = Field(
        20_000, description="For a simulator: how many simulations `optimize` makes"
    )

    @field_validator(
        "optimize", mode="before", json_schema_input_type=list[ChoiceSettings] | ChoiceSettings
    )
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @field_validator("about")
    @classmethod
    def _one_name(cls, given: list[str] | str) -> list[str] | str:
        if isinstance(given, str):
            return given if given == "candidates" or ":" in given else [given]
        return list(dict.fromkeys(given))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.alternatives) == 1:
            raise ValueError("`alternatives` needs two experiments or more")
        names = [choice.arg for choice in self.optimize]
        if len(set(names)) < len(names):
            raise ValueError("`optimize` names an argument twice")
        if (self.cost is None) != (self.budget is None) or (self.cost and not self.optimize):
            raise ValueError("`cost` and `budget` go together, with `optimize`")
        if self.about == "candidates" and self.prior == "posterior":
            raise ValueError("`about: candidates` starts from their given distributions only")
        if self.quantity and self.prior == "optimal":
            raise ValueError(
                "a derived quantity has no optimal prior: set `prior` to given or posterior"
            )
        return self

    @property
    def quantity(self) -> str | None:
        """The reference to a derived quantity's function."""
        return self.about if isinstance(self.about, str) and ":" in self.about else None

    @property
    def scores_capacity(self) -> bool:
        """Whether an experiment's score is simply that of its optimal prior."""
        return self.prior == "optimal" and not self.about

    @property
    def label(self) -> str:
        """What the score is, for an axis."""
        if self.about == "candidates":
            return "information about which candidate is true"
        if self.scores_capacity:
            return "information of the optimal prior"
        names = self.about if isinstance(self.about, list) else ["the derived quantity"]
        prior = self.prior if self.prior == "posterior" else f"{self.prior} prior"
        return f"information about {', '.join(names) or 'all the parameters'}, under the {prior}"

    def simulated(self, args: Mapping[str, Any]) -> dict[str, list[Any]]:
        """What replaces `args` of a simulator or a costly model, so one run serves every design."""
        if len(self.optimize) > 1:
            raise InputError("for a simulator or with `calls`, `optimize` takes one argument only")
        listed = {entry.arg: entry.simulated(args.get(entry.arg)) for entry in self.optimize}
        for name, values in listed.items():
            require_within(len(values), MAX_SIMULATED, f"candidate values of '{name}'")
        return listed

    def changes(self) -> dict[str, Changes]:
        return {
            name: entry.model_dump(exclude_defaults=True)
            for name, entry in self.alternatives.items()
        }
