from typing import TYPE_CHECKING

from priorsmith.learned.select import select_simulator
from priorsmith.pipeline.job import running
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.candidate import candidates_from
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load_if_any, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    selection = select_simulator(
        job.simulator(),
        candidates_from(settings, lambda name, _: job.simulator(name)),
        job.observation(),
        optimal=load_if_any(snakemake.input.optimal, OptimalPrior),
        seed=job.seed,
        automatic=settings.automatic,
        simulations=settings.simulations,
    )
    print(selection)
    save(snakemake.output.selection, selection.without_details())
    save(snakemake.output.calibration, selection.calibration)
    write_table(snakemake.output.scores, selection.to_columns())
    job.write_summary(snakemake.output.summary, selection.summary())
