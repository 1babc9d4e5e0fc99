from typing import TYPE_CHECKING

from priorsmith.nsnre.loop import sample_round
from priorsmith.nsnre.records import Network
from priorsmith.pipeline.inference import inference_problem, previous_round
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load, save

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    previous = previous_round(snakemake.input.previous)
    network = load(snakemake.input.network, Network)
    save(snakemake.output.samples, sample_round(inference_problem(job), previous, network))
