from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.design import rank_priors
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.variants import DesignSettings
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    names = job.section("design", DesignSettings).alternatives
    priors = [load(path, OptimalPrior) for path in snakemake.input.priors]
    design = rank_priors(dict(zip(names, priors, strict=True)))
    print(design)
    save(snakemake.output.design, design)
    write_table(snakemake.output.table, design.to_columns())
    job.write_summary(snakemake.output.summary, design.summary())
