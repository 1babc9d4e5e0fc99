from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.optimal import starting_grid
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("prior", PriorSettings)
    save(snakemake.output.grid, starting_grid(job.model(), settings, job.seed))
