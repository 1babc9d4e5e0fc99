from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.selection.assess import Assessment
from priorsmith.selection.compare import compare
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table
from priorsmith.study.candidates import build_candidates

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    selection = compare(
        load(snakemake.input.assessment, Assessment),
        job.model(),
        build_candidates(settings),
        job.observation(),
        settings=settings,
        seed=job.seed,
    )
    print(selection)
    save(snakemake.output.selection, selection)
    write_table(snakemake.output.scores, selection.to_columns())
    write_table(snakemake.output.fits, selection.fit_columns())
    job.write_summary(snakemake.output.summary, selection.summary())
