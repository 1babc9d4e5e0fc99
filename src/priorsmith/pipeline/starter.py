"""`priorsmith init`: a study to edit, made from what the user has."""

import json
import os
import shlex
from pathlib import Path

from priorsmith.core.errors import InputError
from priorsmith.core.text import existing_file
from priorsmith.pipeline.schema import schema_text

Files = dict[str, str]
_HEAD = "# yaml-language-server: $schema=study.schema.json\nseed: 1\nstudies:\n"

DECAY = {
    "study.yaml": """\
  decay:
    model:
      predict: model.py:predict
      args:
        times: {file: data.csv, column: time}
      parameters:                  # in the order of theta's columns, each with its range
        amplitude: [0, 2]
        rate: {distribution: loguniform, a: 0.02, b: 5}
        background: [0, 0.5]
        sigma: {distribution: loguniform, a: 0.01, b: 0.3}
      noise: {kind: gaussian, sigma: sigma}   # its width is unknown too
    observation: {file: data.csv, column: signal}
    fit:                           # what are the parameters?
      predict: {args: {times: [10]}}
    select:                        # which model do the data prefer?
      candidates:
        with_background: {prior: given}
        no_background: {prior: given, fix: {background: 0}}
    # prior: {}                    # what can this experiment resolve?
""",
    "model.py": '''import numpy as np


def predict(theta, times):
    """One row of predictions for each row of theta: (n, 4) -> (n, len(times))."""
    amplitude, rate, background = theta[:, 0:1], theta[:, 1:2], theta[:, 2:3]
    return amplitude * np.exp(-rate * times) + background
''',
    "data.csv": """\
# Made up: amplitude 1.1, rate 0.7, background 0.15 and noise of 0.04.
time,signal
0,1.264
0.25,1.106
0.5,0.938
0.75,0.749
1,0.732
1.5,0.553
2,0.400
2.5,0.364
3,0.299
4,0.229
5,0.184
6,0.188
7,0.129
8,0.148
""",
}

POPULATION = {
    "study.yaml": """\
  population:
    model:
      simulate: model.py:simulate
      args:
        days: {file: data.csv, column: day}
      parameters:                  # in the order of theta's columns, each with its range
        growth: [0.2, 1.2]
        capacity: [100, 600]
    observation: {file: data.csv, column: count}
    infer: {simulations: 4000}     # what are the parameters?
""",
    "model.py": '''import numpy as np


def simulate(theta, rng, days):
    """One row of random data for each row of theta: (n, 2) -> (n, len(days)).

    A population grows by chance towards its capacity, and half of it is seen on each day.
    """
    growth, capacity = theta[:, 0], theta[:, 1]
    size, sizes = np.full(len(theta), 20), []
    for _ in range(int(days.max()) + 1):
        sizes.append(size)
        size = rng.poisson(size * np.exp(growth * (1 - size / capacity)))
    return rng.binomial(np.column_stack(sizes)[:, days.astype(int)], 0.5)
''',
    "data.csv": """\
# Made up: growth 0.6 and capacity 300.
day,count
1,16
2,28
3,43
4,48
5,63
6,94
7,128
8,134
9,168
10,163
11,183
12,154
""",
}


def write_starter(
    folder: str = ".",
    *,
    formula: str | None = None,
    data: str | None = None,
    simulator: bool = False,
    petab: str | None = None,
) -> str:
    """Writes the files, none of which may exist, and returns what to do next."""
    if bool(formula) != bool(data):
        raise InputError('give both: --data rates.csv --formula "rate = V * conc / (K + conc)"')
    files, first = POPULATION if simulator else DECAY, "Run them"
    if formula and data:
        from priorsmith.pipeline.formula import formula_files

        files = formula_files(formula, data, _seen_from(folder, data))
        first = "Set the parameters' ranges in study.yaml, and run it"
    elif petab:
        model = f"    model: {{petab: {_seen_from(folder, petab)}}}\n"
        files = {"study.yaml": f"  problem:\n{model}    fit: {{}}\n"}
    files = files | {"study.yaml": _HEAD + files["study.yaml"], "study.schema.json": schema_text()}
    _write_new(folder, files)
    enter = "" if folder == "." else f"cd {shlex.quote(folder)} && "
    command = f"{enter}priorsmith --cores 2 --configfile study.yaml"
    return f"Wrote {', '.join(files)}. {first} with:\n  {command}"


def _seen_from(folder: str, file: str) -> str:
    """The path from `folder`, quoted for YAML."""
    path = os.path.relpath(existing_file(file).resolve(), Path(folder).resolve())
    return json.dumps(path, ensure_ascii=False)


def _write_new(folder: str, files: Files) -> None:
    for name in files:
        if Path(folder, name).exists():
            raise InputError(
                f"'{Path(folder, name)}' exists already; name a new folder: priorsmith init FOLDER"
            )
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")
