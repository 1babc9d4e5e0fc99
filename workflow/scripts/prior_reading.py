from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.reading.resolution import resolve
from priorsmith.priors.reading.simplify import simplify
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.atomic import atomic_write
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model, prior, files = job.model(), load(snakemake.input.optimal, OptimalPrior), snakemake.output
    save(files.resolution, resolve(model, prior.atoms))
    ladder = simplify(model, prior, job.section("prior", PriorSettings).acceptable_loss)
    save(files.ladder, ladder)
    write_table(files.table, ladder.to_columns())
    with atomic_write(files.candidates) as file:
        file.write(ladder.candidates().encode())
