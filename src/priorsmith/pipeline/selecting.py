"""A job's view of its study's candidates."""

from collections.abc import Sequence

from priorsmith.core.arrays import Array
from priorsmith.core.errors import under
from priorsmith.costly.errors import stated_assessment
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.pipeline.calls import BOUNDS
from priorsmith.pipeline.job import Job
from priorsmith.posterior.bands import Axis, axis_of
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import Assessment, Candidates, assess, has_gaps, without_gaps
from priorsmith.selection.candidate import candidates_from
from priorsmith.selection.search.stages import Simplification
from priorsmith.settings.report import BandsSettings
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load, load_if_any
from priorsmith.study.build import build_observation, resolve


def candidates_of(job: Job, purpose: str = BOUNDS) -> Candidates:
    settings = job.section("select", SelectSettings)
    return candidates_from(settings, lambda name, model: job.built(model, purpose, name))


def assessed(
    job: Job, optimal: Sequence[str], share: slice = slice(None), observation: Array | None = None
) -> Assessment:
    """Of a `share` of the candidates, on the outputs that `observation` has, or else on all."""
    model, candidates = job.fittable(), candidates_of(job)
    found = assess(
        *without_gaps(model, candidates, observation),
        optimal=load_if_any(optimal, OptimalPrior),
        share=share,
        seed=job.seed,
        **job.section("select", SelectSettings).assessing,
    )
    return stated_assessment(found, model, candidates)


def assessment_of(job: Job, path: str, share: slice = slice(None)) -> Assessment:
    """The stored one is of all the outputs, so it serves unless some data are missing."""
    observation = job.observation()
    return (
        assessed(job, (), share, observation) if has_gaps(observation) else load(path, Assessment)
    )


def fits_axis(job: Job, model: Model) -> Axis:
    plot = job.section("select", SelectSettings).plot
    with under("plot"):
        given = {"x": plot.x and build_observation(plot.x), "by": resolve(plot.by)}
    settings = BandsSettings(x_label=plot.x_label, y_label=plot.y_label).model_copy(update=given)
    return axis_of(model.columns(), model.outputs, settings)


def simplification(job: Job, model: Fittable | None = None) -> Simplification:
    settings = job.section("select", SelectSettings)
    return Simplification(model or job.fittable("select"), job.observation(), settings, job.seed)
