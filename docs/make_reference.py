"""Writes docs/reference/ from the study file's schema and from the docstrings: `make schema`."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import priorsmith
from priorsmith.models.noise.base import Noise
from priorsmith.pipeline.schema import schema_text
from priorsmith.settings.study import SECTIONS

FOLDER = Path(__file__).with_name("reference")
NOTE = "<!-- Written by docs/make_reference.py: edit the source, and run `make schema`. -->"
RESULTS = (
    "posterior.result.Posterior",
    "posterior.fit.FitResult",
    "nsnre.result.Inference",
    "priors.result.OptimalPrior",
    "selection.table.Selection",
    "design.result.OptimalDesign",
    "core.points.WeightedPoints",
)
_KINDS = {"integer": "whole number", "string": "text", "array": "list", "object": "mapping"}
_KINDS |= {"boolean": "true or false", "number": "number"}
Schema = dict[str, Any]


class Keys:
    """Each kind of mapping is described once, on the first page that has it."""

    def __init__(self, schema: Schema) -> None:
        self.definitions = schema["$defs"]
        self.links: dict[str, str] = {}
        self.pending: list[tuple[str, Schema, str]] = []

    def claim(self, name: str, page: str, path: str) -> str:
        if name not in self.links:
            taken = [known for _, _, known in self.pending]
            title = f"{path} ({name.removesuffix('Settings')})" if path in taken else path
            anchor = re.sub(r"[^\w ]", "", title).strip().replace(" ", "-").lower()
            self.links[name] = f"[`{title}`]({page}.md#{anchor})"
            self.pending.append((page, self.definitions[name], title))
        return self.links[name]

    def tables(self) -> Iterator[tuple[str, str]]:
        for page, mapping, path in self.pending:  # which grows meanwhile
            lines = [f"## `{path}`", "", mapping.get("description", ""), ""]
            lines += ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
            for key, entry in mapping.get("properties", {}).items():
                forms = dict.fromkeys(self._forms(entry, page, f"{path.split(' (')[0]}.{key}"))
                default = entry.get("default")
                shown = f"`{json.dumps(default)}`" * (not isinstance(default, dict | None))
                shown = "required" if key in mapping.get("required", ()) else shown
                cells = [f"`{key}`", " or ".join(forms), shown, entry.get("description", "")]
                lines.append(_row(cells))
            yield page, "\n".join(lines)

    def _forms(self, entry: Schema, page: str, path: str) -> Iterator[str]:
        for option in [*entry.get("anyOf", ()), *entry.get("oneOf", ())]:
            yield from self._forms(option, page, path)
        kind = entry["type"][0] if isinstance(entry.get("type"), list) else entry.get("type")
        inner = entry.get("items") or entry.get("additionalProperties")
        if "$ref" in entry:
            yield self.claim(entry["$ref"].rpartition("/")[2], page, path)
        elif "enum" in entry or "const" in entry:
            yield ", ".join(f"`{value}`" for value in entry.get("enum", [entry.get("const")]))
        elif isinstance(inner, dict) and "$ref" in json.dumps(inner):
            below = path if kind == "array" else f"{path}.NAME"
            yield f"{_KINDS[kind]} of " + " or ".join(self._forms(inner, page, below))
        elif kind in _KINDS:
            yield _KINDS[kind]


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def study_pages() -> dict[str, str]:
    schema = json.loads(schema_text())
    keys, study = Keys(schema), schema["$defs"]["Study"]["properties"]
    keys.pending.append(("study", schema, "study.yaml"))
    keys.claim("Study", "study", "studies.NAME")
    for name, title in (("DataFile", "data file"), ("TableFile", "table"), ("Condition", "where")):
        keys.claim(name, "data", title)
    for section in ("model", *SECTIONS):
        keys.claim(re.findall(r'defs/(\w+)"', json.dumps(study[section]))[0], section, section)
    pages: dict[str, list[str]] = {}
    for page, table in keys.tables():
        title = {"study": "a study file", "data": "a data file"}.get(page, f"`{page}`")
        pages.setdefault(page, [f"# The keys of {title}"]).append(table)
    return {page: "\n\n".join(parts) for page, parts in pages.items()}


def _described(name: str, entry: Any) -> str:
    parts = [f"## `{name}`", f"`{name}{_signature(entry)}`", inspect.getdoc(entry) or ""]
    members = vars(entry).items() if inspect.isclass(entry) else ()
    rows = [
        _row([f"`{key}{_signature(member)}`", member.__doc__])
        for key, member in members
        if not key.startswith("_") and hasattr(member, "__get__") and member.__doc__
    ]
    table = "\n".join(["| Member | Gives |", "|---|---|", *rows]) if rows else ""
    return "\n\n".join(filter(None, [*parts, table]))


def _signature(entry: Any) -> str:
    if not callable(entry) or (inspect.isclass(entry) and issubclass(entry, Exception)):
        return ""
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(entry).parameters.values()
        if one.name != "self"
    ]
    return re.sub(r"=<(?:[^<>]|<[^>]*>)*>", "=…", str(inspect.Signature(parameters)))


def python_pages() -> dict[str, str]:
    pages = {
        "python-calls": ["# Python: the calls"],
        "python-models": ["# Python: models and priors"],
        "python-noise": ["# Python: noise"],
        "python-results": ["# Python: results"],
    }
    results = {
        name: getattr(import_module(f"priorsmith.{module}"), name)
        for module, _, name in (path.rpartition(".") for path in RESULTS)
    }
    for name, entry in ({n: getattr(priorsmith, n) for n in priorsmith.__all__} | results).items():
        page = "models" if inspect.isclass(entry) else "calls"
        if inspect.isclass(entry) and issubclass(entry, Noise):
            page = "noise"
        pages[f"python-{'results' if name in results else page}"].append(_described(name, entry))
    return {page: "\n\n".join(parts) for page, parts in pages.items()}


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page}.md": re.sub(r"\n{3,}", "\n\n", f"{NOTE}\n{text}\n")
        for page, text in (study_pages() | python_pages()).items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, content in pages().items():
        file.write_text(content, encoding="utf-8")
