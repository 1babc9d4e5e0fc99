from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import simplification
from priorsmith.posterior.best_fit import Fit
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    search, whole = simplification(job), load(snakemake.input.whole, Fit)
    save(snakemake.output.walked, search.restart(whole, int(snakemake.wildcards.restart)))
