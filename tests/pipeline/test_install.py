import subprocess
import sys

import pytest
from pipeline.project import RUN, run

from priorsmith.pipeline.plan import ROOT

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_runs_a_study_outside_the_checkout(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip, requirement = tmp_path / "env/bin/pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True
        )
        requirement = str(next(tmp_path.glob("*.whl")))
    subprocess.run(
        [pip, "install", "--quiet", "-c", ROOT / "constraints.txt", requirement], check=True
    )
    command, folder = str(tmp_path / "env/bin/priorsmith"), tmp_path / "my study"
    run(tmp_path, "init", folder.name, command=command)
    assert "shipped/profiles" in run(folder, *RUN, command=command)
    for name in ("fit/posterior.csv", "select/scores.csv"):
        assert (folder / "results/decay" / name).stat().st_size
