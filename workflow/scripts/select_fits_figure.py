from typing import TYPE_CHECKING

from priorsmith.figures.fits import fits_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import fits_axis
from priorsmith.selection.table import Selection
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    selection = load(snakemake.input.selection, Selection)
    save_figure(fits_figure(selection, fits_axis(job, job.model())), snakemake.output)
