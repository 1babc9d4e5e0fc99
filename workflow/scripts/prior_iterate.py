from typing import TYPE_CHECKING

from priorsmith.emulation.searches import searchable
from priorsmith.pipeline.job import running
from priorsmith.priors.atoms.grid import Grid, iterate_on_grid
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("prior", PriorSettings)
    grid = load(snakemake.input.grid, Grid)
    history = iterate_on_grid(searchable(job.model()), grid, settings, job.seed) if grid else None
    save(snakemake.output.history, history)
