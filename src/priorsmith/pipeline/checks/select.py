"""Quick trials of a study's candidates."""

from priorsmith.models.likelihood import refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.pipeline.checks.learned import check_select
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.selecting import candidates_of, fits_axis, simplification
from priorsmith.selection.assess import check_candidates, without_gaps
from priorsmith.selection.automatic import with_automatic
from priorsmith.settings.select import SelectSettings


def check(job: Job) -> None:
    if job.model_settings.simulate:
        check_select(job)
        return
    settings, model = job.section("select", SelectSettings), job.fittable()
    candidates = candidates_of(job)
    settings.require_scores(job.observation() is not None or not isinstance(model, Model))
    check_candidates(model, candidates)
    if settings.needs_optimal_prior:
        refuse_likelihood(model, "the optimal prior")
        model.space.require_box("the optimal prior")
    if settings.has_candidates:
        added = with_automatic(model.space, candidates, settings.automatic, model=model)[0]
        check_candidates(model, added)
    if settings.search:
        simplification(job, model)
    without_gaps(model, candidates, job.observation())
    if isinstance(model, Model):
        fits_axis(job, model)
