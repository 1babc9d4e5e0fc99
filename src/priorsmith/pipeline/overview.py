"""The front page of `snakemake --report`: each study's warnings, key figures and tables."""

import csv
import html
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from priorsmith.pipeline.plan import Plan

SHOWN_ROWS = 25
_STYLE = """<style>
.overview {max-height: 92vh; width: 52vw; overflow: auto}
.prose:has(.overview) {max-width: none}
.study table {white-space: nowrap}
.study code::before, .study code::after {content: none}
.study h2 {font-size: 1.4em; font-weight: 600; margin-top: 1.5em}
.study h3 {font-weight: 600; margin-top: 1em}
.study table {display: block; overflow-x: auto; font-size: 0.85em; margin: 0.5em 0}
.study td, .study th {padding: 0.15em 0.7em; text-align: left; border-bottom: 1px solid #ddd}
.study .warning {color: #b03000; border-left: 4px solid; padding-left: 0.6em; margin: 0.5em 0}
</style>"""


def write_overview(plan: Plan) -> str:
    """Returns the path of the page, in the reStructuredText that Snakemake wants."""
    folders = {"paper": [Path("results/paper")]} if plan.settings.paper else {}
    for name, study in plan.settings.studies.items():
        folders[name] = [Path("results", name, section) for section in study.sections]
    parts = [_STYLE, '<div class="overview">']
    parts.append("<p>Information is in nats. The figures are under Results, in the menu.</p>")
    for name, sections in folders.items():
        parts.append(f'<div class="study"><h2>{_text(name)}</h2>')
        parts.extend(part for folder in sections for part in _section(folder))
        parts.append("</div>")
    page = Path(".snakemake", "overview.rst").resolve()
    page.parent.mkdir(exist_ok=True)
    body = textwrap.indent("\n".join([*parts, "</div>"]), "   ")
    page.write_text(f"{{% raw %}}\n.. raw:: html\n\n{body}\n{{% endraw %}}\n", encoding="utf-8")
    return str(page)


def _section(folder: Path) -> Iterator[str]:
    yield f"<h3>{_text(folder.name)}</h3>"
    if (path := folder / "summary.json").exists():
        summary = json.loads(path.read_bytes())
        yield from (
            f'<p class="warning">Warning: {_text(line)}</p>' for line in summary["warnings"]
        )
        scalars = [item for item in summary.items() if isinstance(item[1], str | int | float)]
        yield _table([("result", "value"), *(item for item in scalars if item[0] != "format")])
        if isinstance(parameters := summary.get("parameters"), dict) and parameters:
            columns = list(next(iter(parameters.values())))
            yield _table(
                [("parameter", *columns), *((k, *v.values()) for k, v in parameters.items())]
            )
    for path in sorted(set(folder.glob("*.csv")) - set(folder.glob("posterior*.csv"))):
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(islice(csv.reader(file), SHOWN_ROWS + 2))
        more = f" (its first {SHOWN_ROWS} rows)" if len(rows) > SHOWN_ROWS + 1 else ""
        yield f"<p><code>{_text(path.as_posix())}</code>{more}</p>{_table(rows[: SHOWN_ROWS + 1])}"


def _table(rows: Sequence[Iterable[Any]]) -> str:
    lines = (
        "".join(f"<{tag}>{_text(_rounded(cell))}</{tag}>" for cell in row)
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _rounded(cell: Any) -> Any:
    if isinstance(cell, list):
        return " to ".join(str(_rounded(entry)) for entry in cell)
    try:
        return f"{float(cell):.7g}" if "." in str(cell) else cell
    except (TypeError, ValueError):
        return cell


def _text(value: Any) -> str:
    """Inert in HTML, and in the Jinja template that Snakemake makes of the page."""
    return html.escape(" ".join(str(value).split())).replace("{", "&#123;")
