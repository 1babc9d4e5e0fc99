from typing import TYPE_CHECKING

from priorsmith.figures.maps import maps_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.selection.preferences import Maps
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(maps_figure(load(snakemake.input.maps, Maps)), snakemake.output)
