"""The environment that `--sdm conda` builds for the jobs."""

import shlex
import sys
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import yaml

from priorsmith.pipeline.plan import ROOT
from priorsmith.storage.atomic import atomic_write

FOLDER = Path(".snakemake", "priorsmith-environment")
_PACKAGE = Path(__file__).resolve().parents[1]
_LINK = """\
ln -s {package} "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/priorsmith"
"""


def environment_file(workflow: Any) -> str:
    """`environment.yml` installs a checkout by a relative path, which Snakemake's copy loses.

    So the jobs get its libraries, and a link to the very code that plans them.
    """
    shipped = ROOT / "environment.yml"
    if not any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        return str(shipped)
    base = yaml.safe_load(shipped.read_bytes())
    *packages, from_pip = base["dependencies"]
    needed = [entry for entry in requires("priorsmith") or [] if "extra ==" not in entry]
    pinned = [entry for entry in from_pip["pip"] if not entry.startswith("-e")]
    # A job unpickles what this Snakemake wrote, and finds the user's own libraries in this Python.
    python = "python={}.{}".format(*sys.version_info)
    environment = {
        "channels": base["channels"],
        "dependencies": [
            *(python if entry.startswith("python=") else entry for entry in packages),
            {"pip": [*pinned, *needed, f"snakemake=={version('snakemake')}"]},
        ],
    }
    _write("jobs.yaml", yaml.safe_dump(environment))
    _write("jobs.post-deploy.sh", _LINK.format(package=shlex.quote(str(_PACKAGE))))
    return str((FOLDER / "jobs.yaml").resolve())


def _write(name: str, text: str) -> None:
    """Every job on a cluster comes here too, while others read the file."""
    path = FOLDER / name
    if not path.exists() or path.read_bytes() != text.encode():
        with atomic_write(path) as file:
            file.write(text.encode())
