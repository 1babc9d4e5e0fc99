from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import assess
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load_if_any, save
from priorsmith.study.candidates import build_candidates

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    assessment = assess(
        job.fittable(),
        build_candidates(settings),
        automatic=settings.automatic,
        optimal=load_if_any(snakemake.input.optimal, OptimalPrior),
        seed=job.seed,
    )
    save(snakemake.output.assessment, assessment)
