"""NSNRE's accuracy with its default settings, on tasks whose exact posteriors are known.

    python benchmarks/inference_accuracy.py --sbibm data/sbibm
    python benchmarks/inference_accuracy.py --tasks B C --simulations 3000

Each seed draws a new observation and new simulations. With --sbibm, the folder that holds
TASK/observation.csv and TASK/reference_posterior_samples.csv.bz2 (each task's first observation in
the sbibm package, Lueckmann et al. 2021), those four tasks use the published ones instead.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from inference_tasks import SBIBM, SIGNALS, c2st, gaussian_kl, make_task

from priorsmith.core.points import WeightedPoints
from priorsmith.nsnre.loop import infer

OUTPUT = Path(__file__).parent / "output"
BUDGETS = {"A": 4000} | dict.fromkeys(["B", "C", "D", "E", *SBIBM], 10_000) | {"marginals": 20_000}
INTEREST = ["theta_1", "theta_2", "theta_3"]


def measure(name: str, simulations: int, seed: int, options: argparse.Namespace) -> dict:
    task = make_task(name, seed, options.sbibm)
    marginals = INTEREST if name == "marginals" else []
    start = time.process_time()
    result = infer(
        task.simulator, task.observation, seed=seed, simulations=simulations, marginals=marginals
    )
    seconds, posterior = time.process_time() - start, result.posterior
    if marginals:
        alone = [WeightedPoints((), posterior.points[:, [i]], posterior.weights) for i in range(3)]
        kl = max(gaussian_kl(task.exact[:, [i]], points) for i, points in enumerate(alone))
    else:
        kl = gaussian_kl(task.exact, posterior)
    signs = (posterior.points[:, 2:4] > 0) @ [1, 2] if name == "slcp" else None
    return {
        "task": name.rstrip("123456"),
        "case": f"{name}, seed {seed}",
        "simulations": simulations,
        "KL": kl,
        "C2ST": c2st(task.exact, posterior, folds=options.folds) if name in SBIBM else np.nan,
        "lightest mode": np.nan
        if signs is None
        else np.bincount(signs, posterior.weights, 4).min(),
        "mass cut away": 1 - result.in_region(task.exact[:20_000], task.simulator.space).mean(),
        "effective samples": result.effective_sample_size,
        "CPU seconds": seconds,
        "warnings": "; ".join(result.warnings),
    }


def table(runs: pd.DataFrame) -> str:
    lines = [
        "| Task | Simulations | Runs | KL: median, worst | C2ST: median, worst "
        "| Most mass cut away | Fewest effective samples | Runs with a warning | CPU seconds |",
        "|---" * 9 + "|",
    ]
    for (name, simulations), rows in runs.groupby(["task", "simulations"], sort=False):
        spans = [
            f"{rows[key].median():.3f}, {rows[key].max():.3f}" if rows[key].notna().any() else ""
            for key in ("KL", "C2ST")
        ]
        cells = [name, f"{simulations:,}", len(rows), *spans, f"{rows['mass cut away'].max():.2g}"]
        cells += [f"{rows['effective samples'].min():,.0f}", (rows["warnings"] != "").sum()]
        lines.append(
            "| " + " | ".join(map(str, cells)) + f" | {rows['CPU seconds'].median():.0f} |"
        )
    if runs["lightest mode"].notna().any():
        lines.append(f"\nThe lightest of slcp's four modes held {runs['lightest mode'].min():.3f}.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tasks", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--simulations", type=int, help="in place of each task's own budget")
    parser.add_argument("--sbibm", type=Path)
    parser.add_argument("--folds", type=int, default=5, help="how many of C2ST's five folds to run")
    parser.add_argument("--name", default="inference_accuracy", help="of the CSV of all runs")
    options = parser.parse_args()
    OUTPUT.mkdir(exist_ok=True)
    runs = []
    for task in options.tasks:
        names = [f"{task}{i + 1}" for i in range(len(SIGNALS))] if task in ("C", "E") else [task]
        for name in names:
            for seed in options.seeds:
                runs.append(measure(name, options.simulations or BUDGETS[task], seed, options))
                print(f"{runs[-1]['case']}: KL {runs[-1]['KL']:.3f}", file=sys.stderr)
                pd.DataFrame(runs).to_csv(OUTPUT / f"{options.name}.csv", index=False)
    print(table(pd.DataFrame(runs)))


if __name__ == "__main__":
    main()
