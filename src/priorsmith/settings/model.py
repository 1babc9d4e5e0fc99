"""The `model` of a study."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from priorsmith.settings.base import Count, Number, Positive, Reference, Settings
from priorsmith.settings.data import Argument, Quantity, SamplesFile, TableFile

MAX_PARAMETERS = 1000
MIN_CALLS, MAX_CALLS, MAX_BATCH = 10, 100_000, 500
ModelKind = Literal["likelihood", "log_likelihood", "simulator", "channel", "samples"]

# The keys that each form of model needs, and those that it may have besides.
_CALLED = {"args", "vectorized", "depends", "writes", "chunk_size"}
_JOINT = {"constraint", "correlation", "periodic"}
_BUDGETED = {"batch", "jobs", "timeout", "errors_as_failures"}  # only beside `calls`
_COSTED = {"costly", "calls"} | _BUDGETED
_FORMS: dict[str, tuple[set[str], set[str]]] = {
    "predict": ({"parameters", "noise"}, _CALLED | _JOINT | _COSTED | {"groups"}),
    "log_likelihood": ({"parameters"}, _CALLED - {"chunk_size"} | _JOINT | _COSTED),
    "simulate": ({"parameters"}, _CALLED | _JOINT | {"nodes", "timeout", "errors_as_failures"}),
    "builtin": (set(), {"args", "parameters", "noise", "chunk_size"} | _JOINT),
    "petab": (set(), {"args", "estimate", "parameters", "noise", "chunk_size"} | _JOINT),
    "sbml": ({"args", "parameters", "noise"}, {"chunk_size"} | _JOINT),
    "channel": (set(), set()),
    "samples": (set(), set()),
}


class OpenSettings(Settings):
    """A name, and arguments that are checked against whatever it names."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Quantity] = Field(init=False)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.__pydantic_extra__


class DistributionSettings(OpenSettings):
    distribution: str = Field(description="A scipy.stats name; its arguments go beside it")


class NoiseSettings(OpenSettings):
    kind: str = Field(
        description="The noise family, or file.py:Class. Its numbers go beside it, and each may "
        "be a parameter's name"
    )


class NoiseBlock(NoiseSettings):
    outputs: Count = Field(description="How many consecutive outputs have this noise")


def _noise_form(given: Any) -> str:
    return "(blocks)" if isinstance(given, list | tuple) else "(one)"


NoiseOrBlocks = Annotated[
    Annotated[NoiseSettings, Tag("(one)")]
    | Annotated[list[NoiseBlock], Field(min_length=1), Tag("(blocks)")],
    Discriminator(_noise_form),
]


class SwyftNodes(Settings):
    parameters: str | None = Field(None, description="The node that holds theta")
    data: str | None = Field(None, description="The node that holds the data")


class EarlierSettings(Settings):
    """A parameter whose prior is an earlier posterior. Those from one file stay joint."""

    posterior: TableFile = Field(description="A table of samples, with `weight` if they have any")
    column: str | None = Field(None, description="Its name there, if that is another")
    bounds: tuple[Number, Number] | None = Field(
        None, description="Default: none, or above zero if all the samples are"
    )


def _parameter_form(given: Any) -> str:
    if isinstance(given, EarlierSettings) or (isinstance(given, dict) and "posterior" in given):
        return "(earlier)"
    return "(named)" if isinstance(given, dict | DistributionSettings) else "(bounds)"


Parameter = Annotated[
    Annotated[tuple[Number, Number], Tag("(bounds)")]
    | Annotated[DistributionSettings, Tag("(named)")]
    | Annotated[EarlierSettings, Tag("(earlier)")],
    Discriminator(_parameter_form),
]


def _spread_form(given: Any) -> str:
    return "(prior)" if isinstance(given, dict | list | tuple | Settings) else "(number)"


class GroupSettings(Settings):
    """A parameter that varies by the levels of a column."""

    by: Argument = Field(
        description="An argument's name, a column of the observation's table, or {file, column}"
    )
    spread: (
        Annotated[
            Annotated[Positive, Tag("(number)")] | Annotated[Parameter, Tag("(prior)")],
            Discriminator(_spread_form),
        ]
        | None
    ) = Field(
        None,
        description="The levels' standard deviation about the parameter, or its prior. Without "
        "it, each level is free",
    )
    scale: Literal["log", "linear", "logit"] | None = Field(
        None, description="On which the levels are normal. Default: log, if the bounds allow"
    )


class ModelSettings(Settings):
    """Exactly one of the keys from `predict` to `sbml`, with what that needs."""

    predict: Reference | None = Field(None, description="file.py:function, from (n, d) to (n, m)")
    log_likelihood: Reference | None = Field(
        None, description="file.py:function, from (n, d) to (n,). Its data go under `args`"
    )
    simulate: Reference | None = Field(None, description="file.py:function, or a swyft.Simulator")
    channel: TableFile | None = Field(None, description="A matrix p(x | input), one row per input")
    samples: SamplesFile | None = Field(None, description="Measured inputs and responses")
    builtin: str | None = Field(None, description="The name of a built-in model")
    petab: str | None = Field(None, description="The YAML file of a PEtab problem")
    sbml: str | None = Field(None, description="An SBML file; `args` give `outputs` and `times`")
    estimate: list[str] = Field(
        [], description="Parameters to free, which PEtab's table fixes. A * stands for any text"
    )
    args: dict[str, Argument] = Field({}, description="Keyword arguments of the function")
    parameters: dict[str, Parameter] = Field(
        {},
        max_length=MAX_PARAMETERS,
        description="[lower, upper] or a distribution for each, in the order of theta's columns",
    )
    noise: NoiseOrBlocks | None = Field(None, description="How predictions become data")
    constraint: Reference | None = Field(
        None, description="file.py:function, from (n, d) to the (n,) booleans of allowed points"
    )
    correlation: Quantity = Field(None, description="The matrix of the parameters' normal scores")
    periodic: list[str] = Field([], description="Parameters whose two bounds are one point")
    groups: dict[str, GroupSettings] = Field({}, description="Parameters that vary by a column")
    vectorized: bool = Field(True, description="False if the function takes one point at a time")
    costly: bool | None = Field(
        None,
        description="Whether to ask for fewer predictions, and search on an emulator. Default: "
        "if the function is not `vectorized`",
    )
    calls: Annotated[Count, Field(ge=MIN_CALLS, le=MAX_CALLS)] | None = Field(
        None,
        description="The most calls of the function that all sections together may make. Each is "
        "stored, and the sections run on an emulator",
    )
    batch: Annotated[Count, Field(le=MAX_BATCH)] | None = Field(
        None,
        description="With `calls`: the least number made at once. Default: two or three more "
        "than there are parameters",
    )
    jobs: Count = Field(
        1, le=MAX_BATCH, description="With `calls`: how many jobs share each batch, on a cluster"
    )
    depends: list[str] = Field([], description="Files or folders that the function reads unseen")
    writes: list[str] = Field([], description="Files or folders that the function writes unseen")
    timeout: Positive | None = Field(
        None, description="Seconds that one simulation, or one of `calls`, may take"
    )
    errors_as_failures: bool = Field(
        False, description="Count exceptions, crashes and time-outs as failed simulations"
    )
    chunk_size: Count | None = Field(None, description="Simulations per stored chunk")
    nodes: SwyftNodes | None = Field(None, description="Node names in a swyft.Simulator's graph")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True))
        forms = [form for form in _FORMS if form in given]
        if len(forms) != 1:
            found = " and ".join(forms) or "none"
            raise ValueError(f"a model has exactly one of {', '.join(_FORMS)}; this has {found}")
        needed, optional = _FORMS[forms[0]]
        if missing := needed - given:
            raise ValueError(f"`{forms[0]}` needs `{min(missing)}`")
        if unused := given - needed - optional - set(forms):
            raise ValueError(f"`{min(unused)}` has no meaning beside `{forms[0]}`")
        if not (self.calls or self.simulate) and (idle := given & _BUDGETED):
            raise ValueError(f"beside `{forms[0]}`, `{min(idle)}` needs `calls`")
        if self.calls and self.groups:
            raise ValueError("`calls` cannot go with `groups`: write the levels as parameters")
        return self

    @property
    def rounds(self) -> int:
        """How many batches are shared among `jobs`: enough, as later ones grow."""
        size = self.batch or len(self.parameters) + 2
        batches = (self.calls or 0) / size
        return math.ceil(min(batches, 10 + 10 * math.log1p(batches / 10)) + 4) * (self.jobs > 1)

    @property
    def spreads_calls(self) -> bool:
        """Whether a section's job can use several cores for it."""
        return bool(self.petab or self.sbml or not (self.vectorized or self.calls))

    @property
    def kind(self) -> ModelKind:
        if self.predict or self.builtin or self.petab or self.sbml:
            return "likelihood"
        if self.log_likelihood:
            return "log_likelihood"
        return "simulator" if self.simulate else "channel" if self.channel else "samples"
