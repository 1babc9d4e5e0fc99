from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores
from priorsmith.priors.sweep import gather_sweep
from priorsmith.settings.variants import SweepSettings
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("sweep", SweepSettings)
    priors = [load(path, OptimalPrior) for path in snakemake.input.priors]
    rivals = [load(path, RivalScores) for path in snakemake.input.rivals]
    sweep = gather_sweep(settings.over, settings.values, priors, rivals)
    save(snakemake.output.sweep, sweep)
    write_table(snakemake.output.table, sweep.to_columns())
    write_table(snakemake.output.atoms, sweep.atom_columns())
    job.write_summary(snakemake.output.summary, sweep.summary())
