"""Quick trials of `prior` and `select` for simulators and measured samples."""

from priorsmith.pipeline.job import Job


def check_prior(job: Job) -> None:
    job.model_settings  # noqa: B018


def check_select(job: Job) -> None:
    job.model_settings  # noqa: B018
