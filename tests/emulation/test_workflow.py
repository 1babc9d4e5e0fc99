"""Costly models through the workflow: stored calls, a kill, and work that is shared among jobs."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from pipeline.project import PRIORSMITH, RUN, run

import priorsmith as ps

MODEL = """\
import os, time
import numpy as np

def decay(theta, times=np.array([0.3, 1, 2, 4])):
    return theta[..., :1] * np.exp(-theta[..., 1:] * times)

def logged(theta):
    while "HOLD" in os.environ and os.stat("calls.log").st_size >= 14 * 50:
        os.mkdir(f"waiting_{os.getpid()}")
        time.sleep(600)
    with open("calls.log", "a") as log:
        log.write(f"{theta[0]:24} {theta[1]:24}\\n")
    return decay(theta)
"""
COMMON = """\
      parameters: {amplitude: [0, 1], rate: [0.1, 3]}
      noise: {kind: gaussian, sigma: 0.1}
    observation: [0.62, 0.33, 0.15, 0.01]
"""
COSTLY = f"""\
studies:
  costly:
    model:
      predict: decay.py:logged
      vectorized: false
      calls: 60
      batch: 12
{COMMON}    fit: {{}}
"""
SHARED = f"""\
  shared:
    model:
      predict: decay.py:decay
{COMMON}    fit: {{restarts: 2, starts: 8}}
    select:
      {{jobs: 2, maps: false, candidates: {{a: {{fix: {{rate: 1}}}}, b: {{fix: {{amplitude: 1}}}},
        c: {{fix: {{rate: 2, amplitude: 1}}}}}}}}
"""
BOX, DATA = {"amplitude": (0, 1), "rate": (0.1, 3)}, [0.62, 0.33, 0.15, 0.01]


def decay(theta):
    return theta[..., :1] * np.exp(-theta[..., 1:] * np.array([0.3, 1, 2, 4]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Killed amid a batch on two cores, and then resumed with each batch shared between jobs."""
    folder = tmp_path_factory.mktemp("costly")
    for name, text in {"decay.py": MODEL, "study.yaml": COSTLY, "calls.log": ""}.items():
        (folder / name).write_text(text)
    held = {"cwd": folder, "env": os.environ | {"HOLD": "1"}, "start_new_session": True}
    process = subprocess.Popen([PRIORSMITH, *RUN], **held)
    while process.poll() is None and len(list(folder.glob("waiting_*"))) < 2:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (folder / "study.yaml").write_text(
        COSTLY.replace("batch: 12", "batch: 12\n      jobs: 2") + SHARED
    )
    run(folder, *RUN, "--unlock")
    run(folder, *RUN)
    return folder


def summary(folder, study, section):
    return json.loads((folder / "results" / study / section / "summary.json").read_text())


def test_a_killed_run_repeats_no_finished_call_and_gives_the_unbroken_numbers(folder):
    calls, found = (folder / "calls.log").read_text().splitlines(), summary(folder, "costly", "fit")
    assert 14 < found["calls"] == len(set(calls)) == len(calls) <= 60
    model = ps.Model(decay, BOX, ps.Gaussian(0.1), vectorized=False, calls=60, batch=12)
    assert found["log_evidence"] == pytest.approx(ps.fit(model, DATA).log_evidence, abs=1e-9)
    assert found["emulator"]["error"] <= found["log_evidence_error"] < 0.05
    shares = [len(np.load(path)) for path in folder.glob("results/costly/emulation/*/calls_*.npy")]
    assert sum(shares) in (len(calls) - 14, len(calls) - 15)


def test_restarts_and_candidates_as_jobs_give_the_numbers_of_one_process(folder):
    model = ps.Model(decay, BOX, ps.Gaussian(0.1))
    alone, found = ps.fit(model, DATA, restarts=2, starts=8), summary(folder, "shared", "fit")
    assert found["log_evidence"] == pytest.approx(alone.log_evidence, abs=1e-9)
    assert found["calls"] == pytest.approx(alone.calls, abs=5)
    fixed = {"a": {"rate": 1}, "b": {"amplitude": 1}, "c": {"rate": 2, "amplitude": 1}}
    table = ps.select(model, {name: ps.Candidate(fix=fix) for name, fix in fixed.items()}, DATA)
    written = np.genfromtxt(
        folder / "results/shared/select/scores.csv", delimiter=",", usecols=(1, 2, 3)
    )
    columns = table.to_columns()
    expected = np.column_stack([columns[key] for key in list(columns)[1:4]])
    assert written[1:] == pytest.approx(expected, abs=1e-9)
    assert len(list(folder.glob("results/shared/select/shares/*.npz"))) == 4
