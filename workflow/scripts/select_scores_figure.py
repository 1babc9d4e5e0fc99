from typing import TYPE_CHECKING

from priorsmith.figures.scores import scores_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.selection.table import Selection
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(scores_figure(load(snakemake.input.selection, Selection)), snakemake.output)
