"""Loads a study's data and tries its functions on a few points, before any long job."""

import importlib
import json
import sys
from collections.abc import Iterable, Sequence
from io import StringIO

from priorsmith.core.errors import InputError, under
from priorsmith.core.seeds import generator
from priorsmith.learned.groups import grouped
from priorsmith.models.workers import Work, Workers
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.left_behind import notes
from priorsmith.pipeline.plan import Plan
from priorsmith.pipeline.process import exit_quickly, use_one_thread
from priorsmith.settings.study import StudyFile
from priorsmith.study.tables import read_matrix, read_samples

TRIAL_POINTS = 7


def check_studies(plan: Plan, names: Iterable[str], files: Sequence[str] = ()) -> dict[str, str]:
    """A line on each study's model. Raises InputError at the first fault.

    `files` are the study files, for the notes on simulations that are left behind.
    """

    def prepare() -> Work:
        use_one_thread()
        sys.stdout = StringIO()
        return lambda name: iter([_check_study(plan, name, files)])

    descriptions = {}
    with Workers(prepare) as worker:  # so that a crash can be reported
        for name in names:
            worker.submit(name)
            if (checked := worker.next()).death:
                raise InputError(f"study '{name}': {checked.death}")
            descriptions[name] = checked.results[0]
    return descriptions


def _check_study(plan: Plan, name: str, files: Sequence[str]) -> str:
    job = Job(plan.describe_all(name))
    with under(f"study '{name}'"), job.watch:
        if plan.studies[name].has_budget and name in plan.settings.studies:
            importlib.import_module("priorsmith.pipeline.emulation").require_enough(job)
        description = _check_model(job)
        for section in ("fit", "infer", "prior", "select", "design"):
            if section in plan.studies[name].sections:
                with under(section):
                    importlib.import_module(f"priorsmith.pipeline.checks.{section}").check(job)
    for note in notes(job, files):
        print(f"Note: {note}", file=sys.stderr)
    for warning in job.trace().warnings:
        print(f"Warning: study '{name}': {warning}", file=sys.stderr)
    return description


def _check_model(job: Job) -> str:
    settings, observation = job.model_settings, job.observation()
    if settings.channel:
        from priorsmith.priors.channel import checked_channel

        with under("model.channel"):
            shape = checked_channel(read_matrix(settings.channel)).matrix.shape
        return "a channel of {} inputs and {} outputs".format(*shape)
    if settings.samples:
        with under("model.samples"):
            groups = grouped(*read_samples(settings.samples))
        return f"{len(groups.labels)} measured responses to {len(groups.inputs)} inputs"
    if settings.simulate:  # its sections try it, on points that they will use
        return f"a simulator of {', '.join(job.simulator().space.names)}"
    if settings.log_likelihood:
        bare = job.fittable()
        with under("model"):
            for count in (TRIAL_POINTS, 1):
                bare.log_likelihood((), bare.space.sample(count, generator(0, "check")))
        return f"a log-likelihood of {', '.join(bare.space.names)}"
    model = job.model()
    chosen = (job.settings["design"] or {}).get("optimize", [])
    if any(entry["arg"] not in settings.args for entry in chosen):  # `design` supplies it
        return f"a model of {', '.join(model.space.names)}"
    with under("model"):
        # With two sizes of batch, a transposed result cannot slip through.
        for count in (TRIAL_POINTS, 1):
            model.predict(model.space.sample(count, generator(0, "check")))
    if observation is not None:
        model.observed(observation)
    return f"{model.outputs} outputs from {', '.join(model.space.names)}"


def main() -> None:
    exit_quickly()
    request = json.loads(sys.argv[1])
    try:
        check_studies(Plan(StudyFile.read(request["settings"])), request["names"], request["files"])
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
