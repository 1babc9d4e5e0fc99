from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_fit
from priorsmith.pipeline.job import running
from priorsmith.posterior.fit import fit_model
from priorsmith.posterior.restarts import Restart
from priorsmith.settings.fit import FitSettings
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, model = job.section("fit", FitSettings), job.fittable("fit")
    restarts = [load(path, Restart) for path in snakemake.input.restarts]
    result = stated_fit(fit_model(model, job.observation(), settings, job.seed, restarts), model)
    print(result)
    save(snakemake.output.result, result)
    write_table(snakemake.output.posterior, result.to_columns())
    job.write_summary(snakemake.output.summary, result.summary())
