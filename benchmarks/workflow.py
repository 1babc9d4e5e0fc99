"""What the workflow itself costs, and how it uses a second core. Needs two idle cores.

python benchmarks/workflow.py [PART ...]
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml
from breadth import BIN, HILL, ROOT, formula, timed

from priorsmith.storage.simulations import read_simulations, write_simulations

Comparison = tuple[str, float, str, float]  # ours and its seconds; the yardstick and its seconds
SNAKEMAKE = [str(BIN / "snakemake"), "--snakefile", str(ROOT / "Snakefile")]
SLOW = """\
import time
def simulate(theta, rng):
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass
    return theta + rng.normal()
"""


def fastest(action: Callable[[], object], repeats: int = 5) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def write_studies(folder: Path, studies: dict[str, object]) -> list[str]:
    (folder / "hill.py").write_text(HILL)
    (folder / "study.yaml").write_text(yaml.safe_dump({"studies": studies}, sort_keys=False))
    return [*SNAKEMAKE, "--configfile", "study.yaml"]


def on_one_and_two_cores(name: str, command: list[str], folder: Path, *targets: str) -> Comparison:
    seconds = []
    for cores in ("1", "2"):
        for made in ("results", "simulations", ".snakemake"):
            shutil.rmtree(folder / made, ignore_errors=True)
        seconds.append(timed([*command, "--cores", cores, *targets], folder)[0])
    return f"{name}, one core", seconds[0], "two cores", seconds[1]


def imports(folder: Path) -> Comparison:
    ours, theirs = (
        fastest(lambda code=code: timed([sys.executable, "-c", code], folder))
        for code in (
            "from priorsmith import Model, Gaussian, optimal_prior, channel_capacity",
            "import scipy.optimize",
        )
    )
    return (
        "import of `Model`, `Gaussian`, `optimal_prior`, `channel_capacity`",
        ours,
        "`import scipy.optimize`",
        theirs,
    )


def idle(folder: Path) -> Comparison:
    study = {"model": formula(2, 0.1)[0], "prior": {}, "select": {}}
    command = [*write_studies(folder, {"s": study}), "--cores", "2"]
    timed(command, folder)
    (folder / "Empty").write_text("rule all:\n    input: 'hill.py'\n")
    empty = [SNAKEMAKE[0], "--snakefile", "Empty", "--cores", "2"]
    ours, theirs = fastest(lambda: timed(command, folder)), fastest(lambda: timed(empty, folder))
    return "a run with nothing to do", ours, "an empty workflow", theirs


def studies(folder: Path) -> Comparison:
    twelve: dict[str, object] = {
        f"s{i}": {"model": formula(2, 0.03 + 0.005 * i)[0], "prior": {}} for i in range(12)
    }
    return on_one_and_two_cores("twelve studies", write_studies(folder, twelve), folder)


def simulation(folder: Path) -> Comparison:
    (folder / "slow.py").write_text(SLOW)
    model = {"simulate": "slow.py:simulate", "vectorized": False, "parameters": {"a": [0, 1]}}
    study = {"model": model, "observation": [0.5], "infer": {"simulations": 1200, "rounds": 1}}
    shares = [f"results/s/infer/round_1/simulations_{part}.npy" for part in (1, 2)]
    command = write_studies(folder, {"s": study})
    return on_one_and_two_cores(
        "1,200 simulations of 50 ms, with start-up", command, folder, *shares
    )


def reading(folder: Path) -> Comparison:
    rows = np.random.default_rng(0).random((1_000_000, 105))
    np.save(folder / "plain.npy", rows)
    paths = [folder / f"{i}.npy" for i in range(160)]
    for path, chunk in zip(paths, np.split(rows, len(paths)), strict=True):
        write_simulations(path, chunk[:, :5], chunk[:, 5:])
    ours, theirs = (
        fastest(lambda: read_simulations(paths)),
        fastest(lambda: np.load(folder / "plain.npy")),
    )
    return "reading a million stored simulations of 100 numbers", ours, "`numpy.load`", theirs


def paper(folder: Path) -> Comparison:
    seconds, megabytes = timed([*SNAKEMAKE, "--cores", "2"], folder)
    return (
        f"a cold run of both sources (largest job {megabytes:.0f} MB)",
        seconds,
        "three minutes",
        180,
    )


# `reading` is last, since a child process inherits its parent's peak memory.
PARTS = {part.__name__: part for part in (imports, idle, studies, simulation, paper, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    print("| Measured | Seconds | Against | Seconds | Ratio |\n" + "|---" * 5 + "|")
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            name, ours, yardstick, theirs = PARTS[part](Path(folder))
        print(
            f"| {name} | {ours:.2f} | {yardstick} | {theirs:.2f} | {ours / theirs:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
