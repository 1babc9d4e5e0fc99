"""A job's view of what `fit` or `infer` is to make of its posterior."""

from typing import Any

from priorsmith.core.errors import InputError, under
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.models.likelihood import Likelihood
from priorsmith.models.model import Model
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.simulators import open_simulator
from priorsmith.posterior.predictions import Predictions, derived_quantities, predictions
from priorsmith.posterior.result import Posterior
from priorsmith.posterior.source import Source
from priorsmith.settings.report import REPORT_KEYS, PredictSettings, ReportSettings
from priorsmith.storage.records import load
from priorsmith.study.build import resolve
from priorsmith.study.plugins import load_reference


def load_posterior(path: str, section: str) -> Posterior:
    if section == "fit":
        from priorsmith.posterior.fit import FitResult

        return load(path, FitResult)
    from priorsmith.nsnre.result import Inference

    return load(path, Inference)


def derived_functions(job: Job, section: str) -> dict[str, Any]:
    with under("derived"):
        given = job.settings[section].get("derived", {})
        return {name: load_reference(reference) for name, reference in given.items()}


def report_source(job: Job, section: str) -> Source:
    """With files read and functions loaded."""
    given = {key: job.settings[section].get(key) for key in REPORT_KEYS}
    settings = ReportSettings.model_validate({key: v for key, v in given.items() if v})
    loaded: dict[str, Any] = {"derived": derived_functions(job, section)}
    with under("plot"):
        columns = resolve({"x": settings.plot.x, "by": settings.plot.by})
        table = job.settings["observation"]
        title = table.get("column") if isinstance(table, dict) else None
        if isinstance(title, str) and settings.plot.y_label is None:
            columns["y_label"] = title
        loaded["plot"] = settings.plot.model_copy(update=columns)
    if settings.predict:
        with under("predict.args"):
            args = resolve(settings.predict.args)
        loaded["predict"] = settings.predict.model_copy(update={"args": args})
    model = job.simulator() if job.model_settings.simulate else job.fittable(section)
    repeats = job.settings[section].get("rows") == "repeats"
    return Source(model, job.observation(), settings.model_copy(update=loaded), job.seed, repeats)


def stored_predictions(job: Job, section: str, posterior: WeightedPoints) -> Predictions:
    """A simulator with other arguments has a folder of its own in the store."""
    if not job.model_settings.simulate:
        return report_source(job, section).predictions(posterior)
    wanted, model = (
        PredictSettings.model_validate(job.settings[section]["predict"]),
        job.model_settings,
    )
    changed = model.model_copy(update={"args": model.args | wanted.args})
    simulator = open_simulator(changed, job.description["store"], job.threads)
    job.simulators["predict"] = simulator
    with under("predict"):
        return predictions(simulator, posterior, wanted.draws, job.seed)


def check_report(job: Job, section: str) -> None:
    """Try the settings on a few points of the prior. No simulation is spent."""
    source = report_source(job, section)
    space, settings = source.model.space, source.settings
    theta = space.sample(3, generator(0, "check"))
    points = WeightedPoints(space.names, theta, theta[:, 0] * 0)
    if settings.derived:
        derived_quantities(points, settings.derived)
    if isinstance(source.model, Likelihood):
        if settings.predict:
            raise InputError("`predict` needs a model with predictions, not a `log_likelihood`")
        return
    if job.settings[section].get("rows") != "separate":
        source.axis()
    if settings.predict and isinstance(source.model, Model):
        with under("predict"):
            source.model.with_args(**settings.predict.args).predict_any(theta)
