"""Smooth models whose true posterior is cheap to find, to be treated as if they were costly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp
from scipy.stats import loguniform

import priorsmith as ps
from priorsmith.core.arrays import Array

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Task:
    """Without `noise`, `function` is a log-likelihood. `side` tells two modes apart."""

    function: Function
    parameters: dict[str, Any]
    noise: ps.Noise | None = None
    truth: tuple[float, ...] = ()
    side: Function | None = None

    def model(self, **options: Any) -> Any:
        if self.noise is None:
            return ps.Likelihood(self.function, self.parameters, **options)
        return ps.Model(self.function, self.parameters, self.noise, **options)

    def observation(self) -> Array | None:
        if self.noise is None:
            return None
        model = self.model()
        return model.noise.sample(model.forecast(np.array([self.truth])), np.random.default_rng(1))[
            0
        ]

    def bare(self) -> "Task":
        """The same problem, of which only the log-likelihood is seen."""
        model, data = self.model(), self.observation()
        return Task(lambda p: model.log_likelihood(data, p), self.parameters, side=self.side)


def columns(theta: Array) -> Array:
    return theta.T[:, :, None]


def integrated(slope: Function, state: Array, step: float, count: int, every: int) -> Array:
    """(count, ...) states by Runge-Kutta, after each `every` steps."""
    states = []
    for _ in range(count):
        for _ in range(every):
            a = slope(state)
            b = slope(state + step / 2 * a)
            c = slope(state + step / 2 * b)
            state = state + step / 6 * (a + 2 * b + 2 * c + slope(state + step * c))
        states.append(state)
    return np.array(states)


def supernovae(theta: Array) -> Array:
    """Distance moduli in a flat universe whose dark energy has the equation of state w."""
    matter, w = columns(theta)
    z = np.arange(0.025, 1.5, 0.05)
    rate = np.sqrt(matter * (1 + z) ** 3 + (1 - matter) * (1 + z) ** (3 + 3 * w))
    return 5 * np.log10((1.025 + z) * np.cumsum(0.05 / rate, axis=1)) + 43.2


def absorption(theta: Array) -> Array:
    """A drug's level. The two rates can trade places, which gives two modes of unequal weight."""
    first, second, volume = columns(theta)
    t = np.array([0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    gap = (first - second) * t / 2 + 1e-30
    return 100 * first * t / volume * np.exp(-(first + second) * t / 2) * np.sinh(gap) / gap


def epidemic(theta: Array, count: int = 20, every: int = 2) -> Array:
    """The reported share of those infected, `count` times, `every` few days."""
    contact, recovery, seed, reported = theta.T

    def slope(y: Array) -> Array:
        return np.array([-contact * y[0] * y[1], (contact * y[0] - recovery) * y[1]])

    return (
        5000 * (reported * integrated(slope, np.array([1 - seed, seed]), 1, count, every)[:, 1]).T
    )


def predation(theta: Array) -> Array:
    """Lotka and Volterra's prey and predators."""
    a, b, c, d, prey, predators = theta.T[:6]

    def slope(y: Array) -> Array:
        return np.array([a - b * np.exp(y[1]), d * np.exp(y[0]) - c])

    return np.exp(integrated(slope, np.log([prey, predators]), 0.25, 12, 3)).reshape(24, -1).T


def spectrum(theta: Array) -> Array:
    """Two lines on a sloping background."""
    a, p, u, b, q, v, level, slope = columns(theta)
    x = np.linspace(0, 10, 60)
    lines = a * np.exp(-(((x - p) / u) ** 2) / 2) + b / (1 + ((x - q) / v) ** 2)
    return lines + level * np.exp(-slope * x)


def decays(theta: Array) -> Array:
    a, k, b, q = columns(theta)[:4]
    t = np.linspace(0, 8, 25)
    return a * np.exp(-k * t) + b * np.exp(-q * t)


def banana(theta: Array) -> Array:
    x, y = theta.T
    return -(x**2) / 2 - (y - 0.7 * x**2) ** 2 / (2 * 0.3**2)


def two_normals(theta: Array) -> Array:
    first = -(((theta - [1.5, 1, -1, 0.5]) / [0.3, 0.2, 0.4, 0.3]) ** 2).sum(axis=1) / 2
    second = -(((theta - [-1.5, -1, 0, 1.5]) / [0.2, 0.4, 0.3, 0.3]) ** 2).sum(axis=1) / 2
    return logsumexp([first, second - 0.7], axis=0)


def skewed(theta: Array) -> Array:
    """Eight correlated parameters, with a tail to one side."""
    z = (theta - np.linspace(-1, 1, 8)) @ (np.eye(8) + 0.6 * np.tri(8, k=-1)) * np.linspace(2, 6, 8)
    return -(z**2).sum(axis=1) / 2 - np.logaddexp(0, 2 * z[:, 0] + z[:, 3])


def hinge(theta: Array) -> Array:
    """A slope that starts at a threshold. The posterior lies across several kinks."""
    level, slope, start = columns(theta)
    return level + slope * np.maximum(np.linspace(0, 10, 21) - start, 0)


def tent(theta: Array) -> Array:
    return -8 * np.abs(theta[:, 0] - 0.3 * theta[:, 1]) - 3 * np.abs(theta[:, 1:] - 0.2).sum(axis=1)


def box(count: int, half: float) -> dict[str, Any]:
    return {f"x{i}": (-half, half) for i in range(count)}


RATES = {"a": (0.3, 1.5), "b": (0.01, 0.1), "c": (0.3, 1.5), "d": (0.01, 0.1)}
LINES = {"a": (0, 5), "p": (2, 5), "u": (0.3, 2), "b": (0, 5), "q": (5, 8), "v": (0.3, 2)}
TASKS = {
    "supernovae": Task(supernovae, {"m": (0, 1), "w": (-3, 0)}, ps.Gaussian(0.05), (0.3, -1)),
    "absorption": Task(
        absorption,
        {"ka": loguniform(0.03, 5), "ke": loguniform(0.03, 5), "volume": (1, 40)},
        ps.Gaussian(0.15),
        (1.0, 0.25, 15),
        lambda p: p[:, 0] > p[:, 1],
    ),
    "epidemic": Task(
        epidemic,
        {"contact": (0.1, 1.5), "recovery": (0.02, 0.6), "seed": loguniform(1e-4, 0.05)}
        | {"reported": (0.05, 1)},
        ps.Poisson(),
        (0.5, 0.15, 0.003, 0.3),
    ),
    "decays": Task(
        decays,
        {"a": (0, 10), "k": (0, 1), "b": (0, 10), "q": (1, 20), "sigma": loguniform(0.005, 1)},
        ps.Gaussian("sigma"),
        (2, 0.4, 3, 2.0, 0.03),
    ),
    "predation": Task(
        predation,
        RATES | {"prey": (10, 60), "predators": (1, 15)},
        ps.LogNormal(0.15),
        (0.55, 0.028, 0.8, 0.024, 33, 6),
    ),
    "spectrum": Task(
        spectrum,
        LINES | {"level": (0, 3), "slope": (0, 0.5)},
        ps.Gaussian(0.1),
        (2, 3.6, 0.7, 3, 6.2, 0.9, 1.2, 0.15),
    ),
    "banana": Task(banana, {"x": (-5, 5), "y": (-3, 12)}),
    "two_normals": Task(two_normals, box(4, 4), side=lambda p: p[:, 0] > 0),
    "skewed": Task(skewed, box(8, 4)),
    "hinge": Task(
        hinge, {"level": (-3, 3), "slope": (0, 3), "start": (0, 10)}, ps.Gaussian(0.5), (1, 0.8, 5)
    ),
    "tent": Task(tent, box(3, 3)),
}
TASKS |= {f"{name}_bare": TASKS[name].bare() for name in ("supernovae", "absorption", "epidemic")}
