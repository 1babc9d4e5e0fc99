from typing import TYPE_CHECKING

from priorsmith.design.optimize import optimize
from priorsmith.pipeline.design import brief_of, question_of
from priorsmith.pipeline.job import running
from priorsmith.storage.records import save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    design = optimize(*question_of(job, brief_of(job, snakemake.input.posterior)))
    print(design)
    save(snakemake.output.optimum, design)
    write_table(snakemake.output.chosen, design.to_columns())
    write_table(snakemake.output.widths, design.width_columns())
    write_table(snakemake.output.curve, design.curve_columns())
