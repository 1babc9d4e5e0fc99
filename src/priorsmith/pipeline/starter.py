"""`priorsmith init`: a small study to edit."""

import shlex
from pathlib import Path

from priorsmith.core.errors import InputError
from priorsmith.pipeline.schema import schema_text

MODEL = '''import numpy as np


def predict(theta, times):
    """One row of predictions for each row of theta: (n, 2) -> (n, len(times))."""
    amplitude, rate = theta[:, :1], theta[:, 1:]
    return amplitude * np.exp(-rate * times)
'''
DATA = """time,signal
0.5,0.52
2,0.17
"""
STUDY = """# yaml-language-server: $schema=study.schema.json
seed: 1
studies:
  decay:
    model:
      predict: model.py:predict
      args:
        times: {file: data.csv, column: time}
      parameters:                  # in the order of theta's columns
        amplitude: [0, 1]
        rate: {distribution: loguniform, a: 0.1, b: 10}
      noise: {kind: gaussian, sigma: 0.05}
    observation: {file: data.csv, column: signal}
    prior: {}                      # what can this experiment resolve?
    select:                        # which model do the data prefer?
      candidates:
        full: {}
        unit_rate: {fix: {rate: 1}}
    infer: {simulations: 4000}     # what are the parameters?
"""


def write_starter(folder: str = ".") -> str:
    """Writes the files, none of which may exist, and returns what to do next."""
    files = {
        "study.yaml": STUDY,
        "model.py": MODEL,
        "data.csv": DATA,
        "study.schema.json": schema_text(),
    }
    for name in files:
        if Path(folder, name).exists():
            raise InputError(
                f"'{Path(folder, name)}' exists already; name a new folder: priorsmith init FOLDER"
            )
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")
    enter = "" if folder == "." else f"cd {shlex.quote(folder)} && "
    command = f"{enter}priorsmith --cores 2 --configfile study.yaml"
    return f"Wrote {', '.join(files)}. Run them with:\n  {command}"
