from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import simplification
from priorsmith.posterior.fit import FitResult
from priorsmith.storage.records import load_if_any, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    known = load_if_any(snakemake.input.fit, FitResult)
    whole = known.best if known else simplification(job).whole_fit()
    save(snakemake.output.whole, whole)
