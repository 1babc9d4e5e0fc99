from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_information
from priorsmith.pipeline.job import running
from priorsmith.priors.optimal import solve_prior
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, model = job.section("prior", PriorSettings), job.model()
    prior = stated_information(solve_prior(model, settings, job.seed), model)
    save(snakemake.output.optimal, prior)
    print(prior)
