from typing import TYPE_CHECKING

import numpy as np

from priorsmith.pipeline.emulation import Request, serve
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    request = load(snakemake.input.request, Request)
    np.save(snakemake.output.points, serve(job, request, int(snakemake.wildcards.part)))
