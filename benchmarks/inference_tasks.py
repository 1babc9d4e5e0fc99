"""Inference tasks with exact posteriors, and the two measures of accuracy.

Exact posteriors come from the true likelihoods: in closed form, on grids, or by importance
sampling. None of that uses priorsmith's samplers. They are kept in output/exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from exact_posteriors import SAMPLES, by_importance, on_grids
from raw_data_tasks import RAW_TASKS, Generator, RawTask, population
from sbibm_tasks import SBIBM, named
from scipy import stats

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.models.simulator import Simulator

EXACT = Path(__file__).parent / "output" / "exact"
SIGNALS = [
    (0.15, 78, 8),
    (0.3, 100, 12),
    (0.1, 110, 6),
    (0.45, 70, 16),
    (0.2, 130, 4),
    (0.08, 90, 10),
]


@dataclass(frozen=True)
class Task:
    simulator: Simulator
    observation: Array
    exact: Array  # (n, d) equally weighted samples of the exact posterior
    mode: Callable[[Array], Array] | None = None
    distance: Callable[[Array], Array] | None = None


def make_task(name: str, seed: int, sbibm: Path | None = None, theoph: Path | None = None) -> Task:
    """`C3` is task C with its third signal. `seed` draws the observation, but seed 1 takes the
    published one from the folder `sbibm`, and the measured one from the table `theoph`."""
    rng = np.random.default_rng([seed, *name.removesuffix("_shuffled").encode()])
    task = _recipe(name, rng, sbibm, theoph, seed)
    if name in SBIBM and sbibm and seed == 1:
        files = ("observation.csv", "reference_posterior_samples.csv.bz2")
        published = (np.loadtxt(sbibm / name / file, delimiter=",", skiprows=1) for file in files)
        return Task(task.simulator, *published, task.mode)
    observation = task.observation
    if observation is None:
        truth = np.array([task.truth], float) if task.truth else task.simulator.space.sample(1, rng)
        observation = task.simulator.function(truth, rng)[0]
    file = EXACT / f"{name}_{seed}.npy"
    if not file.exists():
        EXACT.mkdir(parents=True, exist_ok=True)
        np.save(file, task.exact(observation, rng))
    return Task(task.simulator, observation, np.load(file), task.mode, task.distance)


def _recipe(
    name: str, rng: Generator, sbibm: Path | None, theoph: Path | None, seed: int
) -> RawTask:
    if name in SBIBM:
        return SBIBM[name](sbibm)
    if name in RAW_TASKS:
        return RAW_TASKS[name]()
    if name == "population":
        return population(theoph, measured=seed == 1)
    if name[0] in "CE":
        return _trough(SIGNALS[int(name[1:2] or 1) - 1], name[0] == "E", "shuffled" in name)
    if name in ("D", "thirty"):
        return _decay() if name == "D" else _ten_lines()
    shapes = {"A": (3, 2), "B": (100, 5), "marginals": (100, 50)}
    return _linear(*shapes[name], {"A": None, "B": 10.0, "marginals": 1.0}[name], rng)


def gaussian_kl(exact: Array, found: WeightedPoints) -> float:
    """From the Gaussian with the exact posterior's moments to the one with `found`'s."""
    covariance, shift = found.covariance(), found.mean() - exact.mean(axis=0)
    ratio = np.linalg.solve(covariance, np.atleast_2d(np.cov(exact.T)))
    spread = np.trace(ratio) - len(shift) - np.linalg.slogdet(ratio)[1]
    return float(spread + shift @ np.linalg.solve(covariance, shift)) / 2


def c2st(exact: Array, found: WeightedPoints, count: int = 10_000, folds: int = 5) -> float:
    """sbibm's classifier two-sample test: a 2 × 10d ReLU network, cross-validated."""
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.neural_network import MLPClassifier

    points = np.vstack([exact[:count], found.resample(count, np.random.default_rng(0))])
    points = ((points - exact.mean(axis=0)) / exact.std(axis=0)).astype(np.float32)
    classifier = MLPClassifier((10 * exact.shape[1],) * 2, max_iter=1000, random_state=1)
    splits = list(KFold(5, shuffle=True, random_state=1).split(points))[:folds]
    labels = np.repeat([0, 1], count)
    return float(cross_val_score(classifier, points, labels, cv=splits).mean())


def _linear(outputs: int, dimension: int, spread: float | None, rng: Generator) -> RawTask:
    """Under a normal prior of this `spread`, or else under U(-50, 50)."""
    matrix = rng.standard_normal((outputs, dimension))
    prior = stats.norm(0, spread) if spread else (-50, 50)
    simulator = Simulator(
        lambda theta, rng: theta @ matrix.T + rng.standard_normal((len(theta), outputs)),
        named([prior] * dimension),
    )
    covariance = np.linalg.inv(matrix.T @ matrix + np.eye(dimension) / (spread or np.inf) ** 2)

    def exact(x: Array, rng: Generator) -> Array:
        theta = rng.multivariate_normal(covariance @ matrix.T @ x, covariance, 5 * SAMPLES)
        return theta[np.isfinite(simulator.space.log_prior(theta))]

    return RawTask(simulator, (), exact)


def _on_three_grids(simulator: Simulator, truth: tuple, log_likelihood: Callable) -> RawTask:
    def exact(x: Array, rng: Generator) -> Array:
        sizes = [(size,) * 3 for size in (40, 30, 64)]
        return on_grids(partial(log_likelihood, x), simulator.space, rng, *sizes)

    return RawTask(simulator, truth, exact)


def _trough(truth: tuple, heavy: bool, shuffled: bool) -> RawTask:
    frequencies = np.linspace(50, 150, 100)
    if shuffled:
        frequencies = np.random.default_rng(0).permutation(frequencies)

    def signal(theta: Array) -> Array:
        return -theta[:, :1] * np.exp(-0.5 * ((frequencies - theta[:, 1:2]) / theta[:, 2:]) ** 2)

    def simulate(theta: Array, rng: Generator) -> Array:
        shape = (len(theta), 100)
        return signal(theta) + 0.025 * (
            rng.standard_t(3, shape) if heavy else rng.standard_normal(shape)
        )

    def log_likelihood(x: Array, theta: Array) -> Array:
        squares = ((x - signal(theta)) / 0.025) ** 2
        return -(2 * np.log(3 + squares) if heavy else squares / 2).sum(axis=1)

    simulator = Simulator(simulate, {"A": (0, 0.5), "centre": (60, 140), "width": (2, 20)})
    return _on_three_grids(simulator, truth, log_likelihood)


def _decay() -> RawTask:
    def rates(theta: Array) -> Array:
        return theta[:, :1] * np.exp(-np.linspace(0, 10, 50) / theta[:, 1:2]) + theta[:, 2:]

    simulator = Simulator(
        lambda theta, rng: rng.poisson(rates(theta)),
        {"A": (10, 300), "tau": (0.3, 6), "b": (0.1, 10)},
    )
    return _on_three_grids(
        simulator, (), lambda x, theta: np.log(rates(theta)) @ x - rates(theta).sum(axis=1)
    )


def _ten_lines() -> RawTask:
    """The heights, centres and widths of ten spectral lines that overlap, in 300 channels."""
    channels = np.linspace(0, 10, 300)

    def spectrum(theta: Array) -> Array:
        heights, centres, widths = theta.reshape(-1, 10, 3).T[..., None]
        return (heights * np.exp(-0.5 * ((channels - centres) / widths) ** 2)).sum(axis=0)

    priors = [p for line in range(10) for p in ((0.5, 2), (line + 0.25, line + 0.75), (0.1, 0.3))]
    simulator = Simulator(lambda theta, rng: rng.normal(spectrum(theta), 0.1), named(priors))

    def exact(x: Array, rng: Generator) -> Array:
        return by_importance(
            lambda theta: -50 * ((x - spectrum(theta)) ** 2).sum(axis=1), simulator.space, rng, 8000
        )

    return RawTask(simulator, (), exact)
