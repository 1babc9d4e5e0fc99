from typing import TYPE_CHECKING

from priorsmith.costly.errors import stated_selection
from priorsmith.pipeline.job import running
from priorsmith.pipeline.selecting import assessment_of, candidates_of, simplification
from priorsmith.posterior.best_fit import Fit
from priorsmith.posterior.fit import FitResult
from priorsmith.selection.assess import Assessment
from priorsmith.selection.compare import Confronted, compare
from priorsmith.selection.search.trials import Walked
from priorsmith.settings.select import SelectSettings
from priorsmith.storage.records import load, load_if_any, save
from priorsmith.storage.reports import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.section("select", SelectSettings)
    model, candidates = job.fittable("select"), candidates_of(job, "select")
    assessment = Assessment(())
    if settings.has_candidates:
        assessment = assessment_of(job, snakemake.input.assessment[0])
    shares = [load(path, dict[str, Confronted]) for path in snakemake.input.shares]
    selection = compare(
        assessment,
        model,
        candidates,
        job.observation(),
        settings=settings,
        fit=load_if_any(snakemake.input.fit, FitResult),
        apart={name: found for share in shares for name, found in share.items()},
        seed=job.seed,
    )
    if settings.search:
        whole = load(snakemake.input.whole[0], Fit)
        restarts = [load(path, Walked) for path in snakemake.input.restarts]
        selection = selection.with_search(*simplification(job, model).conclude(whole, restarts))
    print(selection := stated_selection(selection, model, candidates))
    save(snakemake.output.selection, selection)
    write_table(snakemake.output.scores, selection.to_columns())
    write_table(snakemake.output.fits, selection.fit_columns())
    job.write_summary(snakemake.output.summary, selection.summary())
