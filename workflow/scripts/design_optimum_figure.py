from typing import TYPE_CHECKING

from priorsmith.design.result import OptimalDesign
from priorsmith.figures.optimal_design import optimal_design_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    design = load(snakemake.input.optimum, OptimalDesign)
    save_figure(optimal_design_figure(design), snakemake.output)
