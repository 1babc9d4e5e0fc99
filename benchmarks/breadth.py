"""Every feature through every interface, at a usual size and at ten times that.

python benchmarks/breadth.py [FEATURE ...] [--interfaces python snakemake priorsmith]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
RUN = ["--cores", "1", "--configfile", "study.yaml"]
COMMANDS = {
    "python": [sys.executable, "call.py"],
    "snakemake": [str(BIN / "snakemake"), "--snakefile", str(ROOT / "Snakefile"), *RUN],
    "priorsmith": [str(BIN / "priorsmith"), *RUN],
}
# A dose-response curve, on which no default was tuned; `solve` is the same curve as an ODE.
HILL = """\
import numpy as np
BOX = {"top": (0.2, 1), "log_half": (-1, 1)}
def predict(theta, count):
    return theta[:, :1] / (1 + np.exp(2 * (theta[:, 1:] - np.linspace(-0.7, 0.9, count))))
def respond(theta, doses):
    return theta[:, :1] / (1 + np.exp(2 * (theta[:, 1:] - doses)))
def simulate(theta, rng, count):
    return rng.binomial(30, predict(theta, count))
def cells(theta, rng, count):
    return rng.gamma(10 * theta[:, :1], 0.1, (len(theta), count)) + theta[:, 1:]
def solve(point, count):
    from scipy.integrate import solve_ivp
    top, start = point[0], 1 / (1 + np.exp(2 * point[1] + 1.4))
    times = np.linspace(0, 1.6, count)
    return top * solve_ivp(lambda t, y: 2 * y * (1 - y), (0, 1.6), [start], t_eval=times).y[0]
"""
PREAMBLE = "import numpy as np, priorsmith as ps, hill\n"
BOX = {"top": [0.2, 1], "log_half": [-1, 1]}
Case = tuple[dict[str, Any], str]  # a study, and the Python call that does the same


def formula(count: int, sigma: float, function: str = "predict") -> Case:
    options = {"args": {"count": count}, "vectorized": function == "predict"}
    noise = {"kind": "gaussian", "sigma": float(sigma)}
    model = {"predict": f"hill.py:{function}", "parameters": BOX, "noise": noise, **options}
    return model, f"ps.Model(hill.{function}, hill.BOX, ps.Gaussian({sigma}), **{options})"


def simulator() -> Case:
    model = {"simulate": "hill.py:simulate", "args": {"count": 4}, "parameters": BOX}
    return model, "ps.Simulator(hill.simulate, hill.BOX, args={'count': 4})"


def prior(model: Case, **settings: int) -> Case:
    return {"model": model[0], "prior": settings}, f"ps.optimal_prior({model[1]}, **{settings})"


def select(model: Case, data: list[float], **settings: int) -> Case:
    candidates = {"full": {"prior": "given"}, "fixed": {"prior": "given", "fix": {"top": 1}}}
    study = {
        "model": model[0],
        "observation": data,
        "select": {"candidates": candidates, **settings},
    }
    made = f"{{name: ps.Candidate(**given) for name, given in {candidates}.items()}}"
    return study, f"ps.select({model[1]}, {made}, {data}, **{settings})"


def select_formula(count: int, folder: Path) -> Case:
    return select(formula(count, 0.1), noisy_curve(count))


def noisy_curve(count: int) -> list[float]:
    clean = 0.8 / (1 + np.exp(-2 * np.linspace(-0.7, 0.9, count)))
    return list(np.random.default_rng(0).normal(clean, 0.1).tolist())


def fit(count: int, folder: Path) -> Case:
    (model, made), data = formula(count, 0.1), noisy_curve(count)
    return {"model": model, "observation": data, "fit": {}}, f"ps.fit({made}, {data})"


def budgeted_fit(count: int, folder: Path) -> Case:
    (model, made), data = formula(count, 0.1, "solve"), noisy_curve(count)
    study = {"model": model | {"calls": 200}, "observation": data, "fit": {}}
    return study, f"ps.fit({made.removesuffix(')')}, calls=200), {data})"


def network(count: int, folder: Path) -> Case:
    """The same curve, as the logistic growth of a species in SBML."""
    sys.path.insert(0, str(ROOT / "tests"))
    from sbml.networks import write_sbml

    growth, start = [(None, "y", "2 * y * (1 - y)")], {"y": "1 / (1 + exp(2 * log_half + 1.4))"}
    write_sbml(folder / "hill.xml", {"y": 0}, {"log_half": 0}, growth, initial=start)
    args = {"outputs": "top * y", "times": np.linspace(0, 1.6, count).tolist()}
    noise, data = {"kind": "gaussian", "sigma": 0.1}, noisy_curve(count)
    model = {"sbml": "hill.xml", "parameters": BOX, "noise": noise, "args": args}
    made = f"ps.read_sbml('hill.xml', hill.BOX, ps.Gaussian(0.1), args={args})"
    return {"model": model, "observation": data, "fit": {}}, f"ps.fit({made}, {data})"


def search(count: int, folder: Path) -> Case:
    (model, made), data = formula(count, 0.1), noisy_curve(count)
    study = {"model": model, "observation": data, "select": {"search": {}}}
    return study, f"ps.select({made}, None, {data}, search={{}})"


def rivals(size: int, folder: Path) -> Case:
    model, names = formula(2, size**-0.5), ["jeffreys", "uniform", "projected_nml"]
    study, call = prior(model)
    return study | {"prior": {"rivals": names}}, f"{call}, ps.score_rivals({model[1]}, {names})"


def sweep(count: int, folder: Path) -> Case:
    sigmas = np.geomspace(0.08, 0.3, count).tolist()
    study = {"model": formula(2, 0.1)[0], "sweep": {"over": "noise.sigma", "values": sigmas}}
    return study, ", ".join(prior(formula(2, sigma))[1] for sigma in sigmas)


def infer(budget: int, folder: Path) -> Case:
    model, made = simulator()
    study = {"model": model, "observation": [4, 9, 15, 20], "infer": {"simulations": budget}}
    return study, f"ps.infer({made}, [4, 9, 15, 20], simulations={budget})"


def infer_set(rows: int, folder: Path) -> Case:
    """The responses of single cells at one dose, whose order says nothing."""
    responses = np.random.default_rng(0).gamma(6, 0.1, rows) + 0.3
    np.save(folder / "responses.npy", responses)
    model = {"simulate": "hill.py:cells", "args": {"count": rows}, "parameters": BOX}
    made = f"ps.Simulator(hill.cells, hill.BOX, args={{'count': {rows}}})"
    study = {
        "model": model,
        "observation": {"file": "responses.npy"},
        "infer": {"simulations": 4000},
    }
    return study, f"ps.infer({made}, np.load('responses.npy'), simulations=4000)"


def channel(inputs: int, folder: Path) -> Case:
    np.save(folder / "channel.npy", np.random.default_rng(0).dirichlet(np.full(200, 0.3), inputs))
    return {
        "model": {"channel": "channel.npy"},
        "prior": {},
    }, "ps.channel_capacity(np.load('channel.npy'))"


def samples(rows: int, folder: Path) -> Case:
    rng = np.random.default_rng(0)
    doses = rng.integers(6, size=rows)
    table = np.column_stack([doses, rng.gamma(2 + 3 * doses)])
    np.savetxt(folder / "cells.csv", table, delimiter=",", header="dose,response", comments="")
    model = {"samples": {"file": "cells.csv", "input": "dose", "outputs": ["response"]}}
    return {
        "model": model,
        "prior": {},
    }, "ps.measured_prior(*np.loadtxt('cells.csv', delimiter=',', skiprows=1).T)"


def design(count: int, folder: Path) -> Case:
    sigmas = {f"s{i}": float(sigma) for i, sigma in enumerate(np.geomspace(0.08, 0.3, count))}
    alternatives = {name: {"noise": {"sigma": sigma}} for name, sigma in sigmas.items()}
    made = ", ".join(f"'{name}': {formula(2, sigma)[1]}" for name, sigma in sigmas.items())
    return {
        "model": formula(2, 0.1)[0],
        "design": {"alternatives": alternatives},
    }, f"ps.rank_designs({{{made}}})"


def best_design(count: int, folder: Path) -> Case:
    noise, choice = {"kind": "gaussian", "sigma": 0.1}, {"arg": "doses", "bounds": [-3, 3]}
    model = {"predict": "hill.py:respond", "parameters": BOX, "noise": noise}
    asked = {"prior": "given", "optimize": choice | {"count": count}}
    made = "ps.Model(hill.respond, hill.BOX, ps.Gaussian(0.1))"
    return {"model": model, "design": asked}, f"ps.optimize_design({made}, **{asked})"


@dataclass(frozen=True)
class Feature:
    unit: str
    size: int
    make: Callable[[int, Path], Case]


FEATURES = {
    "prior": Feature("1/σ²", 400, lambda size, _: prior(formula(2, size**-0.5))),
    "sampled_prior": Feature("outputs", 20, lambda size, _: prior(formula(size, 0.04 * size**0.5))),
    "drawn_prior": Feature("1/σ", 1000, lambda size, _: prior(formula(20, 1 / size))),
    "ode_prior": Feature("1/σ²", 100, lambda size, _: prior(formula(5, size**-0.5, "solve"))),
    "rivals": Feature("1/σ²", 100, rivals),
    "sweep": Feature("values", 3, sweep),
    "channel": Feature("inputs", 2000, channel),
    "design": Feature("alternatives", 3, design),
    "best_design": Feature("measurements", 6, best_design),
    "fit": Feature("data", 100, fit),
    "budgeted_fit": Feature("data", 100, budgeted_fit),
    "sbml_fit": Feature("data", 100, network),
    "search": Feature("data", 100, search),
    "select": Feature("data", 100, select_formula),
    "long_select": Feature("data", 1000, select_formula),
    "infer": Feature("simulations", 4000, infer),
    "infer_set": Feature("rows", 100, infer_set),
    "simulator_prior": Feature(
        "simulations", 10_000, lambda n, _: prior(simulator(), simulations=n)
    ),
    "simulator_select": Feature(
        "simulations", 10_000, lambda n, _: select(simulator(), [4, 9, 15, 20], simulations=n)
    ),
    "samples": Feature("rows", 10_000, samples),
}


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of the largest process, on one thread."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with (folder / "printed.txt").open("w") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError((folder / "printed.txt").read_text())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(feature: Feature, size: int, interface: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study, call = feature.make(size, folder)
        (folder / "hill.py").write_text(HILL)
        (folder / "call.py").write_text(f"{PREAMBLE}print({call})")
        (folder / "study.yaml").write_text(
            yaml.safe_dump({"studies": {"s": study}}, sort_keys=False)
        )
        return timed(COMMANDS[interface], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    parser.add_argument("--interfaces", nargs="+", default=list(COMMANDS), choices=COMMANDS)
    options = parser.parse_args()
    print(
        "| Feature | Size | Interface | Seconds | At ×10 | Growth | MB | At ×10 |\n"
        + "|---" * 8
        + "|"
    )
    for name in options.features:
        feature = FEATURES[name]
        for interface in options.interfaces:
            (small, low), (large, high) = (
                measure(feature, feature.size * k, interface) for k in (1, 10)
            )
            print(
                f"| {name} | {feature.size:,} {feature.unit} | {interface} | {small:.1f} "
                f"| {large:.1f} | {large / small:.1f} | {low:.0f} | {high:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
