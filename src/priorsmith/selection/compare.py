"""Model selection: each candidate's evidence, NML and BIC for one observation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.progress import progress
from priorsmith.models.likelihood import Fittable, Likelihood
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import SAME_ROUGH_FIT, Fit, best_fit, corrected, fit_at
from priorsmith.posterior.checks import check_fit
from priorsmith.posterior.climbs import log_likelihoods
from priorsmith.posterior.fit import FitResult, best_and_evidence
from priorsmith.posterior.subjects import subjects_of
from priorsmith.priors.draws.posterior import drawn_posterior
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import (
    Assessed,
    Assessment,
    Candidates,
    assess,
    has_gaps,
    without_gaps,
)
from priorsmith.selection.candidate import Candidate, Restriction, naming
from priorsmith.selection.criteria import penalised
from priorsmith.selection.search.stages import Simplification
from priorsmith.selection.table import Row, Selection, empty_cells
from priorsmith.settings.select import SelectSettings

_ENTANGLED = Estimate.missing("the subjects of its population cannot be integrated out one by one")


@dataclass(frozen=True, eq=False)
class _Part:
    """A candidate's `model`, which `restriction` leaves of its `owner`."""

    entry: Assessed
    owner: Fittable
    restriction: Restriction
    model: Fittable
    data: Array

    def expanded(self, fit: Fit) -> Fit:
        point = self.restriction.expand(fit.point[None])[0]
        return replace(fit, names=self.owner.space.names, point=point, rivals=None)


@dataclass(frozen=True, eq=False)
class Confronted:
    """What a job of its own has found of one candidate."""

    best: Fit | None
    evidence: Estimate
    warnings: tuple[str, ...]


def select_model(
    model: Fittable,
    candidates: Candidates | None = None,
    observation: ArrayLike | None = None,
    *,
    optimal: OptimalPrior | None = None,
    fit: FitResult | None = None,
    assessment: Assessment | None = None,
    seed: int = 0,
    **settings: Any,
) -> Selection:
    """Score `candidates`, or else the full model and its faces. `settings` are `select`'s keys.

    The model's `optimal` prior, its `fit` to this observation, and the candidates' `assessment`
    are used if they are given.
    """
    chosen = SelectSettings.read(settings)
    chosen.require_free_names(candidates or {})
    present, listed = without_gaps(model, candidates, observation)
    optimal = None if has_gaps(observation) else optimal
    chosen.require_scores(observation is not None or isinstance(model, Likelihood))
    search = chosen.search and Simplification(model, observation, chosen, seed)
    if assessment is None and (candidates or chosen.automatic or not search):
        assessment = assess(present, listed, optimal=optimal, seed=seed, **chosen.assessing)
    assessment = assessment or Assessment(())
    table = compare(assessment, model, candidates, observation, settings=chosen, fit=fit, seed=seed)
    return table.with_search(*search.run(fit.best if fit else None)) if search else table


def compare(
    assessment: Assessment,
    model: Fittable,
    candidates: Candidates | None,
    observation: ArrayLike | None,
    *,
    settings: SelectSettings,
    fit: FitResult | None = None,
    apart: Mapping[str, Confronted] | None = None,
    seed: int = 0,
) -> Selection:
    """Add the scores of `observation`, if there is one, to those of `assess`.

    What `confront_apart` has found is kept, unless a part of that candidate has beaten it.
    """
    entries, bare = assessment.entries, isinstance(model, Likelihood)
    model, candidates = without_gaps(model, candidates, observation)
    bic_m = settings.bic_m or (model.outputs if isinstance(model, Model) else None)
    rows = {entry.name: _unconfronted(entry, assessment.scored) for entry in entries}
    warnings, recorded = list(assessment.warnings), None
    fits: dict[_Part, Fit] = {}
    if observation is not None or bare:
        recorded = real_array([] if bare else observation, "the observation").ravel().copy()
        data = recorded[~np.isnan(recorded)]
        _require_same(fit, model, model.observed(data)[1])
        with progress("evidence", len(entries), "candidate") as bar:
            # Simplest first: a part's best fit is a point that the whole must not fall short of.
            for entry in sorted(entries, key=lambda entry: entry.dimension):
                part, ready = _part(entry, model, candidates, data), (apart or {}).get(entry.name)
                with naming(entry.name):
                    known = fit if part.model is model else None
                    if ready and _unbeaten(part, ready.best, fits, settings):
                        best, evidence, notes = ready.best, ready.evidence, ready.warnings
                    else:
                        best, evidence, notes = _confront(part, fits, known, settings, seed)
                row = rows[entry.name]
                scores = row.scores | {"log_evidence": evidence} | _penalised(part, best, bic_m)
                if not assessment.scored:
                    del scores["log_nml"]
                rows[entry.name] = replace(row, scores=scores, fit=best and part.expanded(best))
                fits |= {part: best} if best else {}
                warnings += [f"'{entry.name}': {note}" for note in notes]
                bar.update()
        warnings += _none_fits(fits, data, seed)
    warnings += empty_cells(tuple(rows.values()))
    return Selection(tuple(rows.values()), None if bare else recorded, bic_m, tuple(warnings))


def confront_apart(
    assessment: Assessment,
    model: Fittable,
    candidates: Candidates | None,
    observation: ArrayLike | None,
    *,
    settings: SelectSettings,
    fit: FitResult | None = None,
    seed: int = 0,
) -> dict[str, Confronted]:
    """The best fits and evidences of some candidates, each with no help from any other."""
    model, candidates = without_gaps(model, candidates, observation)
    data = real_array([] if observation is None else observation, "the observation").ravel()
    found = {}
    for entry in assessment.entries:
        part = _part(entry, model, candidates, data[~np.isnan(data)])
        with naming(entry.name):
            known = fit if part.model is model else None
            found[entry.name] = Confronted(*_confront(part, {}, known, settings, seed))
    return found


def _part(entry: Assessed, model: Fittable, candidates: Candidates, data: Array) -> _Part:
    owner = candidates.get(entry.name, Candidate()).model or model
    return _Part(entry, owner, *entry.restricted(owner, None), owner.observed(data)[1])


def _unbeaten(
    part: _Part, best: Fit | None, earlier: dict[_Part, Fit], settings: SelectSettings
) -> bool:
    if best is None or part.entry.atoms is not None or part.model.space.populations:
        return True
    return _best(part, earlier, best, settings, 0) is best


def _unconfronted(entry: Assessed, scored: bool) -> Row:
    scores = {
        "mutual_information": entry.information,
        "log_nml_normalizer": entry.log_nml_normalizer,
    }
    return Row(entry.name, entry.description, entry.dimension, scores if scored else {})


def _require_same(fit: FitResult | None, model: Fittable, data: Array) -> None:
    if fit is None:
        return
    same = fit.best.names == model.space.names and len(fit.best.residuals) == len(data)
    if same:
        again = fit_at(model, data, fit.best.point)
        same = np.allclose(again.residuals, fit.best.residuals, atol=0.01) and (
            isinstance(model, Model) or abs(again.log_likelihood - fit.max_log_likelihood) < 0.01
        )
    if not same:
        raise InputError("`fit` is of another model or observation")


def _confront(
    part: _Part,
    earlier: dict[_Part, Fit],
    known: FitResult | None,
    settings: SelectSettings,
    seed: int,
) -> tuple[Fit | None, Estimate, tuple[str, ...]]:
    """The best fit, the evidence, and warnings. `known` is the fit of this very model."""
    entry, model, data = part.entry, part.model, part.data
    if entry.atoms is not None:
        values = log_likelihoods(model, data, entry.atoms.points)
        total = Estimate(float(logsumexp(values, b=entry.atoms.weights)), 0.0, "exact sum")
        return fit_at(model, data, entry.atoms.points[values.argmax()]), total, ()
    best = known.best if known and not model.space.discrete.any() else None
    if not (model.space.discrete.any() or model.space.populations):
        best = _best(part, earlier, best, settings, seed)
    if entry.draws is not None and isinstance(model, Model):
        return best, drawn_posterior(model, entry.draws, data, seed)[1], ()
    if known and best is known.best and entry.log_volume is None:
        return best, known.evidence, best.warnings + known.evidence_warnings
    if entry.has_prior or (model.space.populations and not best):
        volume = entry.log_volume if entry.has_prior else None
        best, found = best_and_evidence(model, data, settings, seed, log_volume=volume, best=best)
        if entry.has_prior:
            return best, found.log_evidence, (best.warnings if best else ()) + found.warnings
    return best, entry.information, best.warnings if best else ()


def _best(
    part: _Part, earlier: dict[_Part, Fit], best: Fit | None, settings: SelectSettings, seed: int
) -> Fit:
    """Searched for only once, and no worse than what any other candidate has found."""
    restriction, model, data = part.restriction, part.model, part.data
    related = {other: fit for other, fit in earlier.items() if other.owner is part.owner}
    for other, fit in related.items():
        same = (other.entry.fix, other.entry.tie) == (part.entry.fix, part.entry.tie)
        best = best or (fit if same and other.entry.atoms is None else None)
    best = best or best_fit(model, data, starts=settings.starts, seed=seed)
    bar = best.log_likelihood + SAME_ROUGH_FIT
    if better := [p.expanded(fit).point for p, fit in related.items() if fit.log_likelihood > bar]:
        points = restriction.project(np.array(better))
        inside = (restriction.expand(points) == better).all(axis=1)
        best = corrected(best, model, data, points[inside]) if inside.any() else best
    return best


def _penalised(part: _Part, fit: Fit | None, bic_m: float | None) -> dict[str, Estimate]:
    entry, model, data = part.entry, part.model, part.data
    normalizer = entry.log_nml_normalizer
    height = Estimate.missing("a discrete parameter has no best fit")
    if fit is not None:
        height = Estimate(fit.log_likelihood, 0.0, "best fit")
    if (
        entry.dimension
        and model.space.populations
        and not (isinstance(model, Model) and subjects_of(model, data))
    ):
        height = _ENTANGLED
    log_nml = replace(normalizer, value=height.value - normalizer.value)
    log_nml = log_nml if height.exists else height
    return {"log_nml": log_nml} | penalised(height, entry.dimension, bic_m)


def _none_fits(fits: dict[_Part, Fit], data: Array, seed: int) -> list[str]:
    """A ranking says nothing of whether even its winner describes the data."""
    if not (fits and len(data)):
        return []
    for part, fit in reversed(fits.items()):
        assert isinstance(part.model, Model)
        if not check_fit(part.model, part.data, fit.point, 0, seed).too_far:
            return []
    least = min(fit.chi_squared for fit in fits.values())
    return [
        f"no candidate fits within the noise (the least χ² is {least:.4g} for {len(data)} data), "
        "so the scores overstate how sure the choice is"
    ]
