from typing import TYPE_CHECKING, Any

from priorsmith.pipeline.job import running
from priorsmith.priors.effective import effective_model
from priorsmith.priors.posterior import AtomPosterior
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_points, write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    prior = load(snakemake.input.optimal, OptimalPrior)
    effective = effective_model(prior.atoms, job.space())
    write_points(snakemake.output.atoms, prior.atoms)
    write_table(snakemake.output.faces, effective.face_table())
    write_table(snakemake.output.parameters, effective.parameter_table())
    summary: dict[str, Any] = prior.summary() | {
        "mean_free_parameters": effective.mean_free,
        "unresolved_parameters": effective.unresolved,
    }
    if snakemake.input.posterior:
        posterior = load(snakemake.input.posterior, AtomPosterior)
        summary["posterior"] = posterior.summary()
        summary["warnings"] += posterior.warnings
    if snakemake.input.rivals:
        summary["warnings"] += load(snakemake.input.rivals, RivalScores).warnings
    job.write_summary(snakemake.output.summary, summary)
