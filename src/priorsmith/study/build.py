"""Turns a study's settings into models and arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.space import Space
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.simulator import Simulator
from priorsmith.settings.data import DataFile, names_file
from priorsmith.settings.model import DistributionSettings, ModelSettings, NoiseSettings
from priorsmith.study.plugins import builtin_model, check_arguments, load_reference, noise_family
from priorsmith.study.tables import read_numbers


def build_model(settings: ModelSettings) -> Model:
    """A `predict` or `builtin` model."""
    if settings.builtin:
        return _build_builtin(settings.builtin, settings)
    if not (settings.predict and settings.noise):
        raise InputError("this needs a likelihood: a model with `predict` and `noise`")
    with under("model.predict"):
        predict = load_reference(settings.predict)
    space, noise = build_space(settings.parameters), build_noise(settings.noise)
    return Model(
        predict, space, noise, args=_function_arguments(settings), vectorized=settings.vectorized
    )


def builtin(name: str, **args: Any) -> Model:
    """The built-in model `name`, with these `args`."""
    return _construct(builtin_model(name), args)


def build_simulator(settings: ModelSettings) -> Simulator:
    """A `simulate` model, or one with a likelihood that is then hidden."""
    if settings.simulate is None:
        simulator = build_model(settings).as_simulator()
        simulator.chunk_size = settings.chunk_size
        return simulator
    space, args = build_space(settings.parameters), _function_arguments(settings)
    with under("model.simulate"):
        return Simulator(
            load_reference(settings.simulate),
            space,
            args=args,
            vectorized=settings.vectorized,
            chunk_size=settings.chunk_size,
            nodes=settings.nodes.model_dump() if settings.nodes else None,
        )


def model_space(settings: ModelSettings) -> Space:
    """The parameters alone, without loading the user's code."""
    return build_model(settings).space if settings.builtin else build_space(settings.parameters)


def build_space(parameters: Mapping[str, Any]) -> Space:
    with under("model.parameters"):
        return Space({name: _distribution(name, entry) for name, entry in parameters.items()})


def build_noise(settings: NoiseSettings) -> Noise:
    with under("model.noise"):
        return _construct(noise_family(settings.kind), settings.arguments)


def build_observation(given: list[float] | DataFile) -> Array:
    with under("observation"):
        if not isinstance(given, DataFile):
            return finite_array(given, "the list")
        values = read_numbers(given)
        if values.ndim > 1:
            raise InputError(
                f"'{given.file}' has {values.shape[0]} rows of {values.shape[1]} cells: name one "
                "`column` (and if commas are decimal marks there, write points instead)"
            )
        return values


def resolve(value: Any) -> Any:
    """An argument as a function gets it: a file's numbers, or a list of numbers, as an array."""
    if names_file(value):
        return read_numbers(DataFile.model_validate(value))
    if isinstance(value, dict):
        return {key: resolve(entry) for key, entry in value.items()}
    if not isinstance(value, list):
        return value
    entries = [resolve(entry) for entry in value]
    numeric = all(isinstance(entry, int | float | np.ndarray) for entry in entries)
    return (
        np.array(entries)
        if numeric and len({np.shape(entry) for entry in entries}) == 1
        else entries
    )


def _function_arguments(settings: ModelSettings) -> dict[str, Any]:
    with under("model.args"):
        return resolve(settings.args)


def _construct(factory: Any, arguments: dict[str, Any]) -> Any:
    check_arguments(factory, arguments)
    try:
        return factory(**resolve(arguments))
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{arguments} cannot be used: {error}") from error


def _build_builtin(name: str, settings: ModelSettings) -> Model:
    """`parameters` and `noise` replace the built-in model's own."""
    with under("model.builtin"):
        factory = builtin_model(name)
    with under("model.args"):
        model = _construct(factory, settings.args)
    with under("model.parameters"):
        model.space.subspace(settings.parameters)
    space = build_space(model.space.parameters | settings.parameters)
    noise = build_noise(settings.noise) if settings.noise else model.noise
    function = model.function
    return Model(
        function.function, space, noise, args=function.args, vectorized=function.vectorized
    )


def _distribution(name: str, entry: Any) -> Any:
    if not isinstance(entry, DistributionSettings):
        return entry
    import scipy.stats

    kinds = scipy.stats.rv_continuous | scipy.stats.rv_discrete
    families = {key: value for key, value in vars(scipy.stats).items() if isinstance(value, kinds)}
    with under(name):
        if entry.distribution not in families:
            raise InputError(
                unknown_name("distribution", entry.distribution, families).partition(" (")[0]
            )
        family = families[entry.distribution]
        shapes = family.shapes.replace(",", " ").split() if family.shapes else []
        keys = [*shapes, "loc", *(["scale"] if hasattr(family, "pdf") else [])]
        for key in entry.arguments:
            if key not in keys:
                raise InputError(unknown_name("key", key, keys))
        if missing := [shape for shape in shapes if shape not in entry.arguments]:
            raise InputError(f"{entry.distribution} needs `{missing[0]}`")
        return family(**{key: _scalar(value, key) for key, value in entry.arguments.items()})


def _scalar(value: Any, key: str) -> float:
    if not isinstance(value, int | float):
        raise InputError(f"`{key}` must be a number, not {value!r}")
    return value
