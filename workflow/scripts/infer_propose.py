from typing import TYPE_CHECKING

from priorsmith.models.simulator import Chunk
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load_fields, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save(snakemake.output.request, Chunk(**load_fields(snakemake.input.previous[0])["request"]))
