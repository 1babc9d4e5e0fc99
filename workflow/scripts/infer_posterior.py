from typing import TYPE_CHECKING

from priorsmith.nsnre.records import Round
from priorsmith.nsnre.result import conclude
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    rounds = [load(path, Round) for path in snakemake.input.rounds]
    result = conclude(inference_problem(job), rounds, job.simulator_warnings())
    save(snakemake.output.result, result)
    write_table(snakemake.output.posterior, result.to_columns())
    job.write_summary(snakemake.output.summary, result.summary())
