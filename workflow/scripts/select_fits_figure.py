from typing import TYPE_CHECKING

from priorsmith.figures.fits import fits_figure, grouped_fits_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.posterior.bands import axis_of
from priorsmith.selection.table import Selection
from priorsmith.settings.report import BandsSettings
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load
from priorsmith.study.build import build_observation

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    plot = job.section("select", SelectSettings).plot
    x = build_observation(plot.x) if plot.x else None
    selection, settings = load(snakemake.input.selection, Selection), job.model_settings
    model = job.model() if settings.petab or settings.sbml or settings.groups else None
    if model and selection.observation is not None and len(selection.observation) == model.outputs:
        placed = BandsSettings(x=x, x_label=plot.x_label, y_label=plot.y_label)
        figure = grouped_fits_figure(selection, axis_of(model.columns(), model.outputs, placed))
    else:
        figure = fits_figure(selection, x, plot.x_label, plot.y_label)
    save_figure(figure, snakemake.output)
