"""`read_petab` and `read_sbml`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.space import Space, as_space
from priorsmith.models.noise.base import Noise
from priorsmith.settings.petab import read_problem_file

if TYPE_CHECKING:
    from priorsmith.models.sbml.model import SbmlModel
    from priorsmith.study.petab.tables import Tables


@dataclass(frozen=True, eq=False)
class PetabProblem:
    """What `read_petab` returns: a `model` for any question, with its data.

    `observation` (m,) is in the order of the measurement table, and is None once `times` are
    replaced. `nominal` (d,) has the table's nominal values, in the order of `model.space.names`.
    """

    model: "SbmlModel"
    observation: Array | None
    nominal: Array


def read_petab(
    path: str | Path,
    *,
    estimate: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    args: Mapping[str, Any] | None = None,
    noise: Noise | None = None,
    **joint: Any,
) -> PetabProblem:
    """A PEtab problem of version 1 or 2. Theta is its estimated parameters, on the linear scale.

    `estimate` frees parameters that the table fixes; a * in a name stands for any text.
    `parameters` replaces priors. `args` fixes parameters, and may hold `outputs`, `conditions`,
    `times`, `relative_tolerance`, `absolute_tolerance` and `max_steps`. `noise` replaces the
    problem's own. `joint` are the keywords of `Space`.
    """
    tables = read_tables(path).estimating([estimate] if isinstance(estimate, str) else estimate)
    space = as_space(priors_of(tables, parameters or {}, args or {}), **joint)
    return problem_of(tables, space, noise, args or {})


def read_sbml(
    path: str | Path,
    parameters: Space | Mapping[str, Any],
    noise: Noise,
    *,
    args: Mapping[str, Any],
    **joint: Any,
) -> "SbmlModel":
    """An SBML file as a model: each of the `outputs` in `args`, in turn, at all of its `times`.

    An output is a name in the file, or a formula. A parameter that is named like a species is its
    initial value. Other `args` are as for `read_petab`.
    """
    _require_extra()
    from priorsmith.models.sbml.model import SbmlModel
    from priorsmith.models.sbml.network import Network
    from priorsmith.models.sbml.runs import Laboratory

    space = as_space(parameters, **joint)
    model = SbmlModel(Laboratory(Network.read(path)), space, None, {}, noise, args)
    known = [*model.laboratory.network.entities, *model.noise.parameters]
    known += [name for measurement in model.measurements for name in measurement.formula.names]
    for name in space.names:
        if name not in known:
            raise InputError(unknown_name("parameter", name, dict.fromkeys(known)))
    return model


def read_tables(path: str | Path) -> "Tables":
    _require_extra()
    path = Path(path).expanduser()
    content = read_problem_file(path)
    with under(f"'{path}'"), _refusing():
        from petab.v1.yaml import validate_yaml_syntax

        validate_yaml_syntax(content)
        if extensions := content.get("extensions"):
            raise InputError(f"the extension '{next(iter(extensions))}' is not supported")
        if "problems" in content:
            from priorsmith.study.petab import version1

            return version1.read_tables(path, content)
        from priorsmith.study.petab import version2

        return version2.read_tables(path, content)


def priors_of(
    tables: "Tables", parameters: Mapping[str, Any], args: Mapping[str, Any]
) -> dict[str, Any]:
    """Those of the free parameters, in the order of the table."""
    rows = {row.name: row for row in tables.parameters}
    for name in parameters:
        if name not in rows:
            raise InputError(unknown_name("parameter", name, rows))
    priors = {}
    for name, row in rows.items():
        if name in parameters or (row.estimate and name not in args):
            with under(f"parameter '{name}'"):
                priors[name] = parameters[name] if name in parameters else row.prior()
    if not priors:
        raise InputError("the problem has no parameter to estimate")
    return priors


def problem_of(
    tables: "Tables", space: Space, noise: Noise | None, args: Mapping[str, Any]
) -> PetabProblem:
    from priorsmith.models.sbml.model import SbmlModel
    from priorsmith.models.sbml.runs import Laboratory

    nominal = {row.name: row.nominal for row in tables.parameters}
    fixed = {name: value for name, value in nominal.items() if name not in space.names}
    for name, value in fixed.items():
        if not math.isfinite(value) and name not in args:
            raise InputError(f"parameter '{name}' is not estimated, and has no nominal value")
    model = SbmlModel(Laboratory(tables.network), space, tables.measurements, fixed, noise, args)
    data = {id(row): value for row, value in zip(tables.measurements, tables.data, strict=True)}
    observation = None if "times" in args else np.array([data[id(m)] for m in model.measurements])
    return PetabProblem(model, observation, np.array([nominal[name] for name in space.names]))


def _require_extra() -> None:
    if not all(map(find_spec, ("petab", "roadrunner", "llvmlite"))):
        raise InputError("SBML and PEtab need an extra: pip install 'priorsmith[petab]'")


@contextmanager
def _refusing() -> Iterator[None]:
    """petab raises many kinds of error for a table that it cannot read."""
    from jsonschema import ValidationError

    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"it is no PEtab problem: {error.message}") from error
    except (ValueError, KeyError, TypeError, AssertionError, OSError, NotImplementedError) as error:
        raise InputError(f"petab cannot read it: {type(error).__name__}: {error}") from error
