from typing import TYPE_CHECKING

from priorsmith.design.ranking import rank_scores
from priorsmith.design.score import Score
from priorsmith.pipeline.job import running
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.design import DesignSettings
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("design", DesignSettings)
    scores = [
        load(path, OptimalPrior) if settings.scores_capacity else load(path, Score)
        for path in snakemake.input.scores
    ]
    design = rank_scores(dict(zip(settings.alternatives, scores, strict=True)), settings.label)
    print(design)
    save(snakemake.output.design, design)
    write_table(snakemake.output.table, design.to_columns())
