from typing import TYPE_CHECKING

from priorsmith.figures.corner import corner_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.posterior.fit import FitResult
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(corner_figure(load(snakemake.input.result, FitResult)), snakemake.output)
