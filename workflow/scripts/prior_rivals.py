from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.rivals import score_rivals
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("prior", PriorSettings)
    rivals = score_rivals(job.model(), seed=job.seed, **settings.model_dump())
    save(snakemake.output.rivals, rivals)
    print(rivals)
