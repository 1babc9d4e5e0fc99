from typing import TYPE_CHECKING

from priorsmith.pipeline.job import running
from priorsmith.selection.table import Selection
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

# Eq. S3 of Mattingly et al., as printed. Nothing is computed from these.
PUBLISHED = {
    "full": 1.296,
    "optimal": 1.630,
    "corners": 1.098,
    "upper": 0.852,
    "lower_left": 0.845,
    "lower_right": 1.418,
    "one_point": 0.0,
}

with running(snakemake):
    selection = load(snakemake.input.selection, Selection)
    table = {
        "candidate": list(PUBLISHED),
        "published": list(PUBLISHED.values()),
        "computed": [selection[name].scores["mutual_information"].value for name in PUBLISHED],
    }
    write_table(snakemake.output.table, table)
