from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_information
from priorsmith.pipeline.job import running
from priorsmith.priors.atoms.grid import Grid, GridHistory
from priorsmith.priors.optimal import solve_from
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, model = job.section("prior", PriorSettings), job.model()
    grid, history = load(snakemake.input.grid, Grid), load(snakemake.input.history, GridHistory)
    prior = stated_information(solve_from(model, grid, history, settings, job.seed), model)
    save(snakemake.output.optimal, prior)
    print(prior)
