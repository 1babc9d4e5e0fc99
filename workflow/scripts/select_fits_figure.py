from typing import TYPE_CHECKING

from priorsmith.figures.fits import fits_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.selection.table import Selection
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load
from priorsmith.study.build import build_observation

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    plot = job.section("select", SelectSettings).plot
    x = build_observation(plot.x) if plot.x else None
    figure = fits_figure(load(snakemake.input.selection, Selection), x, plot.x_label, plot.y_label)
    save_figure(figure, snakemake.output)
