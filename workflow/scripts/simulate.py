from typing import TYPE_CHECKING

from priorsmith.models.simulator import Chunk
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load
from priorsmith.storage.simulations import write_simulations

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    request = load(snakemake.input.request, Chunk)
    part, parts = int(snakemake.wildcards.part), job.settings["infer"]["jobs"]
    theta, data = job.simulator().run_share(request, part, parts)
    write_simulations(snakemake.output.simulations, theta, data)
