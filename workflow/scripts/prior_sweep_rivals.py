from typing import TYPE_CHECKING

from priorsmith.figures.rivals import swept_rivals_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.sweep import Sweep
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    sweep = load(snakemake.input.sweep, Sweep)
    write_table(snakemake.output.table, sweep.rival_columns())
    save_figure(swept_rivals_figure(sweep), snakemake.output.figure)
