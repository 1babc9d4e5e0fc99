from typing import TYPE_CHECKING

from priorsmith.figures.bands import bands_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.pipeline.report import load_posterior, report_source

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    result = load_posterior(snakemake.input.result, snakemake.params.section)
    source = report_source(job, snakemake.params.section)
    bands = source.bands(result.posterior, simulated=result.simulated_data())
    save_figure(bands_figure(bands, result.warnings), snakemake.output)
