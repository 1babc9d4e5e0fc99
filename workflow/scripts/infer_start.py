from typing import TYPE_CHECKING

from priorsmith.nsnre.problem import first_request
from priorsmith.pipeline.extra import extra_simulations
from priorsmith.pipeline.job import running
from priorsmith.settings.infer import InferSettings
from priorsmith.storage.records import save
from priorsmith.storage.simulations import write_simulations

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    request = first_request(job.space(), job.section("infer", InferSettings), job.seed)
    save(snakemake.output.request, request)
    write_simulations(snakemake.output.extra, *extra_simulations(job, request))
