"""A study's `infer` section, as the steps of NSNRE take it."""

from priorsmith.nsnre.observed import as_recorded, checked_observation
from priorsmith.nsnre.problem import Problem, first_request
from priorsmith.pipeline.job import Job
from priorsmith.settings.infer import InferSettings
from priorsmith.study.plugins import load_reference


def inference_problem(job: Job) -> Problem:
    settings, observation = job.section("infer", InferSettings), job.observation()
    assert observation is not None
    data = checked_observation(observation)
    if not job.model_settings.simulate:
        data = as_recorded(job.model(), data)
    summary, network = (
        None if reference is None else load_reference(reference)
        for reference in (settings.summary, settings.network)
    )
    shape = None
    if (summary or network) and data.ndim > 1:  # they see the data as the simulator shapes them
        request = first_request(job.space(), settings, job.seed)
        job.simulator().try_first_chunk(request.theta, request.seed)
        shape = job.simulator().shape
    return Problem(job.space(), data, settings, job.seed, summary, network, shape or ())
