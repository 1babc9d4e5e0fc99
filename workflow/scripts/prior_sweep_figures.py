from typing import TYPE_CHECKING

from priorsmith.figures.style import save_figure
from priorsmith.figures.sweeps import branching_figure, scaling_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.sweep import Sweep
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    sweep, files = load(snakemake.input.sweep, Sweep), snakemake.output
    save_figure(branching_figure(sweep), files.branching)
    save_figure(scaling_figure(sweep), files.scaling)
