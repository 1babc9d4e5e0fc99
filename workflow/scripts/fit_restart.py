from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.posterior.restarts import restart
from priorsmith.settings.fit import FitSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, number = job.section("fit", FitSettings), int(snakemake.wildcards.restart)
    found = restart(job.fittable("fit"), job.observation(), settings, job.seed, number)
    print(found.fit)
    save(snakemake.output.restart, found)
