from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from priorsmith.nsnre.loop import train_round
from priorsmith.nsnre.records import Round
from priorsmith.pipeline.inference import inference_problem
from priorsmith.pipeline.job import running
from priorsmith.storage.records import load_if_any, save
from priorsmith.storage.simulations import read_simulations

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    rounds = groupby(snakemake.input.simulations, key=lambda path: Path(path).parent)
    batches = [read_simulations(paths) for _, paths in rounds]
    extra = read_simulations([snakemake.input.extra])
    previous = load_if_any(snakemake.input.previous, Round)
    network = train_round(
        inference_problem(job), previous, batches, extra if len(extra[0]) else None
    )
    save(snakemake.output.network, network)
