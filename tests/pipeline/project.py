"""A small project on disk, and ways to run it as a user does."""

import json
import re
import subprocess
import sys
from pathlib import Path

PRIORSMITH = str(Path(sys.executable).with_name("priorsmith"))
RUN = ["--configfile", "study.yaml", "--cores", "2"]

STUDY = """\
seed: 3
studies:
  decay:
    model:
      predict: decay.py:predict
      args: {times: {file: times.csv}}
      parameters: {"λ": [0, 1], "50% a$b": [0.1, 3]}
      noise: {kind: gaussian, sigma: 1/10}
    observation: {file: decay.csv, column: signal}
    prior: {tolerance: 1e-6}
    select:
      candidates:
        full: {}
        "<b>{{slow}}": {fix: {"50% a$b": 0.1}}
  counted:
    model:
      simulate: counted.py:simulate
      args: {seconds: 0}
      parameters: {mean: [-5, 5]}
    observation: [1, 1.2]
    infer: {simulations: 1200, rounds: 2, tolerance: 0, samples: 2000}
"""
FILES = {
    "study.yaml": STUDY,
    "times.csv": "0.5\n2\n",
    "decay.csv": "t,signal\n0.5,0.5\n2,0.2\n",
    "shape.py": "from numpy import exp\nscale = float(open('SCALE').read())\n",
    "SCALE": "1",
    "width.txt": "0.3",
    "decay.py": """\
import shape
def predict(theta, times):
    return shape.scale * theta[:, :1] * shape.exp(-theta[:, 1:] * times)
""",
    "counted.py": """\
import time
def simulate(theta, rng, seconds):
    print("chatter")
    with open("calls.log", "a") as log:
        log.write(f"{len(theta)}\\n")
    time.sleep(seconds)
    return theta + float(open("width.txt").read()) * rng.normal(size=(len(theta), 2))
""",
}


def write_project(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run(folder, *arguments, succeeds=True, command=PRIORSMITH, **options):
    """What the command printed."""
    done = subprocess.run(
        [command, *arguments], cwd=folder, capture_output=True, text=True, **options
    )
    printed = done.stdout + done.stderr
    assert (done.returncode == 0) == succeeds, printed
    return printed


def pending_rules(folder, **options):
    """The rules that a run would start."""
    printed = run(folder, *RUN, "--dry-run", **options)
    return set(re.findall(r"^(?:local)?rule (\w+):", printed, re.MULTILINE)) - {"all"}


def simulated(folder):
    """The size of each call that the simulator has had."""
    log = folder / "calls.log"
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def numbers(folder):
    """Every table and summary, less the timings."""
    results = folder / "results"
    found = {str(path.relative_to(results)): path.read_text() for path in results.rglob("*.csv")}
    for path in results.rglob("summary.json"):
        summary = json.loads(path.read_text())
        found[str(path.relative_to(results))] = {
            k: v for k, v in summary.items() if "seconds" not in k
        }
    return found
