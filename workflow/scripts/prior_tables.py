from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.posterior.atoms import AtomPosterior
from priorsmith.priors.effective import effective_model
from priorsmith.priors.reading.ladder import Ladder
from priorsmith.priors.reading.verdict import Resolution
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores
from priorsmith.priors.summary import full_summary
from priorsmith.storage.records import load, load_if_any
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    prior = load(snakemake.input.optimal, OptimalPrior)
    effective = effective_model(prior.atoms, job.space())
    write_table(snakemake.output.atoms, prior.atoms.to_columns())
    write_table(snakemake.output.faces, effective.to_columns())
    resolution = load_if_any(snakemake.input.resolution, Resolution) or prior.resolution
    assert resolution is not None
    columns = effective.parameter_columns() | resolution.to_columns()
    write_table(snakemake.output.parameters, columns)
    ladder = load_if_any(snakemake.input.ladder, Ladder)
    posterior = load_if_any(snakemake.input.posterior, AtomPosterior)
    rivals = load_if_any(snakemake.input.rivals, RivalScores)
    summary = full_summary(prior, effective, resolution, ladder, posterior, rivals)
    job.write_summary(snakemake.output.summary, summary)
