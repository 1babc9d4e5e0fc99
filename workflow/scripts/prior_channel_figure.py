from typing import TYPE_CHECKING

from priorsmith.figures.priors import channel_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.capacity import ChannelCapacity
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(channel_figure(load(snakemake.input.capacity, ChannelCapacity)), snakemake.output)
