"""A script's view of its study: models, data and settings, with logging and refusals handled."""

import json
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.space import Space
from priorsmith.models.model import Model
from priorsmith.pipeline.process import exit_quickly, use_one_thread
from priorsmith.settings.base import Settings
from priorsmith.settings.data import Observation
from priorsmith.settings.model import ModelSettings
from priorsmith.storage.reports import write_json
from priorsmith.storage.store import StoredSimulator
from priorsmith.study.build import build_model, build_observation, build_simulator, model_space

Section = TypeVar("Section", bound=Settings)
_RECORDED_PACKAGES = ("priorsmith", "numpy", "scipy", "snakemake", "torch", "swyft")


class Job:
    """Only the keys that the rule declared in `plan.job` are here."""

    def __init__(self, description: Mapping[str, Any], threads: int = 1) -> None:
        self.description = description
        self.study: str = description["study"]
        self.settings: dict[str, Any] = description["settings"]
        self.threads = threads

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    @property
    def model_settings(self) -> ModelSettings:
        return self.section("model", ModelSettings)

    def section(self, name: str, kind: type[Section]) -> Section:
        """A section's settings; the defaults if the study has no such section."""
        return kind.model_validate(self.settings[name])

    def model(self) -> Model:
        return build_model(self.model_settings)

    def space(self) -> Space:
        return model_space(self.model_settings)

    def observation(self) -> Array | None:
        given = self.settings["observation"]
        return (
            None
            if given is None
            else build_observation(TypeAdapter(Observation).validate_python(given))
        )

    def simulator(self, candidate: str = "") -> StoredSimulator:
        """The study's simulator, or that of a candidate with a model of its own."""
        given = self.settings["select"]["candidates"][candidate] if candidate else self.settings
        simulator = build_simulator(ModelSettings.model_validate(given["model"]))
        return StoredSimulator(simulator, self.description["store"][candidate], self.threads)

    def write_summary(self, path: str | Path, summary: Mapping[str, Any]) -> None:
        """Adds the provenance. The run's last lines repeat `summary["warnings"]`."""
        provenance = {
            "study": self.study,
            "seed": self.settings.get("seed"),
            "settings": self.settings,
            "input_sha256": self.description["inputs"],
            "code": self.description["code"],
            "store": self.description.get("store"),
            "versions": {"python": sys.version.split()[0]}
            | {name: version(name) for name in _RECORDED_PACKAGES},
        }
        write_json(
            path, {**summary, "warnings": list(summary["warnings"]), "provenance": provenance}
        )


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's body. What it prints goes to the log; progress stays on the terminal.

    Linear algebra gets one thread, so that numbers do not depend on cores.
    """
    job = Job(json.loads(snakemake.params.job), snakemake.threads)
    use_one_thread()
    exit_quickly()
    with (
        Path(snakemake.log[0]).open("w", buffering=1, encoding="utf-8") as log,
        redirect_stdout(log),
    ):
        try:
            yield job
        except (InputError, OSError) as error:
            traceback.print_exc(file=log)
            sys.exit(f"Error: study '{job.study}': {error}")
        except Exception:
            traceback.print_exc(file=log)
            raise
