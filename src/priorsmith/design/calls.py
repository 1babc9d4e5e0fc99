"""The Python calls, which take functions and results where a study file has references."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from priorsmith.core.errors import InputError, under
from priorsmith.design.ask import Brief
from priorsmith.design.experiment import Experiment
from priorsmith.design.optimize import optimize
from priorsmith.design.ranking import Design, rank_scores
from priorsmith.design.result import OptimalDesign
from priorsmith.design.score import Scored
from priorsmith.models.likelihood import has_budget, refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.posterior.result import Posterior
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.design import ChoiceSettings, DesignSettings
from priorsmith.settings.prior import PriorSettings

_STAND_IN = "python:function"


def optimize_design(
    model: Model | Simulator | Callable[..., Model], *, seed: int = 0, **settings: Any
) -> OptimalDesign:
    """Find the values of a model's argument that make the experiment most informative.

    For example, `optimize_design(model, arg="times", count=5, bounds=(0, 24), prior="given")`.
    `settings` are the keys of a study's `design` section, with those of a single `optimize` beside
    them; for several arguments, give `optimize` a list of dictionaries. `prior` may also be the
    result of `fit` or `infer`. `about` may be a function from θ (n, d) to a quantity (n,), or a
    dictionary of `Candidate`s. `cost` is a function of the chosen arguments. `model` may be a
    function that makes a `Model` from them.
    """
    refuse_likelihood(model, "a design")
    if own := {key: settings.pop(key) for key in ChoiceSettings.model_fields if key in settings}:
        settings.setdefault("optimize", own)
    if not settings.get("optimize"):
        raise InputError("say what to choose, as in arg='times', count=5, bounds=(0, 24)")
    brief = _brief(settings, PriorSettings(), seed)
    if not (isinstance(model, Simulator) or has_budget(model)):
        return optimize(*brief.of_model(_experiment(model)))
    assert isinstance(model, Model | Simulator)
    listed = brief.settings.simulated(model.function.args)
    wide = model.with_args(**{name: np.array(values) for name, values in listed.items()})
    if isinstance(wide, Model):
        assert isinstance(model, Model)
        return optimize(*brief.of_emulator(Experiment.of(model), brief.emulated(wide), listed))
    return optimize(*brief.of_simulator(wide, model.function.args, listed))


def rank_designs(
    alternatives: Mapping[str, Model | Simulator | OptimalPrior], *, seed: int = 0, **settings: Any
) -> Design:
    """Rank experiments, given by name, by their information.

    `settings` are `prior` and `about`, as for `optimize_design`, and the keys of a study's `prior`
    section. Each simulator spends the whole of `simulations`.
    """
    asked: dict[str, Any] = {
        key: settings.pop(key) for key in ("prior", "about") if key in settings
    }
    solver = PriorSettings.read(settings)
    brief = _brief(asked, solver, seed)
    if "simulations" in settings:
        budget = {"simulations": solver.simulations}
        brief = replace(brief, settings=brief.settings.model_copy(update=budget))
    scores = {}
    for done, (name, entry) in enumerate(alternatives.items()):
        with under(f"'{name}'"):
            scores[name] = _score(brief, entry, 1 / (len(alternatives) - done))
    return rank_scores(scores, brief.settings.label)


def _score(brief: Brief, entry: Model | Simulator | OptimalPrior, share: float) -> Scored:
    if isinstance(entry, OptimalPrior):
        if not brief.settings.scores_capacity:
            raise InputError("a prior that is already found has no other score: give its model")
        return entry
    refuse_likelihood(entry, "a design")
    return brief.score(entry if isinstance(entry, Simulator) else brief.emulated(entry, share))


def _experiment(model: Model | Callable[..., Model]) -> Experiment:
    return Experiment.of(model) if isinstance(model, Model) else Experiment(model, {})


def _brief(given: dict[str, Any], solver: PriorSettings, seed: int) -> Brief:
    parts: dict[str, Any] = {}
    about, prior = given.get("about"), given.get("prior")
    if callable(about):
        parts["quantity"], given["about"] = about, _STAND_IN
    elif isinstance(about, Mapping):
        given["about"] = "candidates"
        parts["candidates"] = {
            name: replace(entry, model=entry.model and _experiment(entry.model))
            for name, entry in about.items()
        }
    if callable(given.get("cost")):
        parts["cost"], given["cost"] = given["cost"], _STAND_IN
    if isinstance(prior, Posterior):
        parts["posterior"], given["prior"] = prior, "posterior"
    settings = DesignSettings.read(given)
    for key, needed in (("quantity", settings.quantity), ("cost", settings.cost)):
        if needed and key not in parts:
            raise InputError(f"in Python, give the function itself in place of '{needed}'")
    if prior == "posterior":
        raise InputError("in Python, give the result of `fit` or `infer` as the `prior`")
    return Brief(settings, solver, seed, **parts)
