from typing import TYPE_CHECKING

from priorsmith.figures.corner import corner_figure
from priorsmith.figures.inference import (
    coverage_figure,
    predictive_figure,
    regions_figure,
    training_figure,
)
from priorsmith.figures.style import save_figure
from priorsmith.nsnre.result import Inference
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    result = load(snakemake.input.result, Inference)
    for name, draw in {
        "corner": corner_figure,
        "regions": regions_figure,
        "training": training_figure,
        "coverage": coverage_figure,
        "predictive": predictive_figure,
    }.items():
        save_figure(draw(result), snakemake.output[name])
