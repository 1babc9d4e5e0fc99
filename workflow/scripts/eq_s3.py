from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.selection.table import Selection
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    selection = load(snakemake.input.selection, Selection)
    published = snakemake.params.published
    table = {
        "candidate": list(published),
        "published": list(published.values()),
        "computed": [selection[name].scores["mutual_information"].value for name in published],
    }
    write_table(snakemake.output.table, table)
