from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.posterior.atoms import atom_posterior
from priorsmith.priors.result import OptimalPrior
from priorsmith.storage.records import load, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model, files, observation = job.model(), snakemake.output, job.observation()
    assert observation is not None
    atoms = load(snakemake.input.optimal, OptimalPrior).atoms
    posterior = atom_posterior(model, atoms, observation, seed=job.seed)
    save(files.posterior, posterior)
    write_table(files.table, posterior.points.to_columns())
