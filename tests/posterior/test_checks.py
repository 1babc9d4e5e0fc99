"""The check of data against a model: rare false alarms, and each fault by its name."""

import numpy as np
import pytest
from scipy import stats

from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space
from priorsmith.posterior.checks import check_replicates, check_residuals, undecided

NOISES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "sparse counts": lambda rng, shape: rng.poisson(0.05, shape),
    "random walk": lambda rng, shape: rng.standard_normal(shape).cumsum(axis=1),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("outputs", [1, 30])
def test_sound_data_are_seldom_flagged(noise, outputs):
    rng = np.random.default_rng(outputs)
    draws = (NOISES[noise](rng, (201, outputs)) for _ in range(200))
    assert sum(bool(check_replicates(rows[0], rows[1:]).failures) for rows in draws) <= 2


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda noise: 1.7 * noise, "too_far"),
        (lambda noise: 0.5 * noise, "too_close"),
        (lambda noise: noise + 7 * (np.arange(200) == 5), "outlier"),
        (lambda noise: 0.7 * noise + np.sin(np.arange(200) / 9), "autocorrelated"),
    ],
)
def test_each_fault_is_named(spoil, fault):
    rows = np.random.default_rng(0).standard_normal((501, 200))
    assert list(check_residuals(spoil(rows[0]), rows[1:]).failures) == [fault]


def test_as_many_parameters_as_data_may_fit_exactly():
    replicated = np.random.default_rng(0).standard_normal((500, 6))
    assert not check_residuals(np.full(6, 0.002), replicated, fitted=6).failures
    assert "too_close" in check_residuals(np.full(6, 0.002), replicated, fitted=2).failures


def test_open_and_piled_parameters_are_named():
    rng, count = np.random.default_rng(0), 4000
    columns = {
        "open": rng.random(count),
        "low": np.abs(rng.normal(0, 0.01, count)),
        "high": 1 - rng.exponential(0.05, count),
        "near": rng.normal(0.04, 0.01, count),
        "unbounded": rng.normal(-5, 0.1, count),
    }
    space = Space(dict.fromkeys(columns, (0, 1)) | {"unbounded": stats.norm()})
    points = np.column_stack([*columns.values()])
    found = undecided(WeightedPoints(space.names, points, np.full(count, 1 / count)), space)
    assert (found.open, found.piled) == (("open",), {"low": "lower", "high": "upper"})
