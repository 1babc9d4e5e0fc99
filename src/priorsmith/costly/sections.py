"""The Python calls on a model with `calls`. Each spends what it needs of those that are left."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.costly import needs
from priorsmith.costly.emulated import Whole, standing_for
from priorsmith.costly.errors import (
    stated_assessment,
    stated_fit,
    stated_information,
    stated_selection,
)
from priorsmith.models.likelihood import Fittable, has_budget, refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.posterior.fit import FitResult, check_request, fit_model
from priorsmith.priors.optimal import solve_prior
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import assess, without_gaps
from priorsmith.selection.candidate import Candidate, naming
from priorsmith.selection.compare import select_model
from priorsmith.selection.table import Selection
from priorsmith.settings.fit import FitSettings
from priorsmith.settings.prior import PriorSettings
from priorsmith.settings.select import SelectSettings

Candidates = Mapping[str, Candidate[Any]]


def emulate(model: Model, *, seed: int = 0) -> Model:
    """A cheap stand-in for a model that has `calls`, good all over its bounds.

    `fit`, `select`, `optimal_prior` and the designs make their own. Pass this one to any other
    function, such as `score_rivals` or `simpler_models`, whose errors then leave out the
    emulator's. That is in its `emulation.error`, in noise widths.
    """
    refuse_likelihood(model, "an emulator of the predictions")
    if not has_budget(model):
        raise InputError("give the model `calls`, the most that the emulator may make")
    return emulated_within(model, seed)


def emulated_within(
    model: Whole, seed: int, share: float = 1, within: Array | str = "bounds"
) -> Whole:
    """`model`, or if it has `calls`, an emulator: see `needs.for_region`."""
    if not (has_budget(model) and isinstance(model, Model)):
        return model
    return standing_for(model, needs.for_region(model, seed, share, within))


def fit_emulated(
    model: Fittable, observation: ArrayLike | None, settings: FitSettings, seed: int
) -> FitResult:
    check_request(model, observation, settings)
    found = needs.for_candidates(
        model, needs.WHOLE, observation, seed, 0.8 if settings.predict else 1
    )

    def vary(changes: dict[str, Any]) -> Model:
        assert isinstance(model, Model)
        other = model.with_args(**changes)
        return standing_for(other, needs.for_predictions(other, found, seed))

    cheap = standing_for(model, found, vary)
    result = stated_fit(fit_model(cheap, observation, settings, seed), cheap)
    return result.of(cheap, observation, settings, seed)


def prior_emulated(model: Model, settings: PriorSettings, seed: int) -> OptimalPrior:
    refuse_likelihood(model, "the optimal prior")
    model.space.require_box("the optimal prior")
    cheap = emulated_within(model, seed)
    return stated_information(solve_prior(cheap, settings, seed), cheap)


def select_emulated(
    model: Fittable, listed: Candidates, observation: ArrayLike | None, seed: int, **settings: Any
) -> Selection:
    """Where the model, or any candidate's own, has `calls`."""
    optimal, _ = settings.pop("optimal", None), settings.pop("fit", None)
    chosen, bare = SelectSettings.read(settings), not isinstance(model, Model)
    informed = bool(listed or chosen.automatic or not chosen.search)
    everywhere = not bare and (observation is None or needs.selects_within_bounds(listed, chosen))
    parts = needs.parts_of(model.space, listed, chosen)

    def near_data(own: Fittable, name: str | None) -> Fittable:
        wanted = parts if name is None else {name: listed[name]}
        if not wanted or (observation is None and not bare):
            return emulated_within(own, seed)
        share = 0.6 if everywhere else 1
        return standing_for(own, needs.for_candidates(own, wanted, observation, seed, share))

    near = _each(model, listed, near_data)
    wide = _each(model, listed, lambda own, _: emulated_within(own, seed)) if everywhere else near
    assessment = None
    if informed:
        present = without_gaps(*wide, observation)
        optimal = optimal if present[0] is wide[0] else None
        assessment = assess(*present, optimal=optimal, seed=seed, **chosen.assessing)
        assessment = stated_assessment(assessment, *wide)
    table = select_model(*near, observation, assessment=assessment, seed=seed, **settings)
    return stated_selection(table, *near)


def _each(
    model: Fittable, listed: Candidates, emulate: Callable[[Fittable, str | None], Fittable]
) -> tuple[Fittable, Candidates]:
    """With `emulate(model, its candidate's name)` for every model that has `calls`."""
    shared, changed = emulate(model, None) if has_budget(model) else model, dict(listed)
    for name, candidate in listed.items():
        if has_budget(candidate.model):
            with naming(name):
                changed[name] = replace(candidate, model=emulate(candidate.model, name))  # type: ignore[arg-type]
    return shared, changed
