from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_assessment
from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import candidates_of
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.assess import assess
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load_if_any, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    model, candidates = job.fittable(), candidates_of(job)
    assessment = assess(
        model,
        candidates,
        optimal=load_if_any(snakemake.input.optimal, OptimalPrior),
        seed=job.seed,
        **settings.assessing,
    )
    save(snakemake.output.assessment, stated_assessment(assessment, model, candidates))
