from typing import TYPE_CHECKING

from priorsmith.pipeline.design import brief_of
from priorsmith.pipeline.job import running
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model = job.simulator() if job.model_settings.simulate else job.model()
    save(snakemake.output.score, brief_of(job, snakemake.input.posterior).score(model))
