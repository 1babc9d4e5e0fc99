"""NSNRE's accuracy and verdict with its default settings, on tasks with known posteriors.

    python benchmarks/inference_accuracy.py raw --theoph data/Theoph.csv
    python benchmarks/inference_accuracy.py sbibm --sbibm data/sbibm --simulations 1000
    python benchmarks/inference_accuracy.py B C --simulations 3000

Each seed draws a new observation and new simulations. Seed 1 takes a published observation where
there is one: from --theoph (R's `Theoph` table), and from --sbibm, which has a folder of the sbibm
package's files for each task (Lueckmann et al. 2021).
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from inference_tasks import RAW_TASKS, SBIBM, SIGNALS, Task, c2st, gaussian_kl, make_task

from priorsmith.core.points import WeightedPoints
from priorsmith.nsnre.loop import infer
from priorsmith.nsnre.result import Inference

OUTPUT = Path(__file__).parent / "output"
SUITES = {"smooth": list("ABCDE"), "raw": [*RAW_TASKS, "population"], "sbibm": list(SBIBM)}
OTHERS = ["marginals", "thirty", "C_shuffled"]
BUDGETS = {"A": 4000, "marginals": 20_000, "thirty": 50_000}
INTEREST = ["theta_1", "theta_2", "theta_3"]
NEAR = 0.02  # of the exact set, where there is no noise


def measure(name: str, seed: int, options: argparse.Namespace) -> dict:
    """Tasks C and E take their six signals in turn."""
    signal = f"{name[0]}{(seed - 1) % len(SIGNALS) + 1}{name[1:]}" if name[0] in "CE" else name
    task = make_task(signal, seed, options.sbibm, options.theoph)
    simulations = options.simulations or BUDGETS.get(name, 10_000)
    marginals = INTEREST if name == "marginals" else []
    start = time.process_time()
    result = infer(
        task.simulator, task.observation, seed=seed, simulations=simulations, marginals=marginals
    )
    seconds = time.process_time() - start
    compared = name in SBIBM and options.folds
    return {
        "task": name,
        "seed": seed,
        "simulations": simulations,
        **errors(task, result.posterior),
        "C2ST": c2st(task.exact, result.posterior, options.points, options.folds)
        if compared
        else np.nan,
        "cut away": 1 - result.in_region(task.exact[:5000], task.simulator.space).mean(),
        "trusted": result.trusted,
        "CPU seconds": seconds,
        "estimator": estimator_of(result),
        "warnings": "; ".join(result.warnings),
    }


def errors(task: Task, posterior: WeightedPoints) -> dict[str, float]:
    points, weights, exact = posterior.points, posterior.weights, task.exact
    if (count := points.shape[1]) < exact.shape[1]:
        alone = [WeightedPoints((), points[:, [i]], weights) for i in range(count)]
        return {"KL": max(gaussian_kl(exact[:, [i]], one) for i, one in enumerate(alone))}
    found = {
        "KL": gaussian_kl(exact, posterior),
        "shift": np.abs((posterior.mean() - exact.mean(axis=0)) / exact.std(axis=0)).max(),
        "width": np.abs(posterior.standard_deviation() / exact.std(axis=0) - 1).max(),
    }
    if task.mode is not None:
        theirs = np.bincount(task.mode(exact), minlength=200) / len(exact)
        found["mode"] = np.abs(np.bincount(task.mode(points), weights, 200) - theirs).max()
    if task.distance is not None:
        found["off the set"] = weights[task.distance(points) > NEAR].sum()
    return found


def estimator_of(result: Inference) -> str:
    """Which parts did the work in the last round."""
    last = result.summary()["history"][-1]["estimators"][0]
    return ", ".join([last["route"], last["noise"], *last["parts"]])


def table(runs: pd.DataFrame) -> str:
    spans = [key for key in ("KL", "C2ST") if runs[key].notna().any()]
    worst = [key for key in ("shift", "width", "mode", "off the set", "cut away") if key in runs]
    heads = ["Task", "Simulations", *(f"{key}: median, worst" for key in spans)]
    heads += [*(f"Worst {key}" for key in worst), "Trusted", "CPU seconds", "Estimator"]
    lines = [heads, ["---"] * len(heads)]
    for (name, simulations), rows in runs.groupby(["task", "simulations"], sort=False):
        cells = [name, f"{simulations:,}"]
        cells += [f"{rows[key].median():.3f}, {rows[key].max():.3f}" for key in spans]
        cells += [f"{rows[key].max():.2g}".replace("nan", "") for key in worst]
        cells += [f"{rows['trusted'].sum()} of {len(rows)}", f"{rows['CPU seconds'].median():.0f}"]
        lines.append([*cells, rows["estimator"].mode()[0]])
    wrong, right = runs[runs["KL"] > 0.3], runs[runs["KL"] <= 0.1]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines) + (
        f"\n\nOf {len(runs)} runs, {len(wrong)} had KL > 0.3, and {wrong['trusted'].sum()} of "
        f"those were trusted; {len(right)} had KL ≤ 0.1, and {(~right['trusted']).sum()} of those "
        "were not."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [*SUITES, *(name for suite in SUITES.values() for name in suite), *OTHERS]
    parser.add_argument("tasks", nargs="+", choices=names, metavar="TASK", help=", ".join(names))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--simulations", type=int, help="in place of each task's own budget")
    parser.add_argument("--sbibm", type=Path)
    parser.add_argument("--theoph", type=Path)
    parser.add_argument("--folds", type=int, default=1, help="how many of C2ST's five to run")
    parser.add_argument("--points", type=int, default=10_000, help="of each posterior, for C2ST")
    parser.add_argument("--name", default="inference_accuracy", help="of the CSV of all runs")
    options = parser.parse_args()
    OUTPUT.mkdir(exist_ok=True)
    warm = make_task("A", 0)
    infer(warm.simulator, warm.observation, simulations=100, samples=100)  # the first call imports
    runs = []
    for name in [task for entry in options.tasks for task in SUITES.get(entry, [entry])]:
        for seed in options.seeds:
            runs.append(measure(name, seed, options))
            print(f"{name}, seed {seed}: KL {runs[-1]['KL']:.3f}", file=sys.stderr)
            pd.DataFrame(runs).to_csv(OUTPUT / f"{options.name}.csv", index=False)
    print(table(pd.DataFrame(runs)))


if __name__ == "__main__":
    main()
