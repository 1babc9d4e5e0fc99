"""Quick refusals for `infer`. The simulations that it tries are the run's own first few."""

from priorsmith.core.errors import under
from priorsmith.nsnre.loop import try_torch_settings
from priorsmith.nsnre.problem import first_request
from priorsmith.pipeline.extra import read_existing
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import Job


def check(job: Job) -> None:
    problem = inference_problem(job)
    settings = problem.settings
    if settings.existing:
        with under("existing"):
            read_existing(settings.existing, problem.space, len(problem.observation))
    request = first_request(problem.space, settings, job.seed)
    problem.summarise(job.simulator().try_first_chunk(request.theta, request.seed))
    try_torch_settings(problem)
