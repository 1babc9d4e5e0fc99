from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.optimal import solve_prior
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("prior", PriorSettings)
    prior = solve_prior(job.model(), settings, job.seed)
    save(snakemake.output.optimal, prior)
    print(prior)
