from typing import TYPE_CHECKING

from priorsmith.nsnre.contours import round_contours
from priorsmith.nsnre.result import Inference
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    result = load(snakemake.input.result, Inference)
    save(snakemake.output.contours, round_contours(inference_problem(job), result, job.model()))
