"""pyPESTO on Boehm's problem: CPU seconds until it first reaches the nominal log-likelihood.

    python benchmarks/petab_pypesto.py --data data/petab --route lbfgsb --limit 120

It runs on libroadrunner, and needs none of priorsmith. It is stopped as soon as it gets there,
which a search that does not know the answer could not do.
"""

import argparse
import logging
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pypesto
import pypesto.optimize as optimize
from petab.v1 import Problem
from pypesto.objective.roadrunner import SolverOptions
from pypesto.petab import PetabImporter

GOAL = 138.222 + 0.01
ROUTES = ("lbfgsb", "slsqp", "fides", "scatter")


class Finished(BaseException):
    """It passes through pyPESTO's handlers."""


def search(path: Path, route: str, seed: int, limit: float) -> str:
    start, best, calls = time.process_time(), np.inf, 0
    importer = PetabImporter(Problem.from_yaml(path), simulator_type="roadrunner")
    given = importer.create_problem()
    given.objective.solver_options = SolverOptions(relative_tolerance=1e-8)

    def value(x: np.ndarray) -> float:
        nonlocal best, calls
        result = given.objective(x)
        best, calls = min(best, result), calls + 1
        if best < GOAL or time.process_time() - start > limit:
            raise Finished
        return result

    objective = pypesto.FD(pypesto.Objective(fun=value), method="forward", delta_fun=1e-5)
    problem = pypesto.Problem(objective, given.lb, given.ub)
    np.random.seed(seed)  # noqa: NPY002 - pyPESTO draws from this
    try:
        while True:
            _one_round(problem, route)
    except Finished:
        seconds = time.process_time() - start
    outcome = "reached" if best < GOAL else "stopped at"
    return f"{route}, seed {seed}: {outcome} {-best:.3f} after {seconds:.1f} s and {calls:,} calls"


def _one_round(problem: Any, route: str) -> None:
    if route == "fides":
        import fides

        local = optimize.FidesOptimizer(hessian_update=fides.BFGS(), verbose=logging.ERROR)
    else:
        local = optimize.ScipyOptimizer("SLSQP" if route == "slsqp" else "L-BFGS-B")
    if route == "scatter":
        settings = {"dim_refset": 10, "local_n1": 10, "local_n2": 10, "max_eval": 30_000}
        optimize.ESSOptimizer(local_optimizer=local, **settings).minimize(problem)
    else:
        optimize.minimize(problem, local, n_starts=100, progress_bar=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--route", choices=ROUTES, nargs="+", default=ROUTES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--limit", type=float, default=120, help="CPU seconds for each search")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    path = next(options.data.glob("benchmarks/Boehm*/*.yaml"))
    for route in options.route:
        for seed in options.seeds:
            print(search(path, route, seed, options.limit), flush=True)


if __name__ == "__main__":
    main()
