from typing import TYPE_CHECKING

from priorsmith.pipeline.emulation import emulate
from priorsmith.pipeline.job import running
from priorsmith.storage.records import save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    emulations = emulate(job)
    save(snakemake.output.emulators, emulations)
    job.write_summary(snakemake.output.summary, emulations.summary())
