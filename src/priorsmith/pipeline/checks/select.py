"""Quick trials of a study's candidates."""

from priorsmith.core.errors import InputError, under
from priorsmith.pipeline.checks.learned import check_select
from priorsmith.pipeline.job import Job
from priorsmith.selection.assess import check_candidates
from priorsmith.selection.candidate import naming
from priorsmith.settings.select import SelectSettings
from priorsmith.study.build import build_observation
from priorsmith.study.candidates import build_candidates


def check(job: Job) -> None:
    if job.model_settings.kind != "likelihood":
        check_select(job)
        return
    settings, model = job.section("select", SelectSettings), job.model()
    candidates = build_candidates(settings)
    check_candidates(model, candidates)
    if settings.needs_optimal_prior:
        model.space.require_box("the optimal prior")
    if (observation := job.observation()) is not None:
        for name, candidate in candidates.items():
            with naming(name):
                (candidate.model or model).checked_observation(observation)
    with under("plot.x"):
        if settings.plot.x and (count := len(build_observation(settings.plot.x))) != model.outputs:
            raise InputError(f"it has {count} numbers, but the model gives {model.outputs}")
