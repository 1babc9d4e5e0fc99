"""A job's view of its study's candidates."""

from priorsmith.core.errors import under
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.pipeline.job import Job
from priorsmith.posterior.bands import Axis, axis_of
from priorsmith.selection.assess import Assessment, Candidates, assess, has_gaps, without_gaps
from priorsmith.selection.search.stages import Simplification
from priorsmith.settings.report import BandsSettings
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load
from priorsmith.study.build import build_observation, resolve


def assessment_of(job: Job, path: str, model: Fittable, candidates: Candidates) -> Assessment:
    """The stored one is of all the outputs, so it serves unless some data are missing."""
    if not has_gaps(observation := job.observation()):
        return load(path, Assessment)
    automatic = job.section("select", SelectSettings).automatic
    return assess(*without_gaps(model, candidates, observation), automatic=automatic, seed=job.seed)


def fits_axis(job: Job, model: Model) -> Axis:
    plot = job.section("select", SelectSettings).plot
    with under("plot"):
        given = {"x": plot.x and build_observation(plot.x), "by": resolve(plot.by)}
    settings = BandsSettings(x_label=plot.x_label, y_label=plot.y_label).model_copy(update=given)
    return axis_of(model.columns(), model.outputs, settings)


def simplification(job: Job, model: Fittable) -> Simplification:
    return Simplification(model, job.observation(), job.section("select", SelectSettings), job.seed)
