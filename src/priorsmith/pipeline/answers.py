"""The last lines of a run: each study's answers, whether to trust them, and where to look."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from priorsmith.core.results import aligned
from priorsmith.pipeline.plan import Plan

SHOWN_PARAMETERS = 10
SHOWN_STUDIES = 30  # of the rest, only the warnings


def print_answers(plan: Plan) -> None:
    if plan.settings.paper:
        print("The sources' figures are in results/paper/.", flush=True)
    for place, (name, study) in enumerate(plan.settings.studies.items()):
        shown = place < SHOWN_STUDIES and not plan.settings.paper
        for section in study.sections:
            folder = Path("results", name, section)
            if not (folder / "summary.json").exists():
                continue
            summary = json.loads((folder / "summary.json").read_bytes())
            if shown:
                print(f"\n{name}: {section}", *_lines(summary, folder), sep="\n  ", flush=True)
            for warning in summary["warnings"]:
                print(f"Warning: study '{name}': {section}: {warning}", file=sys.stderr)


def _lines(summary: dict[str, Any], folder: Path) -> Iterator[str]:
    if verdict := summary.get("verdict"):
        yield from verdict.splitlines() if isinstance(verdict, str) else verdict
    elif summary.get("mutual_information") is not None:
        nats = summary["mutual_information"]
        yield f"Information: {nats:.3f} nats, or about {math.exp(nats):.3g} distinct outcomes."
    if isinstance(summary.get("parameters"), dict):
        yield from _parameter_lines(summary["parameters"])
    if summary.get("log_evidence") is not None:
        value, error = summary["log_evidence"], summary["log_evidence_error"] or 0
        yield f"Log evidence: {value:.2f} ± {max(error, 0.01):.2f}"
    figures = ", ".join(sorted(path.name for path in folder.glob("*.png")))
    yield f"{_trust(summary)} See {folder}/" + (f": {figures}" if figures else "")


def _trust(summary: dict[str, Any]) -> str:
    if summary.get("trusted") is False:
        return "Do not trust this: the warnings say why."
    return "Read the warnings before you use this." if summary["warnings"] else "No warnings."


def _parameter_lines(parameters: dict[str, Any]) -> Iterator[str]:
    """Those that groups share come first."""
    names = sorted(parameters, key=lambda name: name.endswith("]"))
    rows = []
    for name in names[:SHOWN_PARAMETERS]:
        lower, upper = parameters[name]["interval_95"]
        values = (parameters[name]["median"], lower, upper)
        median, lower, upper = (_rounded(value, upper - lower) for value in values)
        rows.append([name, f"= {median}", f"(95%: {lower} to {upper})"])
    yield from aligned(rows)
    if len(names) > SHOWN_PARAMETERS:
        yield f"and {len(names) - SHOWN_PARAMETERS} more parameters"


def _rounded(value: float, width: float) -> str:
    """To about a hundredth of `width`, and to two digits at least."""
    digits = math.ceil(math.log10(abs(value) / width)) + 2 if value and width else 3
    return f"{float(f'{value:.{min(max(digits, 2), 15)}g}'):.15g}"
