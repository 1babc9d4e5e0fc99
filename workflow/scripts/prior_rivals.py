from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_rivals
from priorsmith.pipeline.job import running
from priorsmith.priors.rivals import score_rivals
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, model = job.section("prior", PriorSettings), job.model()
    rivals = stated_rivals(score_rivals(model, seed=job.seed, **settings.model_dump()), model)
    save(snakemake.output.rivals, rivals)
    print(rivals)
