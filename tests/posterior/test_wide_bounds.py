"""Searches that generous bounds, far tails and narrow features do not mislead."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import priorsmith as ps

TIMES = np.linspace(0.25, 6, 12)


def on_grid(predict, data, sigma, box, nodes):
    """log ∫ L dθ and the largest log L, on an even grid over a `box` that holds the peak."""
    axes = [np.linspace(*ends, nodes) for ends in box]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(box))
    values = stats.norm.logpdf(data, predict(grid), sigma).sum(axis=1)
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return special.logsumexp(values, b=cell), values.max()


# The predictions, the truth, tight bounds, and a box that holds the posterior.
MODELS = {
    "decay": (lambda p: np.exp(-p * TIMES), [0.8], [(0, 5)], [(0.6, 1.1)]),
    "switch": (lambda p: special.expit(TIMES - p), [2.5], [(-5, 8)], [(2.2, 2.8)]),
    "saturation": (
        lambda p: p[:, :1] * TIMES / (p[:, 1:] + TIMES),
        [2, 1.5],
        [(0, 10), (0, 10)],
        [(1.8, 2.25), (1.1, 2)],
    ),
    "line": (
        lambda p: p[:, :1] * np.exp(-0.5 * ((TIMES - p[:, 1:2]) / (p[:, 2:] + 0.01)) ** 2),
        [1, 3, 1],
        [(0, 3), (-2, 8), (0, 4)],
        [(0.92, 1.08), (2.9, 3.1), (0.9, 1.1)],
    ),
    "hill": (
        lambda p: p[:, :1] * special.expit(p[:, 2:] * np.log(TIMES / (p[:, 1:2] + 1e-9))),
        [3, 2, 2],
        [(0, 10), (0, 10), (0, 5)],
        [(2.8, 3.2), (1.83, 2.2), (1.75, 2.3)],
    ),
}


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=4)
@given(decades=st.sampled_from([9, 6, 3, 1]), seed=st.integers(0, 1000))
def test_wider_bounds_leave_the_best_fit_and_cost_the_evidence_their_volume(name, decades, seed):
    predict, truth, bounds, box = MODELS[name]
    data = predict(np.array([truth]))[0] + 0.02 * np.random.default_rng(0).standard_normal(12)
    integral, highest = on_grid(predict, data, 0.02, box, 31)
    wide = np.array(bounds) * 10.0**decades
    model = ps.Model(predict, dict(zip("abc", wide, strict=False)), ps.Gaussian(0.02))
    result = ps.fit(model, data, seed=seed)
    assert result.log_evidence == pytest.approx(integral - np.log(np.diff(wide)).sum(), abs=0.035)
    assert highest <= result.max_log_likelihood < highest + 0.2
    assert not result.warnings


def test_a_rate_in_a_range_of_1e8_is_not_blamed_on_the_model():
    model = ps.Model(lambda k: np.exp(-k * [0.5, 1, 3]), {"k": (0, 1e8)}, ps.Gaussian(0.05))
    result = ps.fit(model, [0.6, 0.38, 0.05])
    assert result.log_evidence == pytest.approx(-13.61, abs=0.035)
    assert not result.warnings


@pytest.mark.parametrize("centre", [[0.3, 0.6, 0.8], [0.9, 0.15, 0.5]])
def test_a_narrow_bump_on_a_linear_model_is_found(centre):
    def predict(theta):
        bump = np.exp(-0.5 * (((theta - centre) / 0.008) ** 2).sum(axis=1, keepdims=True))
        return np.hstack([theta, bump])

    data = [0.5, 0.5, 0.5, 1]
    sigma = np.array([0.3, 0.3, 0.3, 0.1])
    box = [(middle - 0.015, middle + 0.015) for middle in centre]
    result = ps.fit(ps.Model(predict, dict.fromkeys("abc", (0, 1)), ps.Gaussian(sigma)), data)
    assert result.log_evidence == pytest.approx(on_grid(predict, data, sigma, box, 41)[0], abs=0.05)
    assert result.best.point == pytest.approx(centre, abs=0.005)


@pytest.mark.parametrize("starts", [8, 64])
def test_the_best_fit_of_a_fast_sine_is_the_best_point_that_any_search_met(starts):
    rng = np.random.default_rng(0)
    times = rng.uniform(0, 1, 30)

    def wave(theta):
        return np.sin(2 * np.pi * theta[:, :1] * times + theta[:, 1:])

    data = wave(np.array([[731.3, 2]]))[0] + 0.2 * rng.standard_normal(30)
    model = ps.Model(wave, {"frequency": (0, 1000), "phase": (0, 2 * np.pi)}, ps.Gaussian(0.2))
    result = ps.fit(model, data, starts=starts)
    integral, highest = on_grid(wave, data, 0.2, [(731.1, 731.5), (1.3, 2.7)], 101)
    assert result.max_log_likelihood >= highest
    assert result.log_evidence == pytest.approx(integral - np.log(2000 * np.pi), abs=0.05)


def test_data_that_put_a_parameter_nine_widths_from_its_prior():
    model = ps.Model(lambda t: t + 0.01 * t**3, {"theta": stats.norm()}, ps.Gaussian(0.05))
    data, grid = [9 + 0.01 * 9**3], np.linspace(8.8, 9.2, 2001)
    terms = stats.norm.logpdf(data, grid + 0.01 * grid**3, 0.05) + stats.norm.logpdf(grid)
    exact = special.logsumexp(terms, b=grid[1] - grid[0])
    assert ps.fit(model, data).log_evidence == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("extra", [{}, {"height": (0, 3), "floor": stats.loguniform(0.01, 1)}])
def test_an_angle_whose_posterior_straddles_zero(extra):
    def predict(theta):
        return np.hstack([np.cos(theta[:, :1]), np.sin(theta[:, :1]), theta[:, 1:]])

    parameters = {"angle": (0, 2 * np.pi), **extra}
    model = ps.Model(predict, parameters, ps.Gaussian(0.1), periodic=["angle"])
    result = ps.fit(model, [np.cos(0.05), np.sin(0.05), *[0.5] * len(extra)])
    angle = result.summary()["parameters"]["angle"]
    assert [angle["mean"], angle["standard_deviation"]] == pytest.approx([0.05, 0.1], abs=0.008)
    assert result.best_fit["angle"] == pytest.approx(0.05, abs=1e-4)
    assert 0 <= result.posterior.points[:, 0].min() < result.posterior.points[:, 0].max() <= 6.284
    assert not result.warnings


@pytest.mark.parametrize("outside", [-1e300, -np.inf])
def test_a_log_likelihood_that_allows_one_order_of_six_parameters(outside):
    def in_order(theta):
        return np.where((np.diff(theta, axis=1) > 0).all(axis=1), 0.0, outside)

    result = ps.fit(ps.Likelihood(in_order, dict.fromkeys("abcdef", (0, 1))))
    assert result.log_evidence == pytest.approx(-np.log(720), abs=0.05)
    assert result.posterior.mean() == pytest.approx(np.arange(1, 7) / 7, abs=0.015)


def test_a_huge_log_likelihood_keeps_its_weights_and_its_evidence():
    def offset(theta):
        return stats.norm.logpdf(theta, 1, 0.1).sum(axis=1) - 3e8

    result = ps.fit(ps.Likelihood(offset, dict.fromkeys("abc", (-1e6, 1e6))))
    assert result.posterior.weights.sum() == pytest.approx(1, abs=1e-12)
    assert result.log_evidence + 3e8 == pytest.approx(-3 * np.log(2e6), abs=0.04)
