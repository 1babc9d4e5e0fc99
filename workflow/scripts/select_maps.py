from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.selection.assess import Assessment
from priorsmith.selection.maps import preference_maps
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load, save
from priorsmith.study.candidates import build_candidates

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    maps = preference_maps(
        load(snakemake.input.assessment, Assessment),
        job.model(),
        build_candidates(settings),
        job.observation(),
        bic_m=settings.bic_m,
        seed=job.seed,
    )
    save(snakemake.output.maps, maps)
