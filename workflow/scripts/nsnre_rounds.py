from typing import TYPE_CHECKING

from priorsmith.figures.nsnre_rounds import rounds_figure
from priorsmith.figures.style import save_figure
from priorsmith.nsnre.contours import RoundContours
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(rounds_figure(load(snakemake.input.contours, RoundContours)), snakemake.output)
