"""What the Snakefile knows: the studies to run, and what each job depends on."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.pipeline.fingerprints import code_hash, input_hashes, plugin_files
from priorsmith.pipeline.traces import Edits
from priorsmith.settings.model import ModelKind
from priorsmith.settings.study import Study, StudyFile
from priorsmith.settings.yaml_file import merged, read_yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the Snakefile inside the package; a checkout has it at the top.
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]


def read_settings(
    files: Sequence[str | Path], overrides: dict[str, Any] | None = None
) -> StudyFile:
    """The user's study files, or with none given, those of the two sources."""
    defaults = [] if files else [{"paper": True}]
    layers = [read_yaml(file) for file in files or sorted((ROOT / "config").glob("*.yaml"))]
    settings = StudyFile.read(merged([*defaults, *layers, overrides or {}]))
    if any(name.casefold() == "paper" for name in settings.studies):
        raise InputError("study 'paper': that name is kept for the sources' figures")
    return settings


class Plan:
    """`studies` has every study by name, with the variants of sweeps and designs."""

    def __init__(self, settings: StudyFile) -> None:
        self.settings = settings
        self.studies: dict[str, Study] = settings.expanded()
        self.edits = Edits()
        self._dumps = {name: study.model_dump(mode="json") for name, study in self.studies.items()}

    def names(self, section: str, *kinds: ModelKind, having: str = "model") -> list[str]:
        """The user's own studies that have `section`, and a model of one of `kinds` if any.

        `having` is the dotted path of a further setting, which must be neither empty nor false.
        """
        return [
            name
            for name in self._having(section, kinds)
            if name in self.settings.studies and _is_set(self.studies[name], having)
        ]

    def pattern(
        self, section: str | None = None, *kinds: ModelKind, only_variants: bool = False
    ) -> str:
        """A wildcard constraint that matches such studies, and their variants."""
        excluded = self.settings.studies if only_variants else {}
        names = [name for name in self._having(section, kinds) if name not in excluded]
        return "|".join(map(re.escape, names)) or "(?!)"

    def variants(self, name: str, section: str) -> list[str]:
        """The studies behind a `sweep` or `design`, in the user's order."""
        return [
            f"{name}/{section}/{label}" for label in getattr(self.studies[name], section).changes()
        ]

    def job(
        self, script: str, *keys: str, without: Iterable[str] = (), study: str | None = None
    ) -> Callable[[Any], str]:
        """A rule's `params.job`: all that its script may read, so that any change reruns it.

        `keys` are dotted paths into the study, less those in `without`.
        """

        def describe(wildcards: Any) -> str:
            name = study or wildcards.get("study")
            job = self.describe(name, script, keys, without)
            job |= self.edits.parameters(name, [script, dict(wildcards.items())]) if keys else {}
            # Snakemake's report puts parameters into its page as they are.
            return json.dumps(job).replace("<", "\\u003c")

        vars(describe)["asks"] = keys
        return describe

    def describe(
        self, name: str | None, script: str, keys: Iterable[str], without: Iterable[str] = ()
    ) -> dict[str, Any]:
        keys = list(keys)
        dump = self._dumps[name] if name else {}
        settings = merged(_only(dump, key.split(".")) for key in keys if key != "store")
        for key in without:
            settings = _except(settings, key.split("."))
        scripts = [ROOT / "workflow" / "scripts" / f"{script}.py"] if script else []
        job = {
            "study": name,
            "settings": settings,
            "inputs": input_hashes(settings),
            "code": code_hash(*scripts, *plugin_files(settings)),
        }
        return job | ({"store": self.settings.store} if "store" in keys else {})

    def describe_all(self, name: str) -> dict[str, Any]:
        """A whole study, for work that is no job."""
        return self.describe(name, "", [*Study.model_fields, "store"])

    def _having(self, section: str | None, kinds: tuple[ModelKind, ...]) -> list[str]:
        return [
            name
            for name, study in self.studies.items()
            if (section is None or getattr(study, section) is not None)
            and (not kinds or study.model.kind in kinds)
        ]


def _is_set(study: Study, path: str) -> bool:
    return bool(reduce(lambda part, key: part and getattr(part, key), path.split("."), study))


def _only(tree: Any, path: list[str]) -> Any:
    if not path or tree is None:
        return tree
    return {path[0]: _only(tree[path[0]], path[1:])}


def _except(tree: dict[str, Any], path: list[str]) -> dict[str, Any]:
    if len(path) == 1:
        return {key: value for key, value in tree.items() if key != path[0]}
    return tree | {path[0]: _except(tree[path[0]], path[1:])} if tree.get(path[0]) else tree
