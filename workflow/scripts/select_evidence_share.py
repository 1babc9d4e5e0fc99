from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import assessment_of, candidates_of
from priorsmith.posterior.fit import FitResult
from priorsmith.selection.compare import confront_apart
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load_if_any, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    share = slice(int(snakemake.wildcards.part), None, int(snakemake.wildcards.parts))
    confronted = confront_apart(
        assessment_of(job, snakemake.input.assessment, share),
        job.fittable("select"),
        candidates_of(job, "select"),
        job.observation(),
        settings=job.section("select", SelectSettings),
        fit=load_if_any(snakemake.input.fit, FitResult),
        seed=job.seed,
    )
    save(snakemake.output.confronted, confronted)
