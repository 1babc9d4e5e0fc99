"""Version 2 of PEtab."""

import math
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from petab import v2
from petab.v2.lint import ValidationIssueSeverity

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


def read_tables(path: Path, content: dict[str, Any]) -> Tables:
    models = list(content["model_files"].values())
    if len(models) != 1:
        raise InputError("problems with several models are not supported")
    if (language := models[0]["language"]) != "sbml":
        raise InputError(f"the model language '{language}' is not supported, only SBML")
    problem = v2.Problem.from_yaml(content, base_path=str(path.parent))
    network = Network(problem.model.sbml_document)
    for mapping in problem.mappings:
        if mapping.model_id not in (None, mapping.petab_id):
            raise InputError(
                f"the mapping table renames '{mapping.model_id}', which is not supported: use the "
                "SBML file's own name in the other tables"
            )
    issues = [i for i in problem.validate() if i.level >= ValidationIssueSeverity.ERROR]
    if issues:
        raise InputError("\n".join(issue.message for issue in issues))
    observables = {observable.id: observable for observable in problem.observables}
    formulas = {name: observable.formula for name, observable in observables.items()}
    conditions = {condition.id: condition.changes for condition in problem.conditions}
    experiments = {experiment.id: experiment for experiment in problem.experiments}

    @cache
    def experiment(name: str | None) -> Experiment:
        given = experiments[name].sorted_periods if name else []
        periods = []
        for start, alike in groupby(given, lambda period: period.time):
            changes = [c for period in alike for i in period.condition_ids for c in conditions[i]]
            periods.append(Period(float(start), _changes(changes, start)))
        first, *later = periods or [Period(0.0)]
        if first.start > -math.inf:
            return Experiment(first.changes, (Period(first.start), *later))
        return Experiment(first.changes, tuple(later or [Period(0.0)]), first.changes, True)

    measurements = []
    for row in problem.measurements:
        own = observables[row.observable_id]
        names = map(str, [*own.observable_placeholders, *own.noise_placeholders])
        values = [*row.observable_parameters, *row.noise_parameters]
        overrides = dict(zip(names, values, strict=True))
        scale, _, distribution = own.noise_distribution.value.rpartition("-")
        measurements.append(
            Measurement(
                own.id,
                Formula.of(own.formula, overrides),
                float(row.time),
                row.experiment_id or "",
                experiment(row.experiment_id),
                Formula.of(with_observables(own.noise_formula, formulas), overrides),
                distribution,
                scale or "lin",
            )
        )
    data = [row.measurement for row in problem.measurements]
    return Tables(network, list(map(_parameter, problem.parameters)), measurements, data)


def _changes(changes: list[Any], start: float) -> Changes:
    time = {"time": start if start > -math.inf else 0.0}
    return tuple((change.target_id, Formula.of(change.target_value, time)) for change in changes)


def _parameter(row: Any) -> ParameterRow:
    nominal, lower, upper = (
        math.nan if value is None else value for value in (row.nominal_value, row.lb, row.ub)
    )
    family = v2.PriorDistribution(row.prior_distribution or "uniform").value
    return ParameterRow(row.id, row.estimate, nominal, lower, upper, family, row.prior_parameters)
