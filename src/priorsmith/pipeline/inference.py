"""A study's `infer` section, as the steps of NSNRE take it."""

from priorsmith.nsnre.problem import Problem
from priorsmith.pipeline.job import Job
from priorsmith.settings.infer import InferSettings
from priorsmith.study.plugins import load_reference


def inference_problem(job: Job) -> Problem:
    settings, observation = job.section("infer", InferSettings), job.observation()
    assert observation is not None
    summary, network = (
        None if reference is None else load_reference(reference)
        for reference in (settings.summary, settings.network)
    )
    return Problem(job.space(), observation, settings, job.seed, summary, network)
