"""A job's view of its study's candidates."""

from priorsmith.models.likelihood import Fittable
from priorsmith.pipeline.job import Job
from priorsmith.selection.assess import Assessment, Candidates, assess, has_gaps, without_gaps
from priorsmith.selection.search.stages import Simplification
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load


def assessment_of(job: Job, path: str, model: Fittable, candidates: Candidates) -> Assessment:
    """The stored one is of all the outputs, so it serves unless some data are missing."""
    if not has_gaps(observation := job.observation()):
        return load(path, Assessment)
    automatic = job.section("select", SelectSettings).automatic
    return assess(*without_gaps(model, candidates, observation), automatic=automatic, seed=job.seed)


def simplification(job: Job, model: Fittable) -> Simplification:
    return Simplification(model, job.observation(), job.section("select", SelectSettings), job.seed)
