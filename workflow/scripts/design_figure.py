from typing import TYPE_CHECKING

from priorsmith.design.ranking import Design
from priorsmith.figures.design import design_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(design_figure(load(snakemake.input.design, Design)), snakemake.output)
