from typing import TYPE_CHECKING

from priorsmith.pipeline.design import brief_of, question_of
from priorsmith.pipeline.job import running
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    question, _ = question_of(job, brief_of(job, snakemake.input.posterior))
    save(snakemake.output.score, question.stated(question.goal().score({}, "report")))
