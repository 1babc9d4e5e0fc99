"""Version 1 of PEtab."""

import logging
import math
from collections.abc import Mapping
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import pandas as pd
from petab import v1

from priorsmith.core.errors import InputError
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import (
    Changes,
    Experiment,
    Formula,
    Measurement,
    Period,
    with_observables,
)
from priorsmith.study.petab.tables import ParameterRow, Tables

_LOG_BASES = {"log": 1.0, "log10": math.log(10)}
_PRIORS = {"logNormal": "log-normal", "logLaplace": "log-laplace"}


def read_tables(path: Path, content: dict[str, Any]) -> Tables:
    if len(content["problems"]) > 1 or len(content["problems"][0]["sbml_files"]) > 1:
        raise InputError("problems with several models are not supported")
    problem = v1.Problem.from_yaml(content, base_path=str(path.parent))
    network = Network(problem.model.sbml_document)
    _check(problem)
    observables = {name: _filled(row) for name, row in problem.observable_df.iterrows()}
    formulas = {name: row["observableFormula"] for name, row in observables.items()}
    conditions = problem.condition_df.drop(columns="conditionName", errors="ignore")

    @cache
    def changes(condition: str) -> Changes:
        given = _filled(conditions.loc[condition])
        return tuple((target, Formula.of(value)) for target, value in given.items())

    @cache
    def experiment(before: str | None, condition: str) -> Experiment:
        if before is None:
            return Experiment(changes(condition))
        anew = tuple(change for change in changes(condition) if change[0] in network.state)
        return Experiment(changes(condition), (Period(0.0, anew),), changes(before))

    rows = [_filled(row) for row in problem.measurement_df.to_dict("records")]
    pairs = {(row.get("preequilibrationConditionId"), row["simulationConditionId"]) for row in rows}
    ambiguous = len(pairs) > len({condition for _, condition in pairs})
    measurements = []
    for row in rows:
        name, condition = row["observableId"], row["simulationConditionId"]
        before, observable = row.get("preequilibrationConditionId"), observables[name]
        overrides = {
            f"{kind}Parameter{i}_{name}": value
            for kind in ("observable", "noise")
            for i, value in enumerate(_split(row.get(f"{kind}Parameters")), 1)
        }
        label = f"{condition} after {before}" if ambiguous and before else str(condition)
        measurements.append(
            Measurement(
                name,
                Formula.of(formulas[name], overrides),
                float(row["time"]),
                label,
                experiment(before, condition),
                Formula.of(with_observables(observable["noiseFormula"], formulas), overrides),
                observable.get("noiseDistribution", "normal"),
                observable.get("observableTransformation", "lin"),
            )
        )
    parameters = [_parameter(name, _filled(row)) for name, row in problem.parameter_df.iterrows()]
    data = [float(row.get("measurement", math.nan)) for row in rows]
    return Tables(network, parameters, measurements, data)


def _check(problem: Any) -> None:
    """petab's checks, which speak only through its log."""
    for table, columns in (
        (problem.measurement_df, ["measurement", "time"]),
        (problem.parameter_df, ["lowerBound", "upperBound", "nominalValue"]),
    ):
        for column, cells in table.filter(columns).items():
            if (wrong := pd.to_numeric(cells, errors="coerce").isna() & cells.notna()).any():
                raise InputError(f"'{cells[wrong].iloc[0]}' in the column {column} is no number")
    log, kept = logging.getLogger("petab"), BufferingHandler(10**6)
    problem.visualization_df = None  # it is not used
    log.addHandler(kept)
    try:
        wrong = v1.lint_problem(problem)
    finally:
        log.removeHandler(kept)
    if wrong:
        errors = [r.getMessage() for r in kept.buffer if r.levelno >= logging.ERROR]
        raise InputError("\n".join(text for text in errors if text != "Not OK"))


def _filled(row: Mapping[str, Any]) -> dict[str, Any]:
    """The cells that are not empty, without spaces around their text."""
    cells = {key: v.strip() if isinstance(v, str) else v for key, v in row.items()}
    return {key: value for key, value in cells.items() if not pd.isna(value) and value != ""}


def _split(cell: Any) -> list[Any]:
    return [] if cell is None else list(v1.split_parameter_replacement_list(cell))


def _parameter(name: str, row: dict[str, Any]) -> ParameterRow:
    """The objective's prior. Without one, it is flat on the parameter's scale."""
    kind = row.get("objectivePriorType", "parameterScaleUniform")
    numbers = [float(number) for number in _split(row.get("objectivePriorParameters"))]
    base, family = _LOG_BASES.get(row["parameterScale"]), _PRIORS.get(kind, kind)
    if kind.startswith("parameterScale"):
        family = kind.removeprefix("parameterScale").lower()
        if base:
            family, numbers = f"log-{family}", [base * number for number in numbers]
        if family == "log-uniform":
            numbers = [math.exp(number) for number in numbers]
    nominal, lower, upper = (
        float(row.get(key, math.nan)) for key in ("nominalValue", "lowerBound", "upperBound")
    )
    estimate = bool(int(row["estimate"]))
    return ParameterRow(name, estimate, nominal, lower, upper, family, numbers, bool(base))
