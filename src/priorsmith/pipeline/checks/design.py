"""Quick refusals for `design`. A simulator is tried on the first points of the run itself."""

from priorsmith.pipeline.design import brief_of, question_of
from priorsmith.pipeline.job import Job


def check(job: Job) -> None:
    brief = brief_of(job)
    if brief.settings.alternatives and not brief.settings.optimize:
        return  # each alternative is checked as a study of its own
    question, choices = question_of(job, brief)
    choices.cost(choices.even())
    question.try_out(choices)
