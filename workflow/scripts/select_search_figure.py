from typing import TYPE_CHECKING

from priorsmith.figures.search import search_figure
from priorsmith.figures.style import save_figure
from priorsmith.pipeline.job import running
from priorsmith.selection.table import Selection
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake):
    selection = load(snakemake.input.selection, Selection)
    assert selection.search is not None
    write_table(snakemake.output.table, selection.search.to_columns())
    save_figure(search_figure(selection), snakemake.output.figure)
