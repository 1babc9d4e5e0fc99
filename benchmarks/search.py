"""`select.search` on regressions: against all subsets, and on 100 terms. CPU seconds, one thread.

python benchmarks/search.py               # ten regressions of 14 correlated terms
python benchmarks/search.py --terms 100   # of which 8 are true
"""

import argparse
import time

import numpy as np
from scipy import stats
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import priorsmith as ps
from priorsmith.core.arrays import Array


def regression(terms: int, true: int, count: int, seed: int) -> tuple[Array, Array, Array]:
    """The design, the data and which terms are true. Neighbouring terms correlate by 0.9."""
    rng = np.random.default_rng(seed)
    correlation = 0.9 ** np.abs(np.subtract.outer(range(terms), range(terms)))
    design = rng.standard_normal((count, terms)) @ np.linalg.cholesky(correlation).T
    used = rng.permutation(terms) < true
    sizes = used * rng.choice([-1, 1], terms) * rng.uniform(0.5, 1.5, terms)
    return design, design @ sizes + rng.standard_normal(count), used


def bic(design: Array, data: Array, used: Array) -> float:
    """By least squares, with σ unknown."""
    residuals, count = data - design[:, used] @ np.linalg.lstsq(design[:, used], data)[0], len(data)
    deviance = count * (np.log(2 * np.pi * (residuals**2).mean()) + 1)
    return float(deviance + (used.sum() + 1) * np.log(count))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--terms", type=int, default=14)
    parser.add_argument("--seeds", type=int, nargs="+")
    options = parser.parse_args()
    terms, small = options.terms, options.terms <= 16
    reference = "the best of all subsets" if small else "the true model's"
    print(f"| Seed | BIC less {reference} | Worst chance | Models | Restarts agreeing | Seconds |")
    for seed in options.seeds or range(10 if small else 1):
        design, data, used = regression(terms, 6 if small else 8, 50 if small else 300, seed)
        start = time.process_time()
        parameters = dict.fromkeys((f"b{i}" for i in range(terms)), (-20, 20))
        model = ps.Model(
            lambda theta, design: theta[:, :-1] @ design.T,
            parameters | {"sigma": stats.loguniform(0.01, 100)},
            ps.Gaussian("sigma"),
            args={"design": design},
        )
        selection = ps.select(model, None, data, search={"fix": {"b*": [0]}}, seed=seed)
        seconds, search, miss = time.process_time() - start, selection.search, np.nan
        assert search is not None
        subsets = (
            (np.arange(2**terms)[:, None] >> np.arange(terms)) % 2 > 0 if small else used[None]
        )
        scores = np.array([bic(design, data, subset) for subset in subsets])
        if small:
            miss = np.abs(softmax(-scores / 2) @ subsets - list(search.chances.values())).max()
        behind = selection["simplest"].scores["bic"].value - scores.min()
        print(
            f"| {seed} | {behind:+.3f} | {miss:.3f} | {search.models_fitted} | "
            f"{search.restarts_agreeing} | {seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
