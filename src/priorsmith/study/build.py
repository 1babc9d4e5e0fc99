"""Turns a study's settings into models and arrays."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under
from priorsmith.core.space import Space
from priorsmith.models.blocks import Blocks
from priorsmith.models.function import UserFunction
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.simulator import Simulator, recorder
from priorsmith.models.varying import with_parameters
from priorsmith.settings.data import DataFile, names_file
from priorsmith.settings.model import ModelSettings, NoiseBlock, NoiseSettings
from priorsmith.study.parameters import build_distribution, build_parameters
from priorsmith.study.petab import problem as petab
from priorsmith.study.plugins import builtin_model, check_arguments, load_reference, noise_family
from priorsmith.study.tables import read_argument, read_observation


def build_model(settings: ModelSettings) -> Model:
    """A model with predictions and noise."""
    if settings.petab:
        return build_petab(settings).model
    if settings.sbml:
        space, args = build_space(settings), _function_arguments(settings)
        assert settings.noise is not None
        noise = build_noise(settings.noise, space)
        with under("model.sbml"):
            return petab.read_sbml(settings.sbml, space, noise, args=args)
    if settings.builtin:
        return _build_builtin(settings.builtin, settings)
    if not (settings.predict and settings.noise):
        raise InputError("this needs a likelihood: a model with `predict` and `noise`")
    with under("model.predict"):
        predict = load_reference(settings.predict)
    space, args = build_space(settings), _function_arguments(settings)
    noise = build_noise(settings.noise, space)
    with under("model.groups"):
        groups = {
            name: {"by": resolve(group.by), "spread": build_distribution(group.spread)}
            | {"scale": group.scale}
            for name, group in settings.groups.items()
        }
    with under("model"):
        return Model(
            predict,
            space,
            noise,
            args=args,
            vectorized=settings.vectorized,
            groups=groups,
            may_fail=settings.errors_as_failures,
            costly=settings.costly,
        )


def build_fittable(settings: ModelSettings) -> Fittable:
    """Any model that has a likelihood."""
    if not settings.log_likelihood:
        return build_model(settings)
    with under("model.log_likelihood"):
        function = load_reference(settings.log_likelihood)
    space, args = build_space(settings), _function_arguments(settings)
    return Likelihood(
        function, space, args=args, vectorized=settings.vectorized, costly=settings.costly
    )


def build_petab(settings: ModelSettings) -> petab.PetabProblem:
    """`parameters` and `noise` replace the problem's own."""
    assert settings.petab is not None
    args = _function_arguments(settings)
    with under("model.petab"):
        tables = petab.read_tables(settings.petab)
    with under("model.estimate"):
        tables = tables.estimating(settings.estimate)
    with under("model.parameters"):
        priors = petab.priors_of(tables, build_parameters(settings.parameters), args)
    space = build_space(settings, priors)
    noise = build_noise(settings.noise, space) if settings.noise else None
    with under("model"):
        return petab.problem_of(tables, space, noise, args)


def builtin(name: str, **args: Any) -> Model:
    """The built-in model `name`, with these `args`."""
    return _construct(builtin_model(name), args)


def build_simulator(settings: ModelSettings) -> Simulator:
    """A `simulate` model, or one with a likelihood that is then hidden."""
    if settings.calls:
        if not settings.predict:
            return recorder((bare := build_fittable(settings)).function, bare.space)
        with under("model.predict"):
            predict, args = load_reference(settings.predict), _function_arguments(settings)
        return recorder(UserFunction(predict, args, settings.vectorized), build_space(settings))
    if settings.simulate is None:
        simulator = build_model(settings).as_simulator()
        simulator.chunk_size = settings.chunk_size
        return simulator
    space, args = build_space(settings), _function_arguments(settings)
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
    """The prior alone, without loading the user's model where that can be spared."""
    whole = settings.builtin or settings.groups or settings.petab
    return build_model(settings).space if whole else build_space(settings)


def build_space(settings: ModelSettings, defaults: Mapping[str, Any] | None = None) -> Space:
    with under("model.parameters"):
        parameters = dict(defaults or {}) | build_parameters(settings.parameters)
        plain = Space(parameters)
    if not (settings.constraint or settings.correlation or settings.periodic):
        return plain
    with under("model.constraint"):
        rule = load_reference(settings.constraint) if settings.constraint else None
    with under("model"):
        correlation = resolve(settings.correlation)
        return Space(
            parameters, constraint=rule, correlation=correlation, periodic=settings.periodic
        )


def build_noise(settings: NoiseSettings | list[NoiseBlock], space: Space) -> Noise:
    if isinstance(settings, list):
        return Blocks([(build_noise(block, space), block.outputs) for block in settings])
    with under("model.noise"):
        family = noise_family(settings.kind)
        return _construct(family, settings.arguments, partial(with_parameters, family, space=space))


def build_observation(given: list[Any] | DataFile, whole_table: bool = False) -> Array:
    """NaN marks a missing datum. Only with `whole_table` may a text file have several columns."""
    with under("observation"):
        values = read_observation(given)
        if whole_table or values.ndim == 1 or not isinstance(given, DataFile):
            return values
        if not given.file.lower().endswith(".npy"):
            raise InputError(
                f"'{given.file}' has {values.shape[0]} rows of {values.shape[1]} cells: name one "
                "`column`"
            )
        return values


def resolve(value: Any) -> Any:
    """An argument as a function gets it: a file's column, or a list of numbers, as an array."""
    if names_file(value):
        return read_argument(DataFile.model_validate(value))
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


def _construct(factory: Any, arguments: dict[str, Any], make: Any = None) -> Any:
    """`factory(**arguments)`, or `make(arguments)` in its place."""
    check_arguments(factory, arguments)
    try:
        return make(resolve(arguments)) if make else factory(**resolve(arguments))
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
    space = build_space(settings, model.space.parameters)
    noise = build_noise(settings.noise, space) if settings.noise else model.noise
    function = model.function
    return Model(
        function.function, space, noise, args=function.args, vectorized=function.vectorized
    )
