import json
import os
import subprocess
import sys

import pytest
from pipeline.project import PRIORSMITH, RUN, run, write_project

from priorsmith.pipeline.plan import ROOT

pytestmark = pytest.mark.conda


@pytest.mark.parametrize("source", ["checkout", "wheel"])
def test_jobs_run_in_a_conda_environment(tmp_path, source):
    command, env = PRIORSMITH, dict(os.environ)
    if source == "wheel":
        env.pop("PYTHONPATH", None)
        subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
        pip = [tmp_path / "env/bin/pip", "install", "--quiet", "-c", ROOT / "constraints.txt", ROOT]
        subprocess.run(pip, check=True, env=env)
        command = str(tmp_path / "env/bin/priorsmith")
    folder = write_project(tmp_path / "study")
    with (folder / "decay.py").open("a") as model:
        model.write("import sys\nprint('Python in', sys.prefix)\n")
    run(folder, *RUN, "--sdm", "conda", command=command, env=env)
    log = (folder / "logs/decay/prior/refine.log").read_text()
    assert f"Python in {folder / '.snakemake/conda'}" in log
    assert json.loads((folder / "results/decay/prior/summary.json").read_text())["converged"]
    assert (folder / "results/counted/infer/posterior.csv").stat().st_size
