"""The stage that spends a study's `calls`, question by question in a fixed order."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under
from priorsmith.costly import needs
from priorsmith.emulation.result import Emulation
from priorsmith.models.budget import SpentError
from priorsmith.pipeline.calls import BOUNDS, Emulations, question_name
from priorsmith.pipeline.job import Job
from priorsmith.selection.candidate import candidates_from
from priorsmith.settings.model import MIN_CALLS, ModelSettings
from priorsmith.settings.study import Study
from priorsmith.storage.calls import PostponedError, one_by_one

# From the model, the emulations so far, and a share of the calls that are left.
Make = Callable[[Any, dict[str, Emulation], float], Emulation]

_WEIGHT = 4.0  # of a question's claim on the calls


@dataclass(frozen=True, eq=False)
class Request:
    """The next batch: `theta` (n, d) for the function of the question `label`. None is the end."""

    label: str | None = None
    theta: Array = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True, eq=False)
class _Question:
    """One that `joins` an earlier question's claim has none of its own."""

    name: str
    settings: ModelSettings
    make: Make
    weight: float = _WEIGHT
    owner: str = ""
    joins: str | None = None


def emulate(job: Job) -> Emulations:
    """What is left at the end goes to the questions whose emulators are still not good enough."""
    questions, done = list(_questions(job)), dict[str, Emulation]()
    _answer(job, questions, done)
    wanting = {q.joins or q.name for q in questions if done[q.name].warnings}
    with suppress(SpentError):
        _answer(job, [q for q in questions if (q.joins or q.name) in wanting], done)
    return Emulations(done)


def _answer(job: Job, questions: list[_Question], done: dict[str, Emulation]) -> None:
    """Each question may spend its weight's share of what the earlier ones have left."""
    limits = dict[str, float]()
    for number, question in enumerate(questions):
        with under(question.name):
            model = job.costly.real(question.settings, question.name, question.owner)
            budget = model.function.budget
            assert budget is not None
            later = [
                q.weight for q in questions[number:] if q.owner == question.owner and not q.joins
            ]
            left = budget.limit - budget.spent
            if not question.joins:
                limits[question.name] = budget.spent + left * question.weight / sum(later)
            share = (limits[question.joins or question.name] - budget.spent) / max(left, 1)
            done[question.name] = question.make(model, done, max(share, 0))


def next_request(job: Job) -> Request:
    """Goes through the stored calls again, up to the first batch that is missing."""
    job.costly.postpones = True
    try:
        emulate(job)
    except PostponedError as postponed:
        return Request(postponed.label, postponed.theta)
    return Request()


def serve(job: Job, request: Request, part: int) -> Array:
    """Makes and stores share `part` of the calls, counted from 1. Returns their points."""
    theta = request.theta[part - 1 :: job.model_settings.jobs]
    if len(theta):
        question = next(q for q in _questions(job) if q.name == request.label)
        list(job.costly.open(question.settings, question.owner).run_chunks(one_by_one(theta)))
    return theta


def require_enough(job: Job) -> None:
    questions = [question for question in _questions(job) if not question.joins]
    for owner in dict.fromkeys(question.owner for question in questions):
        own = [question for question in questions if question.owner == owner]
        weights, calls = [question.weight for question in own], own[0].settings.calls or 0
        if calls < (least := int(MIN_CALLS * sum(weights) / min(weights))):
            names = ", ".join(question.name for question in own[:5])
            raise InputError(f"{calls} `calls` cannot serve {names}: give at least {least}")


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    """In a study file, a section or a `search` with nothing after it is asked for."""
    return {k: _given(v) if k == "select" else v for k, v in settings.items() if v is not None}


def _questions(job: Job) -> Iterator[_Question]:
    """`fit`, its predictions, `select`, `prior`, `sweep` and `design`."""
    study = Study.model_validate(_given(job.settings))
    seed, data = job.seed, job.observation()
    model, select, design = study.model, study.select, study.design

    def region(within: str) -> Make:
        def make(real: Any, done: dict[str, Emulation], share: float) -> Emulation:
            draws = done["fit"].draws if within == "posterior" else None
            return needs.for_region(real, seed, share, within if draws is None else draws)

        return make

    def near(parts: dict[str, Any]) -> Make:
        return lambda real, _, share: needs.for_candidates(real, parts, data, seed, share)

    def predictions(real: Any, done: dict[str, Emulation], share: float) -> Emulation:
        return needs.for_predictions(real, done["fit"], seed, share)

    if study.fit and model.calls:
        yield _Question("fit", model, near(needs.WHOLE))
        if study.fit.predict and study.fit.predict.args:
            other = model.model_copy(update={"args": model.args | study.fit.predict.args})
            yield _Question("predict", other, predictions, _WEIGHT / 2)
    owners, everywhere = {"": model} if model.calls else {}, False
    if select:
        listed = candidates_from(select, lambda _, own: own)
        everywhere = data is None or needs.selects_within_bounds(listed, select)
        owners |= {name: c.model for name, c in listed.items() if c.model and c.model.calls}
        for name, own in owners.items() if data is not None or model.log_likelihood else ():
            if (
                parts := {name: listed[name]}
                if name
                else needs.parts_of(job.space(), listed, select)
            ):
                weight = _WEIGHT + min(len(parts) - 1, 4) / 2
                yield _Question(question_name("select", name), own, near(parts), weight, name)
    for name, own in owners.items():
        if own.predict and (everywhere or (study.prior and not name)):
            yield _Question(question_name(BOUNDS, name), own, region(BOUNDS), owner=name)
    if not model.calls:
        return
    known = {"optimal": BOUNDS, "given": "prior"}.get(design.prior, "posterior") if design else ""
    for section, within in (("sweep", BOUNDS), ("design", known)):
        variants = {
            f"{section}/{label}": one.model for label, one in study.variants(section).items()
        }
        for name, own in variants.items():
            # Variants that differ only in their noise share their calls.
            first = next(other for other, alike in variants.items() if alike.args == own.args)
            yield _Question(name, own, region(within), joins=None if first == name else first)
    if design and design.optimize:
        wide = model.model_copy(update={"args": model.args | design.simulated(model.args)})
        yield _Question("design", wide, region(known))
