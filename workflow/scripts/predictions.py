from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.report import load_posterior, stored_predictions
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    result = load_posterior(snakemake.input.result, snakemake.params.section)
    predictions = stored_predictions(job, snakemake.params.section, result.posterior)
    write_table(snakemake.output.table, predictions.to_columns())
