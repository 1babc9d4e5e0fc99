"""Capacities and optimal priors, beside dit and cvxpy. Times are CPU seconds on one thread.

python benchmarks/priors.py [channels] [fig_s3] [growth] [many] [--limit SECONDS]
"""

import argparse
import multiprocessing
import resource
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cvxpy
import numpy as np
from dit.algorithms import channel_capacity as dit_capacity
from scipy import optimize, special, stats
from threadpoolctl import threadpool_limits

from priorsmith import channel_capacity
from priorsmith.core.arrays import Array
from priorsmith.models.builtin import exponentials
from priorsmith.priors.atoms.grid import make_grid
from priorsmith.priors.result import OptimalPrior
from priorsmith.questions import optimal_prior
from priorsmith.settings.prior import PriorSettings

OUTPUT = Path(__file__).parent / "output"
TIMES = np.linspace(1, 5, 26)
Row = list[str]
Solver = Callable[[Array], Array]


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def gap(matrix: Array, weights: Array) -> float:
    """Any solver's answer, checked by a direct sum."""
    weights = weights.clip(min=0) / weights.clip(min=0).sum()
    values = special.rel_entr(matrix, weights @ matrix + 1e-300).sum(axis=1)
    return float(values.max() - weights @ values)


def by_dit(matrix: Array, **stop: float) -> Array:
    return dit_capacity(matrix + 1e-30, **stop)[1]  # exact zeros make it return 0 or NaN


def by_cvxpy(matrix: Array, stop: float = 1e-8) -> Array:
    weights = cvxpy.Variable(len(matrix), nonneg=True)
    information = cvxpy.sum(cvxpy.entr(weights @ matrix)) - special.entr(matrix).sum(1) @ weights
    problem = cvxpy.Problem(cvxpy.Maximize(information), [cvxpy.sum(weights) == 1])
    problem.solve("CLARABEL", tol_gap_abs=stop, tol_gap_rel=stop, tol_feas=stop)
    return weights.value


def _attempt(solver: Solver, matrix: Array, limit: int, sender: Any) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    try:
        weights, seconds = timed(lambda: solver(matrix))
        sender.send((seconds, gap(matrix, weights)))
    except cvxpy.SolverError:
        sender.send((time.process_time(), np.nan))


def attempt(solver: Solver, matrix: Array, limit: int) -> tuple[float, float]:
    """Seconds and the gap reached: infinite past `limit` seconds, and NaN if the solver failed."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_attempt, args=(solver, matrix, limit, sender))
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else (limit, np.inf)


def cell(seconds: float, reached: float) -> str:
    if np.isinf(reached):
        return f"> {seconds:g}"
    return f"{seconds:.3g} ({'failed' if np.isnan(reached) else f'{reached:.0e}'})"


def channel_matrices() -> Iterator[tuple[str, Array]]:
    rng = np.random.default_rng(0)
    for inputs, outputs in [(100, 100), (500, 200), (2000, 1000)]:
        means, data = np.linspace(0, 1, inputs)[:, None], np.linspace(-0.25, 1.25, outputs)
        kinds = {
            "random": rng.random((inputs, outputs)),
            "Gaussian": stats.norm.pdf(data, means, 0.05),
            "binomial": stats.binom.pmf(np.arange(outputs), outputs - 1, means),
            "sparse": rng.random((inputs, outputs))
            * (rng.random((inputs, outputs)) < 12 / outputs),
        }
        for kind, matrix in kinds.items():
            yield f"{kind} {inputs} × {outputs}", matrix / matrix.sum(axis=1, keepdims=True)


def channels(limit: int) -> Iterator[Row]:
    yield [
        "Channel: seconds (gap)",
        "priorsmith",
        "dit, default",
        "dit, to 1e-6",
        "cvxpy",
        "Speed-up",
    ]
    by_cvxpy(np.eye(2))  # loads its solver
    for name, matrix in channel_matrices():
        runs = [timed(partial(channel_capacity, matrix)) for _ in range(3)]
        seconds = statistics.median(run[1] for run in runs)
        default = tight = attempt(by_dit, matrix, limit)
        for stop in (1e-10, 1e-11, 1e-12, 1e-13, 1e-14):
            # dit takes no gap to reach, so its stop is tightened until the gap is.
            if 1e-6 < tight[1] < np.inf and tight[0] < 50 * seconds:
                tight = attempt(partial(by_dit, rtol=0, atol=stop), matrix, limit)
        convex = attempt(by_cvxpy, matrix, limit)
        for stop in (1e-10, 1e-12):
            if 1e-6 < convex[1] < np.inf and convex[0] < 50 * seconds:
                again = attempt(partial(by_cvxpy, stop=stop), matrix, limit)
                convex = convex if np.isnan(again[1]) else again
        # A peer that ended short of 1e-6 is counted as if it had reached it, unless it failed.
        fastest, reached = min(run for run in (tight, convex) if not np.isnan(run[1]))
        ratio = f"{'> ' * (reached > 1e-6)}{fastest / seconds:.0f}"
        ours = cell(seconds, gap(matrix, runs[0][0].weights))
        yield [name, ours, cell(*default), cell(*tight), cell(*convex), ratio]


def fig_s3(limit: int) -> Iterator[Row]:
    yield ["Two decays, σ = 1/50", "Seconds (gap)", "Share of dit's time"]
    model = exponentials.build(sigma=1 / 50)
    settings = PriorSettings.model_validate({"grid": {"spacing": 1 / 100}})
    points = 50 * make_grid(model, settings, 0).predictions
    # Data one σ apart, as far as they matter: the coarsest table that is fair to dit's answer.
    data = np.indices((62, 62)).reshape(2, -1).T - 5
    matrix = np.exp(-0.5 * ((points[:, None] - data) ** 2).sum(axis=2))
    matrix = matrix[:, matrix.max(axis=0) > np.exp(-(4.5**2) / 2)]
    peer = attempt(by_dit, matrix / matrix.sum(axis=1, keepdims=True), 6 * limit)
    yield ["dit, on the grid of Fig. S3, {} × {}".format(*matrix.shape), cell(*peer), "1"]
    for seed in range(5):
        prior, seconds = timed(partial(optimal_prior, model, seed=seed))
        name = f"priorsmith, over continuous θ, seed {seed}"
        yield [name, cell(seconds, prior.gap), f"{seconds / peer[0]:.2f}"]


def growth(_: int) -> Iterator[Row]:
    yield ["Two decays: 1/σ", "Atoms", "I", "Gap", "Seconds"]
    for length in (10, 20, 30, 50, 70, 100, 140):
        prior, seconds = timed(partial(optimal_prior, exponentials.build(sigma=1 / length)))
        numbers = [f"{prior.mutual_information:.6f}", f"{prior.gap:.0e}", f"{seconds:.2f}"]
        yield [str(length), str(len(prior.atoms)), *numbers]


def many(_: int) -> Iterator[Row]:
    yield ["d decays, 26 times", "Atoms", "I", "Gap", "Gap by a long search", "Seconds", "Peak MB"]
    priors = {}
    for d in (4, 26):
        prior, seconds = timed(partial(optimal_prior, exponentials.build(d, TIMES)))
        priors[d] = prior, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    for d, (prior, seconds, memory) in priors.items():
        numbers = [
            f"{prior.mutual_information:.4f}",
            f"{prior.gap:.4f} ± {prior.standard_error:.4f}",
        ]
        audited = f"{long_search(prior, d) - prior.mutual_information:.4f}"
        yield [str(d), str(len(prior.atoms)), *numbers, audited, f"{seconds:.1f}", f"{memory:.0f}"]


def long_search(prior: OptimalPrior, d: int) -> float:
    """max f_KL by other means: 100,000 mixtures of a few rates, then L-BFGS-B from 200 of them."""
    rng, log_weights = np.random.default_rng(1), np.log(prior.atoms.weights)
    atoms = 10 * (prior.atoms.points[:, :, None] ** TIMES).mean(axis=1)
    axes = np.linalg.svd(atoms - atoms.mean(axis=0))[2][:8]
    normals = stats.norm.ppf(stats.qmc.Sobol(8, rng=rng).random(2**15)) @ axes
    tilts = np.exp((atoms - atoms.mean(axis=0)) @ normals.T)
    tilts = np.stack([tilts, 1 / tilts], axis=2).reshape(len(atoms), -1)

    def divergence(theta: Array, draws: int) -> tuple[Array, Array]:
        y = 10 * (theta[:, :, None] ** TIMES).mean(axis=1)
        kernel = np.exp(log_weights - ((y[:, None] - atoms) ** 2).sum(axis=2) / 2)
        sums = kernel @ tilts[:, :draws]
        pull = y - (kernel * (1 / sums @ tilts[:, :draws].T) / draws) @ atoms
        slope = (10 / d * TIMES * theta[:, :, None] ** (TIMES - 1) * pull[:, None]).sum(axis=2)
        return -np.log(sums).mean(axis=1), slope

    def loss(theta: Array) -> tuple[float, Array]:
        value, slope = divergence(theta[None], 4096)
        return -value[0], -slope[0]

    starts = []
    for _ in range(200):
        rates = np.column_stack([np.zeros(500), np.ones(500), rng.random((500, 3))])
        shares = rng.dirichlet(np.full(5, 0.5), 500).cumsum(axis=1)
        chosen = (rng.random((500, d, 1)) > shares[:, None]).sum(axis=2).clip(max=4)
        theta = np.take_along_axis(rates, chosen, axis=1)
        starts.append(theta[divergence(theta, 2048)[0].argmax()])
    climb = partial(optimize.minimize, loss, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * d)
    return float(divergence(np.array([climb(start).x for start in starts]), 2**16)[0].max())


def main() -> None:
    parts = {part.__name__: part for part in (many, channels, fig_s3, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--limit", type=int, default=20, help="CPU seconds for one run of a peer")
    given = parser.parse_args()
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # the peers' own; their answers are checked instead
    OUTPUT.mkdir(exist_ok=True)
    for name in given.parts or parts:
        lines: list[str] = []
        for row in parts[name](given.limit):
            line = f"| {' | '.join(row)} |"
            lines.append(line if lines else f"{line}\n{'|---' * len(row)}|")
            print(lines[-1], flush=True)
        print()
        (OUTPUT / f"priors_{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
