"""Models that take one point at a time, and have no budget.

python benchmarks/one_point.py calls   calls and results; `--exact` for the vectorised twins
python benchmarks/one_point.py cores   wall time of an ODE's fit on one core and on two

`calls` also runs on release 0.2.0.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import priorsmith as ps
from priorsmith.core.arrays import Array

TIMES = np.array([0.3, 1, 2, 4])


def decay(theta: Array) -> Array:
    return theta[..., :1] * np.exp(-theta[..., 1:] * TIMES)


def hill(theta: Array) -> Array:
    return theta[..., :1] / (1 + (theta[..., 1:2] / TIMES) ** theta[..., 2:])


def two_decays(theta: Array) -> Array:
    return decay(theta[..., :2]) + decay(theta[..., 2:])


CASES: dict[str, tuple[Callable[[Array], Array], dict[str, Any], float, list[float]]] = {
    "decay": (decay, {"a": (0, 1), "k": (0.1, 3)}, 0.1, [0.62, 0.33, 0.15, 0.01]),
    "hill": (hill, {"a": (0, 1), "k": (0.1, 5), "n": (0.5, 4)}, 0.2, [0.1, 0.3, 0.65, 0.8]),
    "two_decays": (
        two_decays,
        {"a": (0, 1), "k": (0, 1), "b": (0, 1), "q": (1, 10)},
        0.3,
        [0.9, 0.4, 0.3, 0.1],
    ),
}


def count_calls(name: str, exact: bool) -> None:
    function, box, sigma, data = CASES[name]
    for section in ("prior", "select"):
        made, start = [0], time.process_time()

        def counted(theta: Array, made: list[int] = made) -> Array:
            made[0] += 1
            return function(theta)

        model = ps.Model(counted, box, ps.Gaussian(sigma), vectorized=exact)
        if section == "prior":
            prior = ps.optimal_prior(model)
            found = f"I {prior.mutual_information:.4f}, at most {prior.upper_bound:.4f}"
        else:
            scores = ps.select(model, {"full": ps.Candidate()}, data)["full"].scores
            keys = ("mutual_information", "log_nml_normalizer", "log_evidence", "bic")
            found = ", ".join(f"{key} {scores[key]}" for key in keys)
        calls = "" if exact else f"{made[0]:,} calls, "
        print(f"{name} {section}: {calls}{time.process_time() - start:.1f} s, {found}", flush=True)


def predation(theta: Array) -> Array:
    a, b, c, d = theta

    def slope(_: float, y: Array) -> list[float]:
        return [a - b * np.exp(y[1]), d * np.exp(y[0]) - c]

    times = np.arange(1.0, 21)
    return solve_ivp(
        slope, (0, 20), np.log([33, 6]), t_eval=times, rtol=1e-11, atol=1e-11
    ).y.ravel()


def time_cores() -> None:
    box = {"a": (0.4, 0.7), "b": (0.02, 0.04), "c": (0.6, 1), "d": (0.015, 0.035)}
    data = predation(np.array([0.55, 0.028, 0.8, 0.024]))
    data += np.random.default_rng(0).normal(0, 0.25, data.shape)
    seconds, evidences = [], set()
    for count in (1, 2):
        model = ps.Model(predation, box, ps.Gaussian(0.25), vectorized=False)
        wall, own = time.perf_counter(), time.process_time()
        with ps.cores(count):
            result = ps.fit(model, data)
        seconds.append(time.perf_counter() - wall)
        evidences.add(result.log_evidence)
        print(
            f"{count} cores: {result.calls:,} calls in {seconds[-1]:.1f} s; "
            f"{time.process_time() - own:.1f} CPU seconds in the main process"
        )
    print(f"{seconds[0] / seconds[1]:.2f} times as fast; the same numbers: {len(evidences) == 1}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["calls", "cores"])
    parser.add_argument("--exact", action="store_true")
    options = parser.parse_args()
    if options.what == "cores":
        time_cores()
    else:
        for case in CASES:
            count_calls(case, options.exact)
