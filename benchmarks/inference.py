"""NSNRE beside swyft and sbi, and its sampler beside UltraNest. One thread; imports are not timed.

python benchmarks/inference.py peers --tasks A C     # accuracy against simulations and seconds
python benchmarks/inference.py sampler
python benchmarks/inference.py many --tasks C       # one estimator, and 1,000 further observations
"""

import argparse
import logging
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from inference_tasks import Task, gaussian_kl, make_task
from matplotlib.figure import Figure

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.figures.style import save_figure, styled
from priorsmith.nested.importance import refine
from priorsmith.nested.sampler import nested_sample
from priorsmith.nsnre.loop import infer
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable

OUTPUT = Path(__file__).parent / "output"
Method = Callable[[Task, int, int], WeightedPoints]


def nsnre(task: Task, simulations: int, seed: int) -> WeightedPoints:
    return infer(task.simulator, task.observation, seed=seed, simulations=simulations).posterior


def compare(options: argparse.Namespace) -> None:
    from inference_peers import sbi_snpe, swyft_tmnre

    methods: dict[str, Method] = {
        "priorsmith": nsnre,
        "swyft": swyft_tmnre,
        "sbi": partial(sbi_snpe, estimator=options.sbi_estimator),
    }
    nsnre(make_task("A", 0), 100, 0)  # the first call imports
    rows = []
    print("| Task | Method | Simulations | KL | CPU seconds |\n|---|---|---|---|---|")
    for name in options.tasks:
        task = make_task(name, options.seed)
        for method in options.methods:
            for simulations in options.budgets if method == "priorsmith" else options.peer_budgets:
                start = time.process_time()
                posterior = methods[method](task, simulations, options.seed)
                seconds = time.process_time() - start
                kl = gaussian_kl(task.exact, posterior)
                rows.append((name, method, simulations, kl, seconds))
                print(
                    f"| {name} | {method} | {simulations:,} | {kl:.3g} | {seconds:.1f} |",
                    flush=True,
                )
    runs = pd.DataFrame(rows, columns=["task", "method", "simulations", "KL", "seconds"])
    runs.to_csv(OUTPUT / "inference_peers.csv", index=False)
    save_figure(accuracy_figure(runs), [OUTPUT / "inference_peers.png"])


@styled
def accuracy_figure(runs: pd.DataFrame) -> Figure:
    tasks = runs["task"].unique()
    figure = Figure(figsize=(2.3 * len(tasks) + 0.6, 4.6))
    grid = figure.subplots(2, len(tasks), sharey=True, sharex="row", squeeze=False)
    for panels, task in zip(grid.T, tasks, strict=True):
        methods = runs[runs["task"] == task].groupby("method", sort=False)
        for axes, cost, label in zip(
            panels, ("simulations", "seconds"), ("Simulations", "CPU seconds"), strict=True
        ):
            for (method, rows), marker in zip(methods, "os^", strict=False):
                axes.loglog(rows[cost], rows["KL"], marker=marker, label=method)
            axes.set_xlabel(label)
            axes.tick_params(which="minor", labelbottom=False)
        panels[0].set_title(f"Task {task}")
    figure.supylabel("KL from the exact posterior (nats)", fontsize=9)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def samplers(options: argparse.Namespace) -> None:
    """Both sample one round's ratio over the whole prior; ours matches UltraNest's sample size."""
    import ultranest

    logging.getLogger("ultranest").addHandler(logging.NullHandler())
    print("| Task | Sampler | CPU seconds | Effective samples | log Z | KL |\n" + "|---" * 6 + "|")
    for name in options.tasks:
        task = make_task(name, options.seed)
        space = task.simulator.space
        fit = infer(task.simulator, task.observation, simulations=6000, rounds=1).marginals[0].fit
        assert fit is not None
        log_ratio = RatioEstimator(fit.ratio).for_observation(task.observation)

        def on_cube(unit: Array) -> Array:
            return log_ratio(space.from_unit(unit))  # noqa: B023

        np.random.seed(options.seed)  # noqa: NPY002
        start = time.process_time()
        peer = ultranest.ReactiveNestedSampler(list(space.names), on_cube, vectorized=True).run(
            min_num_live_points=400, show_status=False, viz_callback=False
        )
        middle = time.process_time()
        theirs = peer["weighted_samples"]
        wanted = int(1 / (theirs["weights"] ** 2).sum())
        run = nested_sample(on_cube, space.dimension, live_points=250 + 15 * space.dimension)
        ours = refine(on_cube, run, effective_samples=wanted)
        for label, seconds, unit, weights, log_evidence in (
            (
                "priorsmith",
                time.process_time() - middle,
                ours.points,
                ours.weights,
                ours.log_evidence,
            ),
            ("UltraNest", middle - start, theirs["points"], theirs["weights"], peer["logz"]),
        ):
            found = WeightedPoints(space.names, space.from_unit(unit), weights)
            size, kl = found.effective_sample_size, gaussian_kl(task.exact, found)
            cells = f"{size:.0f} | {log_evidence:.2f} | {kl:.3f}"
            print(f"| {name} | {label} | {seconds:.2f} | {cells} |", flush=True)


def many(options: argparse.Namespace) -> None:
    """Observations from the prior, so that the truth's ranks in their posteriors are uniform."""
    print(
        "| Task | CPU seconds | Trusted | 90% intervals that hold the truth |\n" + "|---" * 4 + "|"
    )
    for name in options.tasks:
        task, rng = make_task(name, options.seed), np.random.default_rng(options.seed)
        estimator = infer(task.simulator, task.observation, rounds=1).estimator()
        truths = task.simulator.space.sample(1000, rng)
        data, start = task.simulator.run(truths, options.seed), time.process_time()
        found = estimator.posteriors(data)
        seconds, trusted = time.process_time() - start, np.mean([each.trusted for each in found])
        low, high = np.stack([each.posterior.quantiles([0.05, 0.95]) for each in found], axis=1)
        held = ((low < truths) & (truths < high)).mean()
        print(f"| {name} | {seconds:.0f} | {trusted:.1%} | {held:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {"peers": compare, "sampler": samplers, "many": many}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tasks", nargs="+", default=["A", "B", "C", "D"])
    parser.add_argument("--methods", nargs="+", default=["priorsmith", "swyft", "sbi"])
    parser.add_argument("--budgets", nargs="+", type=int, default=[1000, 2000, 10_000])
    parser.add_argument("--peer-budgets", nargs="+", type=int, default=[10_000])
    parser.add_argument("--sbi-estimator", default="maf", choices=["maf", "nsf", "mdn"])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    OUTPUT.mkdir(exist_ok=True)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    with repeatable(options.seed):
        parts[options.part](options)


if __name__ == "__main__":
    main()
