from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import assessed
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    share = slice(int(snakemake.wildcards.part), None, int(snakemake.wildcards.parts))
    save(snakemake.output.assessment, assessed(job, snakemake.input.optimal, share))
