from typing import TYPE_CHECKING

from priorsmith.figures.effective_model import effective_model_figure
from priorsmith.figures.priors import atoms_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.priors.effective import effective_model
from priorsmith.priors.portrait import portrait
from priorsmith.priors.result import OptimalPrior
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    prior, space, files = load(snakemake.input.optimal, OptimalPrior), job.space(), snakemake.output
    view = None
    if job.model_settings.kind == "likelihood":
        view = portrait(job.model(), prior.atoms.points)
    save_figure(atoms_figure(prior, space, view), files.atoms)
    faces = effective_model_figure(effective_model(prior.atoms, space), prior.warnings)
    save_figure(faces, files.faces)
