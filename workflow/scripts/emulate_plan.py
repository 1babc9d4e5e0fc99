from pathlib import Path
from typing import TYPE_CHECKING

from priorsmith.pipeline.emulation import Request, next_request
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    last = [Path(path).with_name("request.npz") for path in snakemake.input.calls[:1]]
    ended = any(load(path, Request).label is None for path in last)
    save(snakemake.output.request, Request() if ended else next_request(job))
