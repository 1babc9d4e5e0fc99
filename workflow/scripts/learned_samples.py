from typing import TYPE_CHECKING

from priorsmith.learned.samples import measured_prior
from priorsmith.pipeline.job import running
from priorsmith.settings.prior import PriorSettings
from priorsmith.storage.records import save
from priorsmith.storage.reports import write_table
from priorsmith.study.tables import read_samples

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    source, tolerance = job.model_settings.samples, job.section("prior", PriorSettings).tolerance
    assert source is not None
    prior = measured_prior(*read_samples(source), seed=job.seed, tolerance=tolerance)
    save(snakemake.output.measured, prior)
    write_table(snakemake.output.atoms, prior.atoms.to_columns())
    job.write_summary(snakemake.output.summary, prior.summary())
    print(prior)
