"""Tasks whose data are not a smooth mean plus noise. Each has an exact likelihood or solution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from exact_posteriors import SAMPLES, by_importance, on_grids
from scipy import stats

from priorsmith.core.arrays import Array
from priorsmith.models.simulator import Simulator

Generator = np.random.Generator


@dataclass(frozen=True)
class RawTask:
    simulator: Simulator
    truth: tuple[float, ...]
    exact: Callable[[Array, Generator], Array]  # the observation -> samples of its posterior
    observation: Array | None = None  # if it is not simulated at `truth`
    mode: Callable[[Array], Array] | None = None  # θ (n, d) -> (n,) whole numbers from 0
    distance: Callable[[Array], Array] | None = None  # without noise: from θ to the exact set


def _task(
    simulate: Callable,
    bounds: dict,
    truth: tuple,
    log_likelihood: Callable,
    *grids: tuple,
    **extras: Callable,
) -> RawTask:
    simulator = Simulator(simulate, bounds)

    def exact(observation: Array, rng: Generator) -> Array:
        function = partial(log_likelihood, observation)
        if grids:
            return on_grids(function, simulator.space, rng, *grids)
        return by_importance(function, simulator.space, rng)

    return RawTask(simulator, truth, exact, **extras)


def mixture() -> RawTask:
    def simulate(theta: Array, rng: Generator) -> Array:
        first = rng.random((len(theta), 200)) < theta[:, :1]
        return rng.normal(np.where(first, theta[:, 1:2], theta[:, 2:]), 0.5)

    def log_likelihood(x: Array, theta: Array) -> Array:
        w, first, second = theta.T[..., None]
        parts = np.log(w) - 2 * (x - first) ** 2, np.log1p(-w) - 2 * (x - second) ** 2
        return np.logaddexp(*parts).sum(axis=1)

    bounds = {"w": (0.05, 0.95), "m1": (-3, 0), "m2": (0, 3)}
    return _task(simulate, bounds, (0.3, -1, 1.5), log_likelihood)


def g_and_k() -> RawTask:
    def quantile(theta: Array, z: Array) -> Array:
        a, b, g, k = theta.T[..., None]
        return a + b * (1 + 0.8 * np.tanh(g * z / 2)) * (1 + z**2) ** k * z

    def log_likelihood(x: Array, theta: Array) -> Array:
        grid = np.linspace(-8, 8, 641)
        z = np.array([np.interp(x, row, grid) for row in quantile(theta, grid)])
        slope = (quantile(theta, z + 1e-5) - quantile(theta, z - 1e-5)) / 2e-5
        return -(z**2 / 2 + np.log(slope)).sum(axis=1)

    return _task(
        lambda theta, rng: quantile(theta, rng.standard_normal((len(theta), 200))),
        {"A": (0, 5), "B": (0.2, 5), "g": (0, 4), "k": (0, 1)},
        (3, 1, 2, 0.5),
        log_likelihood,
    )


def moving_average() -> RawTask:
    def simulate(theta: Array, rng: Generator) -> Array:
        e = rng.standard_normal((len(theta), 102))
        return e[:, 2:] + theta[:, :1] * e[:, 1:-1] + theta[:, 1:] * e[:, :-2]

    def log_likelihood(x: Array, theta: Array) -> Array:
        """The innovations algorithm, for a covariance with two bands."""
        a, b = theta.T
        variances, errors, last, total = [np.inf, np.inf], [0, 0], 0, 0
        for datum in x:
            far = b / variances[0]
            near = (a + a * b - b * last) / variances[1]
            variance = 1 + a**2 + b**2 - b * far - near * (a + a * b - b * last)
            error = datum - near * errors[1] - far * errors[0]
            total = total - (error**2 / variance + np.log(variance)) / 2
            variances, errors, last = [variances[1], variance], [errors[1], error], near
        return total

    return _task(simulate, {"a": (-1, 1), "b": (-1, 1)}, (0.6, 0.6), log_likelihood, (200, 200))


def volatility() -> RawTask:
    def simulate(theta: Array, rng: Generator) -> Array:
        level, memory, spread = theta.T
        h = rng.standard_normal((100, len(theta)))
        for t in range(1, 100):
            h[t] = memory * h[t - 1] + np.sqrt(1 - memory**2) * h[t]
        return (np.exp((level + spread * h) / 2) * rng.standard_normal(h.shape)).T

    def log_likelihood(x: Array, theta: Array) -> Array:
        """A filter over a grid of the hidden state."""
        level, memory, spread = theta.T[..., None]
        grid = np.linspace(-4.5, 4.5, 41)
        steps = (grid - (memory * grid)[..., None]) ** 2 / (1 - memory[..., None] ** 2)
        moves = np.exp(-steps.clip(max=200) / 2)
        moves /= moves.sum(axis=2, keepdims=True)
        belief, total = np.exp(-(grid**2) / 2), 0
        precisions = np.exp(-level - spread * grid)
        for datum in x:
            belief = (
                belief * np.sqrt(precisions) * np.exp(-(precisions * datum**2 / 2).clip(0, 200))
            )
            total = total + np.log(belief.sum(axis=1))
            belief = ((belief / belief.sum(axis=1, keepdims=True))[:, None] @ moves)[:, 0]
        return total

    bounds = {"mu": (-2, 2), "phi": (0, 0.97), "s": (0.1, 2)}
    return _task(simulate, bounds, (0, 0.9, 1.4), log_likelihood)


def field() -> RawTask:
    cycles = np.fft.fftfreq(32, 1 / 32)
    log_k = np.log(np.hypot(*np.meshgrid(cycles, cycles)).clip(min=1) / 8)

    def log_power(theta: Array) -> Array:
        return theta[:, :1, None] - theta[:, 1:, None] * log_k

    def simulate(theta: Array, rng: Generator) -> Array:
        white = np.fft.rfft2(rng.standard_normal((len(theta), 32, 32)))
        return np.fft.irfft2(white * np.exp(log_power(theta)[..., :17] / 2))

    def log_likelihood(x: Array, theta: Array) -> Array:
        power = np.abs(np.fft.fft2(x, norm="ortho")) ** 2
        return -(power * np.exp(-log_power(theta)) + log_power(theta)).sum(axis=(1, 2)) / 2

    return _task(simulate, {"A": (-1, 1), "n": (0, 4)}, (0.3, 2.5), log_likelihood)


def _sinusoid(times: Array, sigma: float, band: tuple[float, float], truth: float) -> RawTask:
    def mean(theta: Array) -> Array:
        return np.sin(2 * np.pi * theta[:, :1] * times + theta[:, 1:])

    def mode(theta: Array) -> Array:
        """Aliases keep the phase at both ends of the span."""
        cycles = (theta[:, 0] - truth) * np.ptp(np.quantile(times, [0.25, 0.75]))
        return np.round(cycles).astype(int) + 60

    return _task(
        lambda theta, rng: rng.normal(mean(theta), sigma),
        {"f": band, "phase": (0, 2 * np.pi)},
        (truth, 2),
        lambda x, theta: -((x - mean(theta)) ** 2).sum(axis=1) / (2 * sigma**2),
        (1000, 40),
        (1000, 100),
        mode=mode,
    )


def sinusoid() -> RawTask:
    return _sinusoid(np.linspace(0, 1, 100), 1, (1, 40), 23.3)


def gapped() -> RawTask:
    return _sinusoid(np.r_[0:0.05:20j, 0.95:1:20j], 0.5, (10, 60), 33.3)


def edges() -> RawTask:
    def mean(theta: Array) -> Array:
        return theta[:, :1] + theta[:, 1:] * np.linspace(-1, 1, 50)

    return _task(
        lambda theta, rng: mean(theta) + rng.uniform(-0.3, 0.3, (len(theta), 50)),
        {"a": (-1, 1), "b": (-1, 1)},
        (0.3, -0.4),
        lambda x, theta: -1e6 * (np.abs(x - mean(theta)).max(axis=1) - 0.3).clip(min=0),
        (400, 400),
        (200, 200),
    )


def decades() -> RawTask:
    """Counts that fall from up to ten million to a background."""

    def rates(theta: Array) -> Array:
        return 10 ** theta[:, :1] * np.exp(-theta[:, 1:2] * np.arange(20)) + 10 ** theta[:, 2:]

    return _task(
        lambda theta, rng: rng.poisson(rates(theta)),
        {"log_A": (1, 7), "rate": (0.2, 2), "log_b": (-1, 2)},
        (5, 0.9, 0.5),
        lambda x, theta: np.log(rates(theta)) @ x - rates(theta).sum(axis=1),
    )


def three_points() -> RawTask:
    points = np.array([[-0.5, -0.4], [-0.5, 0.4], [0.5, -0.4]])
    return _without_noise(
        lambda theta, rng: 1.5 * np.abs(theta) * (theta.sum(axis=1, keepdims=True) < 0.7),
        (0.75, 0.6),
        np.resize(points, (SAMPLES, 2)),
        lambda theta: np.linalg.norm(theta[:, None] - points, axis=2).min(axis=1),
    )


def ring() -> RawTask:
    angles = np.linspace(0, 2 * np.pi, SAMPLES)
    return _without_noise(
        lambda theta, rng: np.hypot(theta[:, :1], theta[:, 1:]),
        (0.5,),
        0.5 * np.column_stack([np.cos(angles), np.sin(angles)]),
        lambda theta: np.abs(np.hypot(*theta.T) - 0.5),
    )


def _without_noise(
    simulate: Callable, observation: tuple, exact: Array, distance: Callable
) -> RawTask:
    simulator = Simulator(simulate, {"a": (-1, 1), "b": (-1, 1)})
    return RawTask(
        simulator, (), lambda *_: exact, np.array(observation), lambda t: (t > 0) @ [1, 2], distance
    )


def population(table: Path, measured: bool) -> RawTask:
    """Theophylline in 12 subjects (R's `Theoph`), whose own rates are drawn in the simulator."""
    rows = pd.read_csv(table).query("Time > 0")
    times, doses, found = (rows[key].to_numpy().reshape(12, 10) for key in ("Time", "Dose", "conc"))
    log = stats.loguniform
    priors = {"ka": log(0.5, 5), "CL": log(0.01, 0.1), "V": log(0.2, 1), "omega_ka": (0.02, 1.5)}
    priors |= {"omega_CL": (0.02, 0.8), "omega_V": (0.02, 0.8), "a": log(0.05, 2)}
    priors |= {"b": log(0.02, 0.4)}

    def curves(subjects: Array) -> Array:
        absorption, clearance, volume = np.exp(np.moveaxis(subjects, -1, 0))[..., None]
        loss = clearance / volume
        shape = (np.exp(-loss * times) - np.exp(-absorption * times)) / (absorption - loss)
        return doses * absorption / volume * shape

    def deviations(theta: Array, means: Array) -> Array:
        return np.sqrt(theta[:, 6, None, None] ** 2 + (theta[:, 7, None, None] * means) ** 2)

    def simulate(theta: Array, rng: Generator) -> Array:
        shape = (len(theta), 12, 3)
        means = curves(rng.normal(np.log(theta[:, None, :3]), theta[:, None, 3:6], shape))
        return rng.normal(means, deviations(theta, means))

    simulator = Simulator(simulate, priors)
    space, truth = simulator.space, (1.55, 0.04, 0.457, 0.76, 0.3, 0.148, 0.62, 0.066)

    def exact(x: Array, rng: Generator, chains: int = 40, sweeps: int = 4000) -> Array:
        """Metropolis within Gibbs, in the prior's unit cube."""

        def of_data(theta: Array, means: Array) -> Array:
            widths = deviations(theta, means)
            return -(np.log(widths) + ((x - means) / widths) ** 2 / 2).sum(axis=2)

        def of_subjects(theta: Array, subjects: Array) -> Array:
            scores = (subjects - np.log(theta[:, None, :3])) / theta[:, None, 3:6]
            return -np.log(theta[:, None, 3:6]) - scores**2 / 2

        def accept(gain: Array) -> Array:
            return gain > -rng.standard_exponential(gain.shape)

        def stepped(theta: Array, columns: list[int], size: float) -> Array:
            unit = space.to_box(theta)
            unit[:, columns] += size * rng.standard_normal((chains, len(columns)))
            return space.from_box(1 - np.abs(1 - np.abs(unit)))

        theta, kept = np.tile(truth, (chains, 1)), []
        subjects = np.log(theta[:, None, :3]) + 0.01 * rng.standard_normal((chains, 12, 3))
        for _ in range(sweeps):
            trial = subjects + [0.15, 0.07, 0.05] * rng.standard_normal(subjects.shape)
            new, old = (
                of_data(theta, curves(s)) + of_subjects(theta, s).sum(axis=2)
                for s in (trial, subjects)
            )
            subjects = np.where(accept(new - old)[..., None], trial, subjects)
            trial = stepped(theta, [0, 1, 2, 3, 4, 5], 0.08)
            gain = (of_subjects(trial, subjects) - of_subjects(theta, subjects)).sum(axis=1)
            theta[:, :6] = np.where(np.tile(accept(gain), 2), trial[:, :6], theta[:, :6])
            trial, means = stepped(theta, [6, 7], 0.07), curves(subjects)
            gain = (of_data(trial, means) - of_data(theta, means)).sum(axis=1)
            theta = np.where(accept(gain)[:, None], trial, theta)
            kept.append(theta.copy())
        return rng.permutation(np.vstack(kept[sweeps // 4 :]))[:SAMPLES]

    return RawTask(simulator, truth, exact, found if measured else None)


RAW_TASKS = {
    task.__name__: task
    for task in (
        *(mixture, g_and_k, moving_average, volatility, field, sinusoid, gapped, edges),
        *(decades, three_points, ring),
    )
}
