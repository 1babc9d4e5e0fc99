"""Inference tasks with exact posteriors, and the two measures of accuracy.

two_moons, gaussian_linear, gaussian_mixture and slcp are those of Lueckmann et al., AISTATS 2021.
Exact posteriors come from the true likelihoods: in closed form, on grids, or by importance
sampling. None of that uses priorsmith's samplers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.models.simulator import Simulator

Generator = np.random.Generator
EXACT_SAMPLES = 20_000
SIGNALS = [
    (0.15, 78, 8),
    (0.3, 100, 12),
    (0.1, 110, 6),
    (0.45, 70, 16),
    (0.2, 130, 4),
    (0.08, 90, 10),
]
SBIBM = ("two_moons", "gaussian_linear", "gaussian_mixture", "slcp")


@dataclass(frozen=True)
class Task:
    simulator: Simulator
    observation: Array
    exact: Array  # (n, d) equally weighted samples of the exact posterior


def make_task(name: str, seed: int, sbibm: Path | None = None) -> Task:
    """`C3` is task C with its third signal. `seed` draws any observation that sbibm does not."""
    rng = np.random.default_rng([seed, *name.encode()])
    if name in SBIBM:
        return _sbibm_task(name, rng, sbibm)
    if name[0] in "CE":
        return _trough(np.array(SIGNALS[int(name[1:] or 1) - 1]), name[0] == "E", rng)
    if name == "D":
        return _decay(rng)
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


def _named(priors: list[Any]) -> dict[str, Any]:
    return {f"theta_{i + 1}": prior for i, prior in enumerate(priors)}


def _linear(outputs: int, dimension: int, spread: float | None, rng: Generator) -> Task:
    """Under a normal prior of this `spread`, or else under U(-50, 50)."""
    matrix = rng.standard_normal((outputs, dimension))
    prior = stats.norm(0, spread) if spread else (-50, 50)
    simulator = Simulator(
        lambda theta, rng: theta @ matrix.T + rng.standard_normal((len(theta), outputs)),
        _named([prior] * dimension),
    )
    observation = simulator.function(simulator.space.sample(1, rng), rng)[0]
    covariance = np.linalg.inv(matrix.T @ matrix + np.eye(dimension) / (spread or np.inf) ** 2)
    exact = rng.multivariate_normal(
        covariance @ matrix.T @ observation, covariance, 5 * EXACT_SAMPLES
    )
    return Task(simulator, observation, exact[np.isfinite(simulator.space.log_prior(exact))])


def _trough(truth: Array, heavy: bool, rng: Generator) -> Task:
    frequencies = np.linspace(50, 150, 100)

    def signal(theta: Array) -> Array:
        return -theta[:, :1] * np.exp(-0.5 * ((frequencies - theta[:, 1:2]) / theta[:, 2:]) ** 2)

    def simulate(theta: Array, rng: Generator) -> Array:
        shape = (len(theta), 100)
        return signal(theta) + 0.025 * (
            rng.standard_t(3, shape) if heavy else rng.standard_normal(shape)
        )

    def log_likelihood(theta: Array) -> Array:
        squares = ((observation - signal(theta)) / 0.025) ** 2
        return -(2 * np.log(3 + squares) if heavy else squares / 2).sum(axis=1)

    simulator = Simulator(simulate, {"A": (0, 0.5), "centre": (60, 140), "width": (2, 20)})
    observation = simulate(truth[None], rng)[0]
    return Task(simulator, observation, _on_grids(log_likelihood, simulator, rng))


def _decay(rng: Generator) -> Task:
    times = np.linspace(0, 10, 50)

    def rates(theta: Array) -> Array:
        return theta[:, :1] * np.exp(-times / theta[:, 1:2]) + theta[:, 2:]

    def log_likelihood(theta: Array) -> Array:
        return np.log(rates(theta)) @ observation - rates(theta).sum(axis=1)

    simulator = Simulator(
        lambda theta, rng: rng.poisson(rates(theta)),
        {"A": (10, 300), "tau": (0.3, 6), "b": (0.1, 10)},
    )
    observation = simulator.function(simulator.space.sample(1, rng), rng)[0]
    return Task(simulator, observation, _on_grids(log_likelihood, simulator, rng))


def _on_grids(
    log_likelihood: Callable[[Array], Array], simulator: Simulator, rng: Generator
) -> Array:
    """Jittered grids, each over the box in which the last came within 20 nats of its best."""
    lower, upper = simulator.space.lower, simulator.space.upper
    for size in (40, 30, 64):
        cells = np.indices((size,) * 3).reshape(3, -1).T
        step = (upper - lower) / size
        points = lower + step * (cells + rng.random(cells.shape))
        values = np.concatenate([log_likelihood(part) for part in np.array_split(points, 500)])
        near = points[values > values.max() - 20]
        lower = np.maximum(near.min(axis=0) - 2 * step, simulator.space.lower)
        upper = np.minimum(near.max(axis=0) + 2 * step, simulator.space.upper)
    return WeightedPoints((), points, softmax(values)).resample(EXACT_SAMPLES, rng)


def _two_moons(theta: Array, rng: Generator) -> Array:
    angle, radius = (
        rng.uniform(-np.pi / 2, np.pi / 2, len(theta)),
        rng.normal(0.1, 0.01, len(theta)),
    )
    shift = np.column_stack([-np.abs(theta.sum(axis=1)), theta[:, 1] - theta[:, 0]]) / np.sqrt(2)
    return np.column_stack([radius * np.cos(angle) + 0.25, radius * np.sin(angle)]) + shift


def _gaussian_linear(theta: Array, rng: Generator) -> Array:
    return rng.normal(theta, np.sqrt(0.1))


def _gaussian_mixture(theta: Array, rng: Generator) -> Array:
    return rng.normal(theta, rng.choice([1, 0.1], (len(theta), 1)))


def _slcp(theta: Array, rng: Generator) -> Array:
    first, second = rng.standard_normal((2, len(theta), 4))
    correlation = np.tanh(theta[:, 4:])
    second = correlation * first + np.sqrt(1 - correlation**2) * second
    pairs = [theta[:, :1] + theta[:, 2:3] ** 2 * first, theta[:, 1:2] + theta[:, 3:4] ** 2 * second]
    return np.stack(pairs, axis=-1).reshape(-1, 8)


def _slcp_posterior(observation: Array, rng: Generator) -> Array:
    """Importance sampling in one of four mirror images, from boxes that close in on it."""
    lower, upper = np.array([-3, -3, 0, 0, -3.0]), np.full(5, 3.0)
    for count in (400_000, 3_000_000):
        theta = rng.uniform(lower, upper, (count, 5))
        scales, correlation = theta[:, 2:4] ** 2, np.tanh(theta[:, 4])
        values = -4 * np.log(scales.prod(axis=1)) - 2 * np.log1p(-(correlation**2))
        for point in observation.reshape(4, 2):
            a, b = ((point - theta[:, :2]) / scales).T
            values -= (a**2 + b**2 - 2 * correlation * a * b) / (2 * (1 - correlation**2))
        near = theta[values > values.max() - 14]
        lower, upper = near.min(axis=0), near.max(axis=0)
    exact = WeightedPoints((), theta, softmax(values)).resample(EXACT_SAMPLES, rng)
    exact[:, 2:4] *= rng.choice([-1, 1], (len(exact), 2))
    return exact


def _sbibm_task(name: str, rng: Generator, folder: Path | None) -> Task:
    simulate, priors = {
        "two_moons": (_two_moons, [(-1, 1)] * 2),
        "gaussian_linear": (_gaussian_linear, [stats.norm(0, np.sqrt(0.1))] * 10),
        "gaussian_mixture": (_gaussian_mixture, [(-10, 10)] * 2),
        "slcp": (_slcp, [(-3, 3)] * 5),
    }[name]
    simulator = Simulator(simulate, _named(priors))
    if folder is not None:
        files = ("observation.csv", "reference_posterior_samples.csv.bz2")
        return Task(
            simulator,
            *(np.loadtxt(folder / name / file, delimiter=",", skiprows=1) for file in files),
        )
    observation = simulate(simulator.space.sample(1, rng), rng)[0]
    offsets = observation - simulate(np.zeros((10 * EXACT_SAMPLES, len(priors))), rng)
    if name == "slcp":
        exact = _slcp_posterior(observation, rng)
    elif name == "two_moons":
        along, across = offsets[offsets[:, 0] <= 0].T
        along *= rng.choice([-1, 1], len(along))
        exact = np.column_stack([along - across, along + across]) / np.sqrt(2)
    elif name == "gaussian_linear":
        exact = rng.normal(observation / 2, np.sqrt(0.05), offsets.shape)
    else:
        exact = offsets
    return Task(simulator, observation, exact[np.isfinite(simulator.space.log_prior(exact))])
