from typing import TYPE_CHECKING

from priorsmith.figures.blahut_arimoto import blahut_arimoto_figure
from priorsmith.figures.style import save_figure
from priorsmith.figures.sweeps import builtin_atoms_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.atoms.grid import Grid, GridHistory
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.sweep import Sweep
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    given, files = snakemake.input, snakemake.output
    grid, history = load(given.grid, Grid), load(given.history, GridHistory)
    figure = blahut_arimoto_figure(grid, history, load(given.optimal, OptimalPrior))
    save_figure(figure, files.s3)
    coin, gaussian, decays = (load(path, Sweep) for path in given.sweeps)
    figure = builtin_atoms_figure(coin, gaussian, decays, grid.predictions)
    save_figure(figure, files.atoms)
