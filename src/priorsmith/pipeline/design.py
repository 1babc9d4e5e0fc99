"""A job's view of its `design` section."""

from collections.abc import Sequence
from typing import Any, cast

from priorsmith.core.errors import under
from priorsmith.design.ask import Brief
from priorsmith.design.choices import Choices
from priorsmith.design.experiment import Experiment
from priorsmith.design.question import Question
from priorsmith.models.model import Model
from priorsmith.pipeline.job import CANDIDATE_VALUES, Job
from priorsmith.pipeline.report import load_posterior
from priorsmith.selection.candidate import candidates_from
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.model import ModelSettings
from priorsmith.settings.prior import PriorSettings
from priorsmith.settings.select import SelectSettings
from priorsmith.study.build import build_model, resolve
from priorsmith.study.plugins import load_reference


def brief_of(job: Job, posteriors: Sequence[str] = ()) -> Brief:
    """`posteriors` has the path of the result of `fit` or `infer`, if the design starts from it."""
    settings = job.section("design", DesignSettings)
    parts: dict[str, Any] = {}
    for key, reference in (("quantity", settings.quantity), ("cost", settings.cost)):
        with under("about" if key == "quantity" else key):
            parts[key] = load_reference(reference) if reference else None
    if settings.about == "candidates":
        listed = job.section("select", SelectSettings)
        parts["candidates"] = candidates_from(listed, lambda _, model: _experiment(model))
    for path in posteriors:
        parts["posterior"] = load_posterior(path, path.split("/")[-2])
    return Brief(settings, job.section("prior", PriorSettings), job.seed, **parts)


def question_of(job: Job, brief: Brief) -> tuple[Question, Choices]:
    """A simulator or a costly model is run on all the candidate values, in its own store."""
    given = job.model_settings
    if not brief.settings.optimize:
        return brief.as_it_stands(job.simulator() if given.simulate else job.model())
    if not (given.simulate or given.calls):
        return brief.of_model(_experiment(given, job.model()))
    listed = brief.settings.simulated(given.args)
    if not given.simulate:
        emulator = cast(Model, job.costly.emulated(job.model_of(CANDIDATE_VALUES), "design"))
        return brief.of_emulator(_experiment(given), emulator, listed)
    named = {key: resolve(value) if key in listed else None for key, value in given.args.items()}
    return brief.of_simulator(job.simulator(CANDIDATE_VALUES), named, listed)


def _experiment(settings: ModelSettings, model: Model | None = None) -> Experiment:
    """A built-in model is made anew, as its noise and its size follow its `args`."""
    if not settings.builtin:
        return Experiment.of(model or build_model(settings))

    def build(**changes: Any) -> Model:
        return build_model(settings.model_copy(update={"args": settings.args | changes}))

    return Experiment(build, resolve(settings.args))
