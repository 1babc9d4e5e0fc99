from typing import TYPE_CHECKING

from priorsmith.design.ranking import Design
from priorsmith.design.result import OptimalDesign, joint_summary
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load_if_any

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    optimum = load_if_any(snakemake.input.optimum, OptimalDesign)
    ranking = load_if_any(snakemake.input.ranking, Design)
    job.write_summary(snakemake.output.summary, joint_summary(optimum, ranking))
