from typing import TYPE_CHECKING

from priorsmith.nsnre.loop import sample_round
from priorsmith.nsnre.records import Round, RoundTraining
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, load_if_any, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    previous = load_if_any(snakemake.input.previous, Round)
    network = load(snakemake.input.network, RoundTraining)
    save(snakemake.output.samples, sample_round(inference_problem(job), previous, network))
