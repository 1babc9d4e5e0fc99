"""Varied models, each with the plain table of its noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from priors import plain

from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.binomial import Binomial
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.multinomial import Multinomial
from priorsmith.models.noise.poisson import Poisson

UNIT, TURN = (0, 1), (0, 2 * np.pi)


def model_of(predict, noise, *bounds):
    return Model(predict, {f"p{i}": pair for i, pair in enumerate(bounds)}, noise)


@dataclass(frozen=True)
class Case:
    predict: Callable
    noise: Noise
    table: Callable
    bounds: tuple

    @property
    def model(self):
        return model_of(self.predict, self.noise, *self.bounds)


def gaussian(predict, covariance, *bounds):
    low, high = np.transpose(bounds)
    extent = predict(
        np.random.default_rng(0).beta(0.3, 0.3, (20_000, len(low))) * (high - low) + low
    )
    if np.ndim(covariance) == 0:
        covariance = covariance**2 * np.eye(extent.shape[1])
    table = plain.gaussian_table(covariance, extent, 0.3 if extent.shape[1] < 3 else 0.4)
    return Case(predict, Gaussian(covariance=covariance), table, bounds)


def columns(function):
    """`function` takes one array for each parameter, and returns one for each output."""
    return lambda theta: np.column_stack(function(*theta.T))


CASES = {
    "fold": gaussian(columns(lambda a, b: [a + b, a * b]), 0.13, UNIT, UNIT),
    "periodic": gaussian(columns(lambda t: [np.cos(t), 0.6 * np.sin(t)]), 0.25, TURN),
    "polar": gaussian(columns(lambda r, t: [r * np.cos(t), 0.7 * r * np.sin(t)]), 0.3, UNIT, TURN),
    "ignored": gaussian(columns(lambda a, _: [a**2]), 0.1, UNIT, UNIT),
    "only a sum": gaussian(columns(lambda a, b: [a + b]), 0.2, UNIT, UNIT),
    "interior optimum": gaussian(
        columns(lambda a, b: [np.exp(-((a - 0.37) ** 2 + (b - 0.61) ** 2) / 0.004)]),
        0.1,
        UNIT,
        UNIT,
    ),
    "covariance": gaussian(
        columns(lambda a, b: [a, a * b]), [[0.01, 0.008], [0.008, 0.02]], UNIT, UNIT
    ),
    "helix": gaussian(columns(lambda t: [np.cos(t), np.sin(t), t / 5]), 0.4, (0, 9)),
    "three parameters": gaussian(
        columns(lambda a, b, c: [a * b, b * c + a / 2]), 0.17, UNIT, UNIT, UNIT
    ),
    "poisson decay": Case(
        columns(lambda a, k: [a * np.exp(-k / 2), a * np.exp(-2 * k)]),
        Poisson(),
        plain.poisson_table(90),
        ((0, 30), (0.1, 3)),
    ),
    "binomial doses": Case(
        columns(lambda m, s: [1 / (1 + np.exp(s * (m - dose))) for dose in range(3)]),
        Binomial(8),
        plain.binomial_table(8),
        ((0, 2), (0.2, 4)),
    ),
    "multinomial simplex": Case(
        columns(lambda a, b: [a, (1 - a) * b, (1 - a) * (1 - b)]),
        Multinomial(9),
        plain.multinomial_table(9, 3),
        (UNIT, UNIT),
    ),
}


def audit(case, atoms, weights, **search):
    """I of a prior, and the highest f_KL that a long search finds, both by plain means."""
    values = plain.divergence(case.table, case.predict(atoms), weights)
    highest = plain.long_search(lambda theta: values(case.predict(theta)), case.bounds, **search)
    return weights @ values(case.predict(atoms)), highest
