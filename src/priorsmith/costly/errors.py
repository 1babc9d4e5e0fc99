"""Adds an emulator's measured error to the errors that a result states."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator
from priorsmith.costly.emulated import emulation_of
from priorsmith.costly.near_data import allowed_error
from priorsmith.emulation.result import Emulation
from priorsmith.emulation.searches import information_slope
from priorsmith.models.jacobian import fisher_roots
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model
from priorsmith.posterior.fit import FitResult
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores
from priorsmith.selection.assess import Assessment
from priorsmith.selection.candidate import Candidate
from priorsmith.selection.table import Row, Selection

Candidates = Mapping[str, Candidate[Any]]
Scored = TypeVar("Scored")
_ROUGHNESS = 10.0  # how much larger the errors of slopes are, over a whole range
_BLURRED = 0.3  # nats
_DEVIANCES = ("bic", "aic", "aicc")  # which count log L twice


def stated_fit(result: FitResult, model: Fittable) -> FitResult:
    if not (found := emulation_of(model)):
        return result
    return replace(
        result,
        evidence=_widened(result.evidence, found.error),
        calls=found.calls,
        failed_calls=result.failed_calls and len(found.emulator.failures),
        warnings=(*found.warnings, *result.warnings),
        emulator=found.summary()["emulator"],
    )


def stated_information(score: Scored, model: Fittable) -> Scored:
    """Of an optimal prior, or anything else that has its information, error and details."""
    if not (found := emulation_of(model)):
        return score
    own: Any = score
    slope = information_slope(own.mutual_information, model.space.dimension)
    changes = {
        "standard_error": math.hypot(own.standard_error, slope * found.error),
        "warnings": (*found.warnings, *own.warnings),
        "details": own.details | found.summary(),
    }
    if isinstance(score, OptimalPrior):
        changes["upper_bound"] = score.upper_bound + slope * found.worst
        changes["tolerance"] = score.tolerance + slope * found.worst
        changes["converged"] = score.converged and not found.warnings
    return replace(own, **changes)


def stated_rivals(rivals: RivalScores, model: Fittable) -> RivalScores:
    if not (found := emulation_of(model)):
        return rivals
    scores = []
    for score in rivals.scores:
        slope = information_slope(score.mutual_information, model.space.dimension)
        error = math.hypot(score.standard_error, slope * found.error)
        worst = math.hypot(score.shortfall_standard_error, slope * found.worst)
        scores.append(replace(score, standard_error=error, shortfall_standard_error=worst))
    return RivalScores(tuple(scores))


def stated_assessment(assessment: Assessment, model: Fittable, listed: Candidates) -> Assessment:
    entries, warnings = [], list[str]()
    for entry in assessment.entries:
        owner = listed.get(entry.name, Candidate()).model or model
        if (found := emulation_of(owner)) and not isinstance(owner, Likelihood):
            known = entry.information.value if entry.information.exists else math.inf
            error = information_slope(known, entry.dimension) * found.error
            blur = 0.0
            if entry.log_volume and entry.log_volume.exists:
                blur = _jeffreys_error(entry.restricted(owner, None)[1], found.error)
            if blur > _BLURRED:
                warnings.append(
                    f"'{entry.name}': its Jeffreys prior rests on changes of the predictions that "
                    "are too small for the emulator. Give it `prior: given`, or raise `calls`"
                )
            entry = replace(
                entry,
                information=_widened(entry.information, math.hypot(error, blur / 2)),
                log_nml_normalizer=_widened(entry.log_nml_normalizer, error),
                log_volume=entry.log_volume and _widened(entry.log_volume, blur),
            )
            warnings += found.warnings
        entries.append(entry)
    every = (*dict.fromkeys(warnings), *assessment.warnings)
    return replace(assessment, entries=tuple(entries), warnings=every)


def stated_selection(selection: Selection, model: Fittable, listed: Candidates) -> Selection:
    rows, warnings = [], list[str]()
    top = max((row.fit.log_likelihood for row in selection.rows if row.fit), default=0)
    for row in selection.rows:
        owner = listed.get(row.name, Candidate()).model or model
        if (found := emulation_of(owner)) and row.fit:
            behind = min(top - row.fit.log_likelihood, 1e300)
            error = found.parts.get(row.name) or _expected(found, row, behind, owner)
            if row.name not in found.parts and error > allowed_error(behind):
                warnings.append(
                    f"'{row.name}': few calls lie near its best fit, so its log-likelihood may be "
                    f"off by {error:.2g}. List it under `candidates`, or raise `calls`"
                )
            scores = {
                key: _widened(score, error * (2 if key in _DEVIANCES else 1))
                for key, score in row.scores.items()
                if key not in ("mutual_information", "log_nml_normalizer")
            }
            row, warnings = replace(row, scores=row.scores | scores), [*found.warnings, *warnings]
        rows.append(row)
    every = tuple(dict.fromkeys([*warnings, *selection.warnings]))
    return replace(selection, rows=tuple(rows), warnings=every)


def _jeffreys_error(model: Model, error: float) -> float:
    """Of its log density: the error of the emulator's slopes, against the least of the slopes."""
    space = model.space
    theta = space.sample(64, generator(0, "slopes"))
    unit = space.to_unit(theta)
    spans = (space.from_unit(0.999 * unit + 0.001) - space.from_unit(0.999 * unit)) / 0.001
    least = np.linalg.svd(fisher_roots(model, theta) * spans[:, None], compute_uv=False)[:, -1]
    return float(min(_ROUGHNESS * error / (np.quantile(least, 0.75) + 1e-300), 3))


def _expected(found: Emulation, row: Row, behind: float, model: Fittable) -> float:
    """For a candidate that had no checks of its own: what the emulator expects at its best fit."""
    assert row.fit is not None
    deviation = float(found.emulator.results_and_deviation(row.fit.point[None])[1][0])
    error = deviation if isinstance(model, Likelihood) else deviation * (1 + math.sqrt(2 * behind))
    return math.hypot(error, found.error)


def _widened(estimate: Estimate, error: float) -> Estimate:
    return replace(estimate, error=math.hypot(estimate.error, error))
