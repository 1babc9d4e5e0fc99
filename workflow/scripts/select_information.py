from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import assessed
from priorsmith.selection.assess import Assessment
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    shares = [load(path, Assessment) for path in snakemake.input.shares]
    whole = Assessment.of_shares(shares) if shares else assessed(job, snakemake.input.optimal)
    save(snakemake.output.assessment, whole)
