"""Model selection: each candidate's evidence, NML and BIC for one observation."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.progress import progress
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import Fit, best_fit, fit_at
from priorsmith.posterior.checks import check_fit
from priorsmith.posterior.climbs import log_likelihoods
from priorsmith.posterior.fit import best_and_evidence
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import Assessed, Assessment, Candidates, assess
from priorsmith.selection.candidate import naming
from priorsmith.selection.table import Row, Selection, bic, empty_cells
from priorsmith.settings.select import SelectSettings


def select_model(
    model: Model,
    candidates: Candidates | None = None,
    observation: ArrayLike | None = None,
    *,
    optimal: OptimalPrior | None = None,
    seed: int = 0,
    **settings: Any,
) -> Selection:
    """Score `candidates`, or else the full model and its faces. `settings` are `select`'s keys."""
    chosen = SelectSettings.read(settings)
    if observation is not None:
        model.checked_observation(observation)
    assessment = assess(model, candidates, automatic=chosen.automatic, optimal=optimal, seed=seed)
    return compare(assessment, model, candidates, observation, settings=chosen, seed=seed)


def compare(
    assessment: Assessment,
    model: Model,
    candidates: Candidates | None,
    observation: ArrayLike | None,
    *,
    settings: SelectSettings,
    seed: int = 0,
) -> Selection:
    """Add the scores of `observation`, if there is one, to those of `assess`."""
    data = None if observation is None else model.checked_observation(observation)
    bic_m = settings.bic_m or model.outputs
    rows, fits, warnings = [], [], list(assessment.warnings)
    with progress("evidence", len(assessment.entries), "candidate") as bar:
        for entry in assessment.entries:
            scores = {
                "mutual_information": entry.information,
                "log_nml_normalizer": entry.log_nml_normalizer,
            }
            fit = None
            if data is not None:
                restriction, restricted = entry.restricted(model, candidates)
                with naming(entry.name):
                    fit, scores["log_evidence"], notes = _confront(
                        entry, restricted, data, settings, seed
                    )
                scores |= _penalised(entry, fit, bic_m)
                warnings += [f"'{entry.name}': {note}" for note in notes]
                if fit is not None:
                    fits.append((restricted, fit))
                    point = restriction.expand(fit.point[None])[0]
                    fit = replace(fit, names=restriction.full.names, point=point, rivals=None)
            rows.append(Row(entry.name, entry.description, entry.dimension, scores, fit))
            bar.update()
    warnings += [*empty_cells(tuple(rows)), *_none_fits(fits, data, seed)]
    return Selection(tuple(rows), data, bic_m, tuple(warnings))


def _confront(
    entry: Assessed, model: Model, data: Array, settings: SelectSettings, seed: int
) -> tuple[Fit | None, Estimate, tuple[str, ...]]:
    """The best fit, the evidence, and warnings."""
    if entry.atoms is not None:
        values = log_likelihoods(model, model.checked_observation(data), entry.atoms.points)
        total = Estimate(float(logsumexp(values, b=entry.atoms.weights)), 0.0, "exact sum")
        return fit_at(model, data, entry.atoms.points[values.argmax()]), total, ()
    if not entry.has_prior:
        if model.space.discrete.any():
            return None, entry.information, ()
        alone = best_fit(model, data, starts=settings.starts, seed=seed)
        return alone, entry.information, alone.warnings
    fit, found = best_and_evidence(model, data, settings, seed, log_volume=entry.log_volume)
    return fit, found.log_evidence, (fit.warnings if fit else ()) + found.warnings


def _penalised(entry: Assessed, fit: Fit | None, bic_m: float) -> dict[str, Estimate]:
    normalizer = entry.log_nml_normalizer
    if fit is None:
        return {"log_nml": normalizer, "bic": normalizer}  # both lack what the normaliser lacks
    return {
        "log_nml": replace(normalizer, value=fit.log_likelihood - normalizer.value),
        "bic": Estimate(bic(fit.log_likelihood, entry.dimension, bic_m), 0.0, "best fit"),
    }


def _none_fits(fits: list[tuple[Model, Fit]], data: Array | None, seed: int) -> list[str]:
    """A ranking says nothing of whether even its winner describes the data."""
    if data is None or not fits:
        return []
    if not all(check_fit(model, data, fit.point, 0, seed).too_far for model, fit in fits):
        return []
    least, count = min(fit.chi_squared for _, fit in fits), fits[0][0].outputs
    return [
        f"no candidate fits within the noise (the least χ² is {least:.4g} for {count} data), so "
        "the scores overstate how sure the choice is"
    ]
