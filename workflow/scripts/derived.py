from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.report import derived_functions, load_posterior
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    result = load_posterior(snakemake.input.result, snakemake.params.section)
    derived = result.derive(**derived_functions(job, snakemake.params.section))
    write_table(snakemake.output.table, derived.interval_columns())
    write_table(snakemake.output.samples, derived.to_columns())
