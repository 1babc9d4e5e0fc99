from typing import TYPE_CHECKING

from priorsmith.figures.priors import posterior_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.posterior.atoms import AtomPosterior
from priorsmith.priors.portrait import portrait
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model = job.model()
    posterior = load(snakemake.input.posterior, AtomPosterior)
    view = portrait(model, posterior.points.points)
    save_figure(posterior_figure(posterior, model.space, view), snakemake.output)
