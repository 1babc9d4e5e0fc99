"""Quick refusals for `infer`. The simulations that it tries are the run's own first few."""

from priorsmith.core.errors import under
from priorsmith.nsnre.loop import try_torch_settings
from priorsmith.nsnre.problem import first_request
from priorsmith.pipeline.extra import read_existing
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.report import check_report


def check(job: Job) -> None:
    problem = inference_problem(job)
    settings = problem.settings
    if settings.existing:
        with under("existing"):
            read_existing(settings.existing, problem.space, problem.observed.outputs)
    check_report(job, "infer")
    request = first_request(problem.space, settings, job.seed)
    first = job.simulator().try_first_chunk(request.theta, request.seed)
    problem.observed.require_shape(job.simulator().shape or ())
    problem.summarise(first)
    try_torch_settings(problem)
