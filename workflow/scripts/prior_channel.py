from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.priors.capacity import channel_capacity
from priorsmith.settings.prior import CHANNEL_TOLERANCE, PriorSettings
from priorsmith.storage.records import save
from priorsmith.storage.reports import write_table
from priorsmith.study.tables import read_matrix

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    source, tolerance = job.model_settings.channel, job.section("prior", PriorSettings).tolerance
    assert source is not None
    capacity = channel_capacity(read_matrix(source), tolerance or CHANNEL_TOLERANCE)
    save(snakemake.output.capacity, capacity)
    write_table(snakemake.output.atoms, capacity.atoms.to_columns())
    job.write_summary(snakemake.output.summary, capacity.summary())
