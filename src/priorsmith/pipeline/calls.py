"""A job's view of a model that has `calls`: its stored calls, and the emulators made of them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from priorsmith.core.contents import digest
from priorsmith.costly.emulated import rehearsal, standing_for
from priorsmith.emulation.result import Emulation
from priorsmith.emulation.survey import require_emulable
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.pipeline.simulators import open_simulator
from priorsmith.settings.model import ModelSettings
from priorsmith.storage.calls import StoredBudget
from priorsmith.storage.records import load
from priorsmith.storage.store import StoredSimulator
from priorsmith.study.build import build_fittable

if TYPE_CHECKING:
    from priorsmith.pipeline.job import Job

BOUNDS = "bounds"


@dataclass(frozen=True, eq=False)
class Emulations:
    """By the question's name, in the order in which they spent the calls."""

    each: dict[str, Emulation]

    def summary(self) -> dict[str, Any]:
        found = {name: one.summary() for name, one in self.each.items()}
        return {
            "emulators": {
                name: {"calls": s["calls"], **s["emulator"]} for name, s in found.items()
            },
            "warnings": [warning for one in self.each.values() for warning in one.warnings],
        }


def question_name(purpose: str, candidate: str = "") -> str:
    return f"{purpose}: {candidate}" if candidate else purpose


class Costly:
    """Each `owner`, which is a candidate's name or "" for the study, has a budget of its own.

    `path` is that of the `Emulations`, once they are made.
    """

    def __init__(self, job: "Job", path: str | None = None) -> None:
        self._job, self.path, self.postpones = job, path, False
        self._budgets: dict[str, StoredBudget] = {}
        self.summary: dict[str, Any] = {}  # of the first emulator that the job has loaded

    def real(self, settings: ModelSettings, label: str, owner: str = "") -> Fittable:
        """The model itself, with its calls in the store."""
        job, model = self._job, build_fittable(settings)
        if owner not in self._budgets:
            assert settings.calls is not None
            asked = digest([_without_limits(job.settings), job.description["inputs"]])
            store = job.description["store"]
            budget = StoredBudget(settings.calls, settings.batch, store, asked, self.postpones)
            self._budgets[owner] = budget
        model.function.budget = self._budgets[owner]
        require_emulable(model)
        self._budgets[owner].keep_in(model.function, label, partial(self.open, settings, owner))
        return model

    def open(self, settings: ModelSettings, owner: str) -> StoredSimulator:
        job = self._job
        opened = open_simulator(settings, job.description["store"], job.threads)
        if settings.args == job.model_of(owner).args:
            job.simulators[owner] = opened
        elif "trace" in job.description:
            job.simulators[f"{owner} with other arguments, {len(job.simulators)}".strip()] = opened
        return opened

    def emulated(self, settings: ModelSettings, purpose: str, owner: str = "") -> Fittable:
        """The emulator for `purpose`. Before any is made, a rehearsal to try the settings on."""

        def predicting(_: dict[str, Any]) -> Model:
            args = settings.args | self._job.settings["fit"]["predict"]["args"]
            other = ModelSettings.model_validate(settings.model_dump() | {"args": args})
            return cast(Model, self.emulated(other, "predict"))

        vary = predicting if purpose == "fit" else None
        if self.path is None:
            return rehearsal(self.real(settings, purpose, owner), vary)
        each, variant = load(self.path, Emulations).each, self._job.study.partition("/")[2]
        # Without data there is no emulator for them, and a log-likelihood has no other.
        names = [question_name(own, owner) for own in (variant or purpose, BOUNDS, "select")]
        found = next((each[name] for name in names if name in each), [*each.values()][-1])
        if purpose == "fit" and "predict" in each:
            later = (f"predict: {warning}" for warning in each["predict"].warnings)
            found = replace(found, warnings=(*found.warnings, *later))
        self.summary = self.summary or found.summary()
        return standing_for(build_fittable(settings), found, vary)


def _without_limits(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {k: _without_limits(v) for k, v in settings.items() if k not in ("calls", "jobs")}
