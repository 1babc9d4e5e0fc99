from typing import TYPE_CHECKING

from priorsmith.nsnre.records import Round
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save(snakemake.output.request, load(snakemake.input.previous[0], Round).request)
