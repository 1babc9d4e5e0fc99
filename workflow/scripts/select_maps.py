from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import assessment_of, candidates_of
from priorsmith.selection.maps import preference_maps
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    model, candidates = job.model(), candidates_of(job)
    maps = preference_maps(
        assessment_of(job, snakemake.input.assessment),
        model,
        candidates,
        job.observation(),
        bic_m=settings.bic_m,
        seed=job.seed,
    )
    save(snakemake.output.maps, maps)
