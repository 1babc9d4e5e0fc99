from typing import TYPE_CHECKING

from priorsmith.figures.ladder import ladder_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.reading.ladder import Ladder
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(ladder_figure(load(snakemake.input.ladder, Ladder)), snakemake.output)
