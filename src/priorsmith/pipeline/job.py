"""A script's view of its study: models, data and settings, with logging and refusals handled."""

import json
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from priorsmith.core.arrays import Array
from priorsmith.core.contents import absolute, digest, fingerprint, sha256
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.space import Space
from priorsmith.core.watch import Watch
from priorsmith.models.calls import report_sudden_end
from priorsmith.models.cores import cores
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.pipeline.calls import BOUNDS, Costly
from priorsmith.pipeline.fingerprints import arguments, texts
from priorsmith.pipeline.process import exit_quickly, has_started_threads, use_one_thread
from priorsmith.pipeline.simulators import open_simulator
from priorsmith.pipeline.traces import Trace, read_traces
from priorsmith.settings.base import Settings
from priorsmith.settings.data import Observation
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.model import ModelSettings
from priorsmith.storage.manifest import portable, standing
from priorsmith.storage.reports import write_json
from priorsmith.storage.store import StoredSimulator
from priorsmith.study.build import (
    build_fittable,
    build_model,
    build_observation,
    build_petab,
    model_space,
)

Section = TypeVar("Section", bound=Settings)
CANDIDATE_VALUES = "design.optimize"  # labels the model that has all of them as its argument
_RECORDED_PACKAGES = ("priorsmith", "numpy", "scipy", "snakemake", "torch", "swyft")


class Job:
    """Only the keys that the rule declared in `plan.job` are here."""

    def __init__(self, description: Mapping[str, Any], threads: int = 1) -> None:
        self.description = description
        self.study: str = description["study"]
        self.settings: dict[str, Any] = description["settings"]
        self.threads = threads
        self.simulators: dict[str, StoredSimulator] = {}  # those opened, by candidate
        self.variants: list[str] = []  # the studies whose results a sweep or design gathers
        self._models: list[Model] = []
        self.costly = Costly(self)
        self.watch = Watch(arguments(self.settings))
        self.watch.reads.written(map(absolute, texts(self.settings, "writes")))

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    @property
    def model_settings(self) -> ModelSettings:
        return self.section("model", ModelSettings)

    def section(self, name: str, kind: type[Section]) -> Section:
        """A section's settings; the defaults if the study has no such section."""
        return kind.model_validate(self.settings[name])

    def model(self, purpose: str = BOUNDS) -> Model:
        """With `calls`, its emulator for `purpose`."""
        self._require_planned_code()
        if self.model_settings.calls and self.model_settings.predict:
            return cast(Model, self.costly.emulated(self.model_settings, purpose))
        self._models.append(build_model(self.model_settings))
        return self._models[-1]

    def fittable(self, purpose: str = BOUNDS) -> Fittable:
        """`model`, or a bare log-likelihood."""
        if not self.model_settings.log_likelihood:
            return self.model(purpose)
        self._require_planned_code()
        return self.built(self.model_settings, purpose)

    def built(self, settings: ModelSettings, purpose: str, candidate: str = "") -> Fittable:
        if settings.calls:
            return self.costly.emulated(settings, purpose, candidate)
        return build_fittable(settings)

    def space(self) -> Space:
        return model_space(self.model_settings)

    def observation(self) -> Array | None:
        given = self.settings["observation"]
        if given is None:
            return None
        if isinstance(given, dict) and given["file"] == self.model_settings.petab:
            return build_petab(self.model_settings).observation
        # A whole table can be one simulation, or the rows that `infer` was told of.
        several = (self.settings.get("infer") or {}).get("rows")
        whole = bool(several or self.settings.get("model", {}).get("simulate"))
        return build_observation(TypeAdapter(Observation).validate_python(given), whole)

    def simulator(self, candidate: str = "") -> StoredSimulator:
        """The study's simulator, or that of a candidate with a model of its own."""
        if candidate not in self.simulators:
            self._require_planned_code()
            model, store = self.model_of(candidate), self.description["store"]
            self.simulators[candidate] = open_simulator(model, store, self.threads)
        return self.simulators[candidate]

    def model_of(self, candidate: str) -> ModelSettings:
        if not candidate:
            return self.model_settings
        if candidate == CANDIDATE_VALUES:
            own, design = self.model_settings, self.section("design", DesignSettings)
            return own.model_copy(update={"args": own.args | design.simulated(own.args)})
        listed = (self.settings["select"] or {}).get("candidates", {})
        models = {name: entry["model"] for name, entry in listed.items() if entry["model"]}
        if candidate not in models:
            raise InputError(unknown_name("candidate with a model", candidate, models))
        return ModelSettings.model_validate(models[candidate])

    def trace(self) -> Trace:
        """All that the user's code has read for this job, itself or through the store."""
        reads, simulators = self.watch.reads, self.simulators
        reads.written(sorted(reads.suspects))  # there was no second call to tell
        reads.settle(reads.changes)
        for simulator in simulators.values():
            simulator.shelf.report_to(self.watch)
        return Trace.of(
            self.watch,
            edits=self.description.get("edits", ""),
            model=digest(self.settings.get("model")),
            store={label: [*map(str, one.shelf.folders())] for label, one in simulators.items()},
            warnings=[warning for one in simulators.values() for warning in one.warnings],
        )

    def _require_planned_code(self) -> None:
        for name, planned in self.description["inputs"].items():
            if name.endswith(".py") and planned not in (
                portable(name),
                fingerprint(absolute(name)),
            ):
                raise InputError(f"{name} was edited after the run began. Run again")

    def _traces(self) -> list[Trace]:
        own = self.trace()
        earlier = standing(read_traces(self.study).values())
        return [*(trace for trace in earlier if trace.model == own.model), own]

    def simulator_warnings(self) -> list[str]:
        """What this study's jobs have found to say of its simulators."""
        return list(dict.fromkeys(text for trace in self._traces() for text in trace.warnings))

    def write_summary(self, path: str | Path, summary: Mapping[str, Any]) -> None:
        """Adds the provenance. The run's last lines repeat `summary["warnings"]`."""
        traces = self._traces()
        stores = {label: found for t in traces for label, found in t.store.items() if found}
        for variant in self.variants:
            gathered = standing(read_traces(variant).values())
            if folders := [name for trace in gathered for name in trace.store.get("", [])]:
                stores[variant] = folders
            traces += gathered
        doubts = [warning for trace in traces for warning in trace.warnings]
        files = {*self.description["inputs"], *(name for trace in traces for name in trace.inputs)}
        provenance = {
            "study": self.study,
            "seed": self.settings.get("seed"),
            "settings": self.settings,
            "input_sha256": {n: sha256(Path(n)) for n in sorted(files) if Path(n).is_file()},
            "code": self.description["code"],
            "store": {label: max(found, key=_chunks_in) for label, found in stores.items()},
            "store_folders": stores,
            "versions": {"python": sys.version.split()[0]}
            | {name: version(name) for name in _RECORDED_PACKAGES},
        }
        warnings = list(dict.fromkeys([*summary["warnings"], *doubts]))
        if fallible := [model for model in self._models if getattr(model, "may_fail", False)]:
            summary = {"failed_calls": sum(model.failures for model in fallible), **summary}
        summary = {**summary, **self.costly.summary}
        write_json(path, {**summary, "warnings": warnings, "provenance": provenance})


def _chunks_in(folder: str) -> int:
    return len(list(Path(folder).glob("*.npy")))


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's body. What it prints goes to the log; progress stays on the terminal.

    Linear algebra gets one thread, so that numbers do not depend on cores.
    """
    job = Job(json.loads(snakemake.params.job), snakemake.threads)
    job.variants = re.findall(
        r"results/(.+/(?:sweep|design)/[^/]+)/prior/", "\n".join(snakemake.input)
    )
    job.costly.path = next(iter(snakemake.input.get("emulations", ())), None)
    use_one_thread()
    exit_quickly()
    if "model" in job.settings:
        report_sudden_end(f"Error: study '{job.study}': ")
    Path(snakemake.log[0]).write_bytes(b"")
    with (
        Path(snakemake.log[0]).open("a", buffering=1, encoding="utf-8") as log,
        redirect_stdout(log),
        cores(job.threads, lambda: not (has_started_threads() or job.watch.calls_share_a_file)),
    ):
        try:
            with job.watch if "trace" in job.description else nullcontext():
                yield job
            if "trace" in job.description:
                job.trace().write(Path(job.description["trace"]))
        except (InputError, OSError) as error:
            traceback.print_exc(file=log)
            sys.exit(f"Error: study '{job.study}': {error}")
        except Exception:
            traceback.print_exc(file=log)
            raise
