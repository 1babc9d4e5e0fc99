"""Widths of the noise that are integrated out, against quadrature of the whole likelihood."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import priorsmith as ps
from priorsmith.models.noise.laplace import Laplace
from priorsmith.posterior.widths import WidthPart, noise_widths

DATA = np.array([1.3, 0.8, 1.1, 2.0, 0.6, 1.4])


def level(theta):
    return theta[:, :1].repeat(len(DATA), axis=1)


@pytest.mark.parametrize("family", [ps.Gaussian, ps.LogNormal, Laplace])
@pytest.mark.parametrize(
    "prior",
    [stats.uniform(0, 3), stats.loguniform(1e-3, 1e3), stats.loguniform(0.002, 0.004)],
    ids=["flat", "wide", "far too narrow"],
)
def test_the_integral_and_the_draws_are_exact(family, prior):
    model = ps.Model(level, {"mean": (0.5, 2), "s": prior}, family(["s"] * 4 + [0.3] * 2))
    part = WidthPart(model, DATA, noise_widths(model, DATA, model.space.typical))
    assert part.columns == [1]
    edges = 1 - np.linspace(0, 1, 4001)[::-1] ** 3  # dense where a narrow prior is pressed
    widths = prior.ppf((edges[1:] + edges[:-1]) / 2)
    theta = np.column_stack([np.full(len(widths), 1.25), widths])
    masses = model.log_likelihood(DATA, theta) + np.log(np.diff(edges))
    assert part.envelope(np.zeros((1, 1)))[0] == pytest.approx(logsumexp(masses), abs=0.003)
    drawn = part.complete(np.zeros((2000, 1)), np.random.default_rng(0))[0][:, 1]
    below = np.exp(masses - logsumexp(masses)).cumsum()
    assert stats.kstest(np.interp(drawn, prior.ppf(edges[1:]), below), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("predict", "noise", "prior"),
    [
        (lambda theta: level(theta) + theta[:, 1:], ps.Gaussian("s"), (0.1, 3)),
        (level, ps.Gaussian("s", relative=0.1), (0.1, 3)),
        (level, ps.Gaussian("s", detection_limit=0.7), (0.1, 3)),
        (level, ps.StudentT("s", 4), (0.1, 3)),
        (level, ps.Gaussian("s"), stats.halfnorm()),
    ],
    ids=["also a mean", "one part of the noise", "censored", "heavy tails", "another prior"],
)
def test_any_other_width_is_sampled(predict, noise, prior):
    model = ps.Model(predict, {"mean": (0.5, 2), "s": prior}, noise)
    assert noise_widths(model, DATA, model.space.typical) == []


def test_a_fit_of_three_groups_has_students_posterior():
    groups = np.arange(18) // 6
    data = np.tile(DATA, 3) * 3.0**groups
    parameters = {f"m{i}": (-100, 100) for i in range(3)}
    parameters |= {f"s{i}": stats.loguniform(1e-5, 1e5) for i in range(3)}
    noise = ps.Gaussian([f"s{i}" for i in groups])
    result = ps.fit(ps.Model(lambda theta: theta[:, groups], parameters, noise), data, starts=8)
    errors = stats.sem(DATA) * 3.0 ** np.arange(3)
    heights = np.log(2) - 3 * np.log(30 * np.pi * errors**2)
    masses = heights - stats.t(5, scale=errors).logpdf(0) - np.log(200 * 2 * np.log(1e10))
    assert "widths of the noise integrated out" in result.evidence.method
    assert result.log_evidence == pytest.approx(masses.sum(), abs=0.05)
    points, weights = result.posterior.points, result.posterior.weights
    assert weights @ (points[:, 0] < DATA.mean() + errors[0]) == pytest.approx(0.818, abs=0.02)
    median = np.sqrt(30 * errors[2] ** 2 / stats.chi2(5).median())
    assert weights @ (points[:, 5] < median) == pytest.approx(0.5, abs=0.03)
