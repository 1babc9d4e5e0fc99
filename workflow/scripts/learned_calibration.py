from typing import TYPE_CHECKING

from priorsmith.figures.learned import calibration_figure
from priorsmith.figures.style import save_figure
from priorsmith.learned.calibration import Calibration
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    save_figure(
        calibration_figure(load(snakemake.input.calibration, Calibration)), snakemake.output
    )
