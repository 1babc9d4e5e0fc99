"""A whole study file."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from priorsmith.core.errors import InputError
from priorsmith.settings.base import FolderName, Settings, Whole, explain
from priorsmith.settings.data import Observation
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.fit import FitSettings
from priorsmith.settings.infer import InferSettings
from priorsmith.settings.model import EarlierSettings, ModelSettings
from priorsmith.settings.prior import PriorSettings
from priorsmith.settings.select import MAX_CANDIDATES, SelectSettings
from priorsmith.settings.variants import Changes, SweepSettings

SECTIONS = ("fit", "prior", "select", "infer", "sweep", "design")
MAX_STUDIES = 1000


class Study(Settings):
    """A model, perhaps an observation, and the sections to run."""

    model: ModelSettings
    observation: Observation | None = Field(None, description="A list, a file, or {file, column}")
    seed: Whole | None = Field(None, description="Replaces the file's seed for this study")
    fit: FitSettings | None = Field(None, description="The posterior, from the likelihood")
    prior: PriorSettings | None = Field(None, description="Find the optimal prior")
    select: SelectSettings | None = Field(None, description="Score candidate models")
    infer: InferSettings | None = Field(None, description="Infer the parameters by NSNRE")
    sweep: SweepSettings | None = Field(
        None, description="The optimal prior at each of some values"
    )
    design: DesignSettings | None = Field(None, description="Find or rank experiments")

    @model_validator(mode="before")
    @classmethod
    def _bare_sections(cls, given: Any) -> Any:
        """`prior:` with nothing after it asks for that section."""
        if not isinstance(given, dict):
            return given
        if isinstance(select := given.get("select"), dict) and select.get("search", {}) is None:
            given = given | {"select": select | {"search": {}}}
        return {
            key: {} if key in SECTIONS and value is None else value for key, value in given.items()
        }

    @model_validator(mode="before")
    @classmethod
    def _problems_own_data(cls, given: Any) -> Any:
        """A PEtab problem brings its observation, unless it is asked for at other times."""
        model = given.get("model") if isinstance(given, dict) else None
        if not (isinstance(model, dict) and isinstance(model.get("petab"), str)):
            return given
        other_times = isinstance(model.get("args"), dict) and "times" in model["args"]
        if other_times or given.get("observation") is not None:
            return given
        return given | {"observation": {"file": model["petab"]}}

    @model_validator(mode="before")
    @classmethod
    def _groups_by_column(cls, given: Any) -> Any:
        """A `by` that names no argument is a column of the observation's table."""
        table = given.get("observation") if isinstance(given, dict) else None
        if not (isinstance(table, dict) and "file" in table):
            return given

        def completed(part: Any) -> Any:
            if not isinstance(part, dict):
                return part
            part = {key: completed(value) for key, value in part.items()}
            if "predict" in part and isinstance(part.get("groups"), dict):
                for group in part["groups"].values():
                    by = group.get("by") if isinstance(group, dict) else None
                    if isinstance(by, str) and by not in (part.get("args") or {}):
                        group["by"] = table | {"column": by}
            return part

        return completed(given)

    @model_validator(mode="after")
    def _sections_fit_model(self) -> Self:
        if not self.sections:
            raise ValueError(f"nothing to run: add one of {', '.join(SECTIONS)}")
        if self.model.kind in ("channel", "samples") and self.sections != ["prior"]:
            raise ValueError(
                f"`{min({*self.sections} - {'prior'})}` needs a model with parameters, "
                f"not `{self.model.kind}`"
            )
        if self.model.log_likelihood:
            if others := {*self.sections} - {"fit", "select"}:
                raise ValueError(
                    f"`{min(others)}` needs the data that a model could give, and a "
                    "`log_likelihood` knows only those observed. Give `predict` and `noise`, or "
                    "`simulate`"
                )
            if self.observation is not None:
                raise ValueError(
                    "a `log_likelihood` model takes no `observation`: pass its data under `args`"
                )
        if self.infer and self.model.calls:
            raise ValueError("a model with `calls` has too few for `infer`; use `fit`")
        if self.infer and self.observation is None:
            raise ValueError("`infer` needs an `observation`")
        if self.select and self.select.search and self.model.kind == "simulator":
            raise ValueError("`select.search` needs a likelihood; list a simulator's `candidates`")
        if self.fit and self.model.kind == "simulator":
            raise ValueError("`fit` needs a likelihood; for a simulator, use `infer`")
        if self.fit and self.model.kind == "likelihood" and self.observation is None:
            raise ValueError("`fit` needs an `observation`")
        return self

    def reports(self, section: str) -> list[str]:
        """What is made of the posterior of `fit` or `infer`. A simulator predicts on request."""
        settings, kind = getattr(self, section), self.model.kind
        if section == "infer" and not settings.one_posterior:
            return []
        whole, shown = kind == "likelihood", kind in ("likelihood", "simulator")
        wanted = {"predictions": whole or settings.predict, "derived": settings.derived}
        return [stage for stage, made in (wanted | {"bands_figure": shown}).items() if made]

    @property
    def sections(self) -> list[str]:
        return [section for section in SECTIONS if getattr(self, section) is not None]

    @property
    def draws_maps(self) -> bool:
        if not (self.select and self.select.maps and self.select.has_candidates):
            return False
        if not self.select.information:
            return False
        models = [self.model, *(c.model for c in self.select.candidates.values() if c.model)]
        return not any(group.spread for model in models for group in model.groups.values())

    @property
    def has_budget(self) -> bool:
        """Whether its model, or that of a candidate, has `calls`."""
        listed = self.select.candidates.values() if self.select else ()
        return bool(self.model.calls) or any(one.model and one.model.calls for one in listed)

    @property
    def candidate_jobs(self) -> int:
        """Among how many jobs `select` shares its candidates."""
        if not (select := self.select) or not select.has_candidates:
            return 1
        faces = bool(select.automatic or not select.candidates)
        count = len(select.candidates) + faces * (2 * len(self.model.parameters) + 1)
        return select.jobs or (min(count, MAX_CANDIDATES) if self.model.spreads_calls else 1)

    @property
    def selects_with_fit(self) -> bool:
        """Whether `select` takes the fit of the whole model from `fit`."""
        if self.model.calls or not (self.fit and self.select and self.select.fits_whole_model):
            return False
        asked = self.select.model_dump(include={"starts", "live_points"}, exclude_defaults=True)
        return all(getattr(self.fit, key) == value for key, value in asked.items())

    @property
    def selects_with_prior(self) -> bool:
        """Whether `select` waits for the optimal prior.

        A simulator's is dear, so unless it is found anyway or its faces are candidates, `select`
        learns what it needs within its own budget.
        """
        if self.select is None or not self.select.needs_optimal_prior:
            return False
        cheap = self.model.kind == "likelihood" or self.prior is not None
        return cheap or "optimal" in self.select.automatic

    def variants(self, section: str) -> dict[str, "Study"]:
        """The studies that `sweep` or `design` stands for, by label. Each has only its score."""
        if section == "design":
            self._check_design()
        varied = getattr(self, section)
        changes = varied.changes() if varied else {}
        return {label: self._varied(change, section) for label, change in changes.items()}

    def _varied(self, changes: Changes, section: str) -> "Study":
        model = self.model.model_dump(mode="json", exclude_defaults=True)
        for part, values in changes.items():
            if isinstance(model.get(part), list) and "kind" not in values:
                raise InputError("the keys of noise in blocks cannot be varied one by one")
            model[part] = (
                values if "kind" in values and part == "noise" else model.get(part, {}) | values
            )
        if self.model.builtin and "kind" not in model.get("noise", {"kind": None}):
            raise InputError("a built-in model's noise is among its `args`: vary args.KEY")
        asked: dict[str, Any] = {"prior": self.prior}
        if section == "design" and self.design and not self.design.scores_capacity:
            asked = {"design": self.design.model_dump(include={"prior", "about", "simulations"})}
            if self.select and self.design.about == "candidates":
                asked["select"] = self._varied_candidates(changes)
        return Study.model_validate({"model": model, "seed": self.seed, **asked})

    def _varied_candidates(self, changes: Changes) -> dict[str, Any]:
        """A candidate's own model changes as the study's does."""
        listed = {}
        for name, entry in self.select.candidates.items() if self.select else ():
            own = entry.model and Study(model=entry.model, prior=PriorSettings())
            varied = own and own._varied(changes, "sweep").model
            listed[name] = entry.model_copy(update={"model": varied})
        return {"candidates": listed}

    def _check_design(self) -> None:
        """What a user's `design` needs. Its alternatives, as studies, need less."""
        if not (design := self.design):
            return
        if not (design.optimize or design.alternatives):
            raise ValueError("give `optimize`, `alternatives` or both")
        if design.prior == "posterior" and not (
            self.fit or (self.infer and self.infer.one_posterior)
        ):
            raise ValueError(
                "`prior: posterior` needs a `fit`, or an `infer` of all the parameters"
            )
        if design.about == "candidates" and not (self.select and len(self.select.candidates) > 1):
            raise ValueError("`about: candidates` needs two or more under `select.candidates`")


class StudyFile(Settings):
    """The settings of a run."""

    studies: dict[FolderName, Study] = Field(min_length=1, max_length=MAX_STUDIES)
    seed: Whole = Field(0, description="The same seed gives the same numbers")
    store: str = Field("simulations", description="The folder that keeps every simulation")
    paper: bool = Field(False, description="Also draw the sources' figures, from config/")

    @field_validator("studies")
    @classmethod
    def _distinct_folders(cls, studies: dict[str, Study]) -> dict[str, Study]:
        folded = [name.casefold() for name in studies]
        for name in studies:
            if folded.count(name.casefold()) > 1:
                raise ValueError(
                    f"'{name}' and another name differ only by case, and may share a folder"
                )
        return studies

    @model_validator(mode="after")
    def _earlier_posteriors_are_finished(self) -> Self:
        for name, study in self.studies.items():
            for entry in study.model.parameters.values():
                if not isinstance(entry, EarlierSettings):
                    continue
                parts = Path(os.path.relpath(entry.posterior.file)).parts
                if parts[0] == "results" and len(parts) > 1 and parts[1] in self.studies:
                    raise ValueError(
                        f"study '{name}' takes its prior from '{entry.posterior.file}', which this "
                        "run may make anew: put the two in study files of their own, and run "
                        "them in turn"
                    )
        return self

    def expanded(self) -> dict[str, Study]:
        """Every study with its seed, and each variant, named like `NAME/sweep/LABEL`."""
        studies = {}
        for name, study in self.studies.items():
            studies[name] = study.model_copy(
                update={"seed": self.seed if study.seed is None else study.seed}
            )
            for section in ("sweep", "design"):
                try:
                    variants = studies[name].variants(section)
                except ValueError as error:
                    raise InputError(f"study '{name}': {section}: {explain(error)}") from error
                studies |= {f"{name}/{section}/{label}": entry for label, entry in variants.items()}
        return studies
