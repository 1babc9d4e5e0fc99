from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.atoms.grid import Grid, GridHistory
from priorsmith.priors.optimal import solve_from
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("prior", PriorSettings)
    grid, history = load(snakemake.input.grid, Grid), load(snakemake.input.history, GridHistory)
    prior = solve_from(job.model(), grid, history, settings, job.seed)
    save(snakemake.output.optimal, prior)
    print(prior)
