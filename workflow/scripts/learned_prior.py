from typing import TYPE_CHECKING

from priorsmith.learned.prior import learn_prior
from priorsmith.pipeline.job import running
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    prior = learn_prior(job.simulator(), job.section("prior", PriorSettings), job.seed)
    save(snakemake.output.optimal, prior)
    print(prior)
