from typing import TYPE_CHECKING

from priorsmith.figures.profiles import profiles_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.posterior.fit import FitResult
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    result = load(snakemake.input.result, FitResult)
    write_table(snakemake.output.table, result.profile_columns())
    save_figure(profiles_figure(result), snakemake.output.figure)
