"""Quick refusals for `fit`."""

from priorsmith.pipeline.job import Job
from priorsmith.pipeline.report import check_report
from priorsmith.posterior.fit import check_request
from priorsmith.settings.fit import FitSettings


def check(job: Job) -> None:
    check_request(job.fittable(), job.observation(), job.section("fit", FitSettings))
    check_report(job, "fit")
