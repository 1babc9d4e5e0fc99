"""The search for designs, against published optima, closed forms and searches of all subsets.

    python benchmarks/design.py                  # every part, about 4 CPU minutes
    python benchmarks/design.py fifteen large    # the timed parts

Seconds are CPU time on one thread, without imports, for the whole answer: the search, the scores
of three designs, the widths, and the information for other numbers of measurements.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import design_tasks as tasks
import numpy as np
from scipy import stats
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import priorsmith as ps
from priorsmith.design.calls import optimize_design, rank_designs
from priorsmith.design.result import OptimalDesign

Lines = Iterator[str]
NOISE = ps.Gaussian(np.sqrt(0.1), relative=0.1)


def timed(model: Any, **settings: Any) -> tuple[OptimalDesign, float]:
    start = time.process_time()
    return optimize_design(model, **{"prior": "given"} | settings), time.process_time() - start


def stated(design: OptimalDesign) -> str:
    return f"{design.mutual_information:.3f} ± {design.standard_error:.3f}"


def fifteen_times(seed: int, **settings: Any) -> tuple[OptimalDesign, float]:
    model = ps.Model(tasks.concentration, tasks.DRUG, NOISE, args={"times": tasks.PUBLISHED})
    return timed(model, arg="times", bounds=(0, 24), spacing=0.25, seed=seed, **settings)


def fifteen(seeds: int) -> Lines:
    yield "| Seed | Stated | Independent sum | Lead over the published design | Seconds |"
    published = tasks.drug_gains(tasks.PUBLISHED)
    for seed in range(seeds):
        design, seconds = fifteen_times(seed)
        gains = tasks.drug_gains(design.values)
        lead = f"{np.mean(gains - published):.3f} ± {stats.sem(gains - published):.3f}"
        yield f"| {seed} | {stated(design)} | {gains.mean():.3f} | {lead} | {seconds:.1f} |"


def atkinson(_: int) -> Lines:
    yield "| Prior | Noise | Times | Largest difference from Atkinson's |"
    for label, sigma, prior in (
        ("normal, 2%", 0.01, lambda value: stats.norm(value, 0.02 * value)),
        ("flat, ± 2%", 0.01, lambda value: (0.98 * value, 1.02 * value)),
        ("flat, ± 1%", 0.01, lambda value: (0.99 * value, 1.01 * value)),
        ("flat, ± 1%", 0.001, lambda value: (0.99 * value, 1.01 * value)),
    ):
        parameters = {name: prior(value) for name, value in tasks.ATKINSON.items()}
        model = ps.Model(tasks.two_exponentials, parameters, ps.Gaussian(sigma))
        times = timed(model, arg="times", count=3, bounds=(0, 48), counts=[])[0].values
        off = np.abs(times / tasks.ATKINSON_TIMES - 1).max()
        yield f"| {label} | {sigma} | {', '.join(f'{t:.4g}' for t in times)} | {off:.1%} |"


def polynomial(terms: int, sigma: float) -> ps.Model:
    parameters = {f"c{i}": stats.norm() for i in range(terms)}
    return ps.Model(tasks.polynomial, parameters, ps.Gaussian(sigma))


def linear(_: int) -> Lines:
    """The optimum is the best of 40 local searches on the closed form."""
    yield "| Terms | Points | Noise | About | Stated | Exact | Optimum |"
    rng = np.random.default_rng(0)
    for terms, count, sigma, about in (
        (3, 6, 1, [0, 1, 2]),
        (3, 6, 0.01, [0, 1, 2]),
        (3, 4, 0.5, [2]),
        (4, 7, 1e-3, [1, 3]),
        (6, 9, 0.01, [0, 1, 2, 3, 4, 5]),
    ):
        names = [f"c{i}" for i in about]
        settings = {"arg": "x", "count": count, "bounds": (-1, 1), "about": names, "counts": []}
        design = timed(polynomial(terms, sigma), **settings)[0]

        def loss(x: tasks.Array, case: Any = (terms, sigma, about)) -> float:
            return -tasks.linear_information(x, *case)

        starts = rng.uniform(-1, 1, (40, count))
        best = -min(minimize(loss, start, bounds=[(-1, 1)] * count).fun for start in starts)
        row = f"{terms} | {count} | {sigma} | {'all' if len(about) == terms else ', '.join(names)}"
        yield f"| {row} | {stated(design)} | {-loss(design.values):.3f} | {best:.3f} |"


def large(_: int) -> Lines:
    yield "| 100 measurements, ten parameters | Stated | Exact | Optimum | Seconds |"
    design, seconds = timed(polynomial(10, 0.01), arg="x", count=100, bounds=(-1, 1))
    # Precise data are best spread equally over the ends and the last term's turning points.
    best = np.repeat([-1, 1, *np.polynomial.Legendre.basis(9).deriv().roots()], 10)
    exact = [tasks.linear_information(x, 10, 0.01, [*range(10)]) for x in (design.values, best)]
    yield f"| polynomial | {stated(design)} | {exact[0]:.3f} | {exact[1]:.3f} | {seconds:.0f} |"

    def decays(theta: tasks.Array, times: tasks.Array) -> tasks.Array:
        return sum(theta[:, [i]] * np.exp(-theta[:, [i + 5]] * times) for i in range(5))

    parameters = {f"a{i}": stats.lognorm(0.3) for i in range(5)}
    parameters |= {f"k{i}": stats.lognorm(0.3, scale=0.05 * 4**i) for i in range(5)}
    model = ps.Model(decays, parameters, ps.Gaussian(0.01))
    design, seconds = timed(model, arg="times", count=100, bounds=(0, 60))
    yield f"| five decays | {stated(design)} | | | {seconds:.0f} |"


def simulator(seeds: int) -> Lines:
    yield "| Simulator | Seed | Chosen | Stated | True | Best of all 220 | Seconds |"
    decay = {"amplitude": (5, 50), "rate": (0.2, 2), "background": (0.5, 5)}
    for name, simulate, predict, noise, parameters, times in (
        ("drug", tasks.assay, tasks.concentration, NOISE, tasks.DRUG, np.geomspace(0.25, 24, 12)),
        ("counts", tasks.counted, tasks.counts, ps.Poisson(), decay, np.geomspace(0.05, 12, 12)),
    ):
        model, rng = ps.Simulator(simulate, parameters), np.random.default_rng(0)
        truths = model.space.from_scores(tasks.normals(4096, 3, 0))
        others = predict(model.space.from_scores(tasks.normals(512, 3, 1)), times).T[..., None]
        data, means = simulate(truths, rng, times).T[..., None], predict(truths, times).T[..., None]
        logs = np.array(
            [noise.log_likelihood_table(*pair).T for pair in zip(data, others, strict=True)]
        )
        true = tasks.all_triples(logs, noise.log_likelihood(data, means))
        for seed in range(seeds):
            choice = {"arg": "times", "count": 3, "among": times, "repeats": False, "counts": []}
            design, seconds = timed(model, seed=seed, **choice)
            chosen = true[tuple(np.searchsorted(times, design.values))]
            row = f"{name} | {seed} | {', '.join(f'{t:.3g}' for t in design.values)}"
            scores = f"{stated(design)} | {chosen:.3f} | {max(true.values()):.3f}"
            yield f"| {row} | {scores} | {seconds:.0f} |"


def precise(seeds: int) -> Lines:
    """A box's capacity is the sum of its sides', log(1 + L / √(2πe)) for L noise widths."""
    yield "| Seed | Better | Worse | Ranks | Capacities |"

    def box(theta: tasks.Array, gain: float) -> tasks.Array:
        return theta * [gain, 1, 1]

    model = ps.Model(box, dict.fromkeys("abc", (0, 1)), ps.Gaussian(0.005), args={"gain": 1})
    side = np.log1p(200 * np.array([1, 1.66]) / np.sqrt(2 * np.pi * np.e))
    for seed in range(seeds):
        found = rank_designs({"better": model.with_args(gain=1.66), "worse": model}, seed=seed)
        scores = dict(zip(found.names, found.priors, strict=True))
        shown = (scores[name] for name in ("better", "worse"))
        row = " | ".join(f"{s.mutual_information:.2f} ± {s.standard_error:.2f}" for s in shown)
        exact = f"{2 * side[0] + side[1]:.2f}, {3 * side[0]:.2f}"
        yield f"| {seed} | {row} | {dict(zip(found.names, found.ranks, strict=True))} | {exact} |"


PARTS = {part.__name__: part for part in (fifteen, atkinson, linear, large, simulator, precise)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", choices=[*PARTS, []], metavar="PART", help=", ".join(PARTS)
    )
    parser.add_argument("--seeds", type=int, default=2)
    options, output = parser.parse_args(), Path(__file__).resolve().parent / "output"
    output.mkdir(exist_ok=True)
    for name in options.parts or PARTS:
        lines: list[str] = []
        with threadpool_limits(1):
            for line in PARTS[name](options.seeds):
                lines.append(line if lines else f"{line}\n{'|---' * (line.count('|') - 1)}|")
                print(lines[-1], flush=True)
        (output / f"design_{name}.md").write_text("\n".join([*lines, ""]))
        print()


if __name__ == "__main__":
    main()
