from typing import TYPE_CHECKING

from priorsmith.figures.paper_selection import fig_s1, fig_s2
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.selection.preferences import Maps
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    plane, line = load(snakemake.input.plane, Maps), load(snakemake.input.line, Maps)
    save_figure(fig_s1(plane), snakemake.output.s1)
    save_figure(fig_s2(line, plane), snakemake.output.s2)
