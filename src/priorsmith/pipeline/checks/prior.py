"""Quick refusals for `prior`: what would otherwise stop a long job."""

from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.information.choice import choose_evaluator
from priorsmith.pipeline.checks.learned import check_prior
from priorsmith.pipeline.job import Job
from priorsmith.priors.atoms.grid import require_solvable
from priorsmith.priors.atoms.regular_grid import require_regular_grid
from priorsmith.priors.box import forecast_box, scattered
from priorsmith.settings.prior import PriorSettings


def check(job: Job) -> None:
    given, settings = job.model_settings, job.section("prior", PriorSettings)
    if given.kind != "likelihood" and settings.rivals:
        raise InputError("`rivals` needs a likelihood: a model with `predict` and `noise`")
    if given.kind == "simulator":
        check_prior(job)
    elif given.kind == "likelihood":
        model = job.model()
        require_solvable(model)
        # Atoms sit on the bounds, which is also where functions most often fail.
        predictions = forecast_box(
            model, scattered(100, model.space.dimension, generator(0, "check"))
        )
        choose_evaluator(model.noise, predictions, settings.evaluator)
        if settings.grid is not None:
            require_regular_grid(model, settings.grid, predictions)
