"""Boehm's posterior by parallel tempering, with none of priorsmith's code.

The observables are written out here. Each σ has a log-uniform prior far wider than its posterior,
so it is integrated out for the walk and then drawn from its exact conditional.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import roadrunner

RATES = [
    "Epo_degradation_BaF3",
    "k_exp_hetero",
    "k_exp_homo",
    "k_imp_hetero",
    "k_imp_homo",
    "k_phos",
]
OBSERVABLES = ["pSTAT5A_rel", "pSTAT5B_rel", "rSTAT5A_rel"]
NAMES = [*RATES, *(f"sd_{name}" for name in OBSERVABLES)]
BETAS = np.array([1, 0.6, 0.35, 0.2, 0.1])
WALKERS = 24


class Squares:
    """log10 of the rates -> each observable's sum of squared residuals."""

    def __init__(self, folder: Path) -> None:
        table = pd.read_csv(next(folder.glob("measurementData*")), sep="\t")
        wide = table.pivot(index="time", columns="observableId", values="measurement")
        self.times, self.data = wide.index.to_numpy(), wide[OBSERVABLES].to_numpy()
        roadrunner.Logger.disableLogging()
        self.runner = roadrunner.RoadRunner(str(next(folder.glob("model*.xml"))))
        self.runner.timeCourseSelections = ["[STAT5A]", "[STAT5B]", "[pApA]", "[pApB]", "[pBpB]"]

    def __call__(self, point: np.ndarray) -> np.ndarray:
        if np.abs(point).max() > 5:
            return np.full(3, np.inf)
        self.runner.model.reset()
        for name, value in zip(RATES, 10**point, strict=True):
            self.runner.model[name] = value
        try:
            a, b, aa, ab, bb = np.array(self.runner.simulate(times=self.times)).T
        except RuntimeError:
            return np.full(3, np.inf)
        c = 0.107
        all_a, all_b = ab + c * (a + 2 * aa), ab + (1 - c) * (b + 2 * bb)
        shares = [
            (ab + 2 * c * aa) / all_a,
            (ab + 2 * (1 - c) * bb) / all_b,
            all_a / (all_a + all_b),
        ]
        return ((100 * np.array(shares).T - self.data) ** 2).sum(axis=0)


def sample(folder: Path, sweeps: int, seed: int = 0) -> np.ndarray:
    """(sweeps × 3/4, WALKERS, 9) in log10. Walkers start all over the prior, and move by the
    differences of past points (ter Braak and Vrugt), along all axes or a few."""
    squares, rng = Squares(folder), np.random.default_rng(seed)
    count, shape = len(squares.times), (len(BETAS), WALKERS)

    def evaluate(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = np.array([squares(point) for point in points.reshape(-1, 6)]).reshape(*shape, 3)
        return sums, -count / 2 * np.log(sums).sum(axis=-1)

    past = np.empty((sweeps + 1, *shape, 6))
    past[0] = points = rng.uniform(-5, 5, (*shape, 6))
    (sums, values), kept = evaluate(points), []
    levels = np.arange(len(BETAS))[:, None]
    for sweep in range(1, sweeps + 1):
        first, second = (
            past[rng.integers(sweep // 2, sweep, shape), levels, rng.integers(WALKERS, size=shape)]
            for _ in range(2)
        )
        axes = rng.random(points.shape) < rng.choice([0.25, 1], (*shape, 1))
        trial = points + axes * (first - second) * rng.choice([1, 0.5, 0.15, 0.04], (*shape, 1))
        new_sums, new_values = evaluate(trial)
        with np.errstate(invalid="ignore"):
            taken = np.log(rng.random(shape)) < BETAS[:, None] * (new_values - values)
        points[taken], sums[taken], values[taken] = trial[taken], new_sums[taken], new_values[taken]
        for hot in range(1 + sweep % 2, len(BETAS), 2):
            gain = (BETAS[hot - 1] - BETAS[hot]) * (values[hot] - values[hot - 1])
            swapped = np.log(rng.random(WALKERS)) < gain
            for array in (points, sums, values):
                array[hot - 1 : hot + 1, swapped] = array[hot - 1 : hot + 1, swapped][::-1]
        past[sweep] = points
        if sweep > sweeps // 4:
            variances = sums[0] / rng.chisquare(count, (WALKERS, 3))
            kept.append(np.hstack([points[0], np.log10(variances) / 2]))
    return np.array(kept)
