from typing import TYPE_CHECKING

from priorsmith.figures.learned import measured_figure
from priorsmith.figures.style import save_figure
from priorsmith.learned.measured import MeasuredPrior
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(measured_figure(load(snakemake.input.measured, MeasuredPrior)), snakemake.output)
