"""The ten tasks of Lueckmann et al., AISTATS 2021, each with its true likelihood.

`folder` has a folder for each task, with the arrays that the sbibm package publishes. Only the
two GLM tasks and slcp_distractors need one to be simulated.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from exact_posteriors import SAMPLES, by_importance
from raw_data_tasks import Generator, RawTask
from scipy import stats
from scipy.special import expit, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space
from priorsmith.models.simulator import Simulator


def named(priors: list) -> dict:
    return {f"theta_{i + 1}": prior for i, prior in enumerate(priors)}


def _shifted(
    simulate: Callable, priors: list, solve: Callable = lambda offsets, rng: offsets
) -> RawTask:
    """A task whose noise is added to a function of θ, under a flat prior."""
    simulator = Simulator(simulate, named(priors))

    def exact(observation: Array, rng: Generator) -> Array:
        theta = solve(observation - simulate(np.zeros((40 * SAMPLES, len(priors))), rng), rng)
        return theta[np.isfinite(simulator.space.log_prior(theta))][:SAMPLES]

    return RawTask(simulator, (), exact)


def _weighted(simulator: Simulator, log_likelihood: Callable[[Array, Array], Array]) -> RawTask:
    def exact(observation: Array, rng: Generator) -> Array:
        return by_importance(lambda theta: log_likelihood(observation, theta), simulator.space, rng)

    return RawTask(simulator, (), exact)


def two_moons(folder: Path | None) -> RawTask:
    def simulate(theta: Array, rng: Generator) -> Array:
        angle = rng.uniform(-np.pi / 2, np.pi / 2, len(theta))
        radius = rng.normal(0.1, 0.01, len(theta))
        shift = np.column_stack([-np.abs(theta.sum(axis=1)), theta[:, 1] - theta[:, 0]]) / 2**0.5
        return np.column_stack([radius * np.cos(angle) + 0.25, radius * np.sin(angle)]) + shift

    def solve(offsets: Array, rng: Generator) -> Array:
        along, across = offsets[offsets[:, 0] <= 0].T
        along *= rng.choice([-1, 1], len(along))
        return np.column_stack([along - across, along + across]) / np.sqrt(2)

    return _shifted(simulate, [(-1, 1)] * 2, solve)


def gaussian_mixture(folder: Path | None) -> RawTask:
    return _shifted(
        lambda theta, rng: rng.normal(theta, rng.choice([1, 0.1], (len(theta), 1))), [(-10, 10)] * 2
    )


def _with_noise(theta: Array, rng: Generator) -> Array:
    return rng.normal(theta, np.sqrt(0.1))


def gaussian_linear(folder: Path | None) -> RawTask:
    simulator = Simulator(_with_noise, named([stats.norm(0, np.sqrt(0.1))] * 10))
    return RawTask(simulator, (), lambda x, rng: rng.normal(x / 2, np.sqrt(0.05), (SAMPLES, 10)))


def gaussian_linear_uniform(folder: Path | None) -> RawTask:
    def exact(x: Array, rng: Generator) -> Array:
        ends = (np.array([[-1], [1]]) - x) / np.sqrt(0.1)
        return stats.truncnorm.rvs(*ends, x, np.sqrt(0.1), (SAMPLES, 10), random_state=rng)

    return RawTask(Simulator(_with_noise, named([(-1, 1)] * 10)), (), exact)


def _four_draws(theta: Array, rng: Generator) -> Array:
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
    exact = rng.choice(theta, SAMPLES, p=softmax(values))
    exact[:, 2:4] *= rng.choice([-1, 1], (len(exact), 2))
    return exact


def _signs(theta: Array) -> Array:
    return (theta[:, 2:4] > 0) @ [1, 2]


def slcp(folder: Path | None) -> RawTask:
    return RawTask(Simulator(_four_draws, named([(-3, 3)] * 5)), (), _slcp_posterior, mode=_signs)


def slcp_distractors(folder: Path) -> RawTask:
    files = folder / "slcp_distractors"
    centres, factors = (np.load(files / f"noise_{name}.npy") for name in ("loc", "scale_tril"))
    order = np.loadtxt(files / "permutation.csv", dtype=int)

    def simulate(theta: Array, rng: Generator) -> Array:
        chosen, white = rng.integers(20, size=len(theta)), rng.standard_normal((len(theta), 92, 1))
        noise = (factors[chosen] @ white)[..., 0] / np.sqrt(rng.chisquare(2, (len(theta), 1)) / 2)
        return np.hstack([_four_draws(theta, rng), centres[chosen] + noise])[:, order]

    def exact(observation: Array, rng: Generator) -> Array:
        return _slcp_posterior(observation[np.argsort(order)[:8]], rng)

    return RawTask(Simulator(simulate, named([(-3, 3)] * 5)), (), exact, mode=_signs)


def _glm(files: Path, raw: bool) -> RawTask:
    design, precision = (
        np.loadtxt(files / f"{name}.csv", delimiter=",")
        for name in ("design_matrix", "prior_precision")
    )
    covariance = np.linalg.inv(precision)
    scales = np.sqrt(covariance.diagonal())
    space = Space(
        named([stats.norm(0, scale) for scale in scales]),
        correlation=covariance / np.outer(scales, scales),
    )

    def simulate(theta: Array, rng: Generator) -> Array:
        spikes = 1.0 * (rng.random((len(theta), 100)) < expit(theta @ design.T))
        return spikes if raw else spikes @ design

    def log_likelihood(x: Array, theta: Array) -> Array:
        return theta @ (x @ design if raw else x) - np.logaddexp(0, theta @ design.T).sum(axis=1)

    return _weighted(Simulator(simulate, space), log_likelihood)


def bernoulli_glm(folder: Path) -> RawTask:
    return _glm(folder / "bernoulli_glm", raw=False)


def bernoulli_glm_raw(folder: Path) -> RawTask:
    return _glm(folder / "bernoulli_glm_raw", raw=True)


def _ten_times(slope: Callable[[Array], Array], start: Array, interval: float, steps: int) -> Array:
    """(2, n, 10): a state (2, n) at ten even times from 0, by Runge and Kutta."""
    states, step = [start], interval / steps
    for _ in range(9):
        y = states[-1]
        for _ in range(steps):
            a = slope(y)
            b = slope(y + step / 2 * a)
            c = slope(y + step / 2 * b)
            y = y + step / 6 * (a + 2 * b + 2 * c + slope(y + step * c))
        states.append(y)
    return np.stack(states, axis=-1)


def sir(folder: Path | None) -> RawTask:
    def infected(theta: Array) -> Array:
        contact, recovery = theta.T
        start = np.log([[1 - 1e-6], [1e-6]]) * np.ones(len(theta))
        logs = _ten_times(
            lambda y: np.array([-contact * np.exp(y[1]), contact * np.exp(y[0]) - recovery]),
            *(start, 17, 34),
        )
        return np.exp(logs[1]).clip(1e-300, 1 - 1e-9)

    priors = [stats.lognorm(0.5, scale=0.4), stats.lognorm(0.2, scale=0.125)]
    return _weighted(
        Simulator(lambda theta, rng: rng.binomial(1000, infected(theta)), named(priors)),
        lambda x, theta: stats.binom.logpmf(x, 1000, infected(theta)).sum(axis=1),
    )


def lotka_volterra(folder: Path | None) -> RawTask:
    def log_numbers(theta: Array) -> Array:
        a, b, c, d = theta.T
        start = np.log([[30.0], [1.0]]) * np.ones(len(theta))
        with np.errstate(all="ignore"):
            logs = _ten_times(
                lambda y: np.array([a - b * np.exp(y[1]), d * np.exp(y[0]) - c]), start, 2.1, 30
            )
        return np.hstack(logs).clip(np.log(1e-10), np.log(1e4))

    priors = [stats.lognorm(0.5, scale=np.exp(centre)) for centre in (-0.125, -3, -0.125, -3)]
    return _weighted(
        Simulator(lambda theta, rng: rng.lognormal(log_numbers(theta), 0.1), named(priors)),
        lambda x, theta: -50 * ((np.log(x) - log_numbers(theta)) ** 2).sum(axis=1),
    )


SBIBM = {
    task.__name__: task
    for task in (
        *(gaussian_linear, gaussian_linear_uniform, gaussian_mixture, two_moons, slcp),
        *(slcp_distractors, bernoulli_glm, bernoulli_glm_raw, sir, lotka_volterra),
    )
}
