from typing import TYPE_CHECKING

from priorsmith.figures.rivals import rivals_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    rivals = load(snakemake.input.rivals, RivalScores).beside(
        load(snakemake.input.optimal, OptimalPrior)
    )
    write_table(snakemake.output.table, rivals.to_columns())
    save_figure(rivals_figure(rivals), snakemake.output.figure)
