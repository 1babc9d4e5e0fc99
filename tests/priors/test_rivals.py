"""The Jeffreys prior, and the scores of rival priors."""

import math
from fractions import Fraction

import numpy as np
import pytest
from priors import plain
from priors.zoo import UNIT, columns, model_of
from scipy import special, stats

from priorsmith.information.mutual import mutual_information
from priorsmith.models.builtin import bernoulli, exponentials
from priorsmith.models.jacobian import log_jeffreys_density
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError, jeffreys_prior
from priorsmith.priors.rivals import score_rivals


def test_jeffreys_prior_of_a_coin():
    prior = jeffreys_prior(bernoulli.build(10))
    assert np.exp(prior.log_normaliser) == pytest.approx(np.pi * np.sqrt(10), rel=1e-6)
    assert prior.points.standard_deviation() == pytest.approx([np.sqrt(1 / 8)], rel=1e-6)


def test_jeffreys_prior_of_two_decays():
    model = exponentials.build()
    prior = jeffreys_prior(model).points
    information = mutual_information(model.noise, model.predict(prior.points), prior.weights)
    assert information.value == pytest.approx(0.9763, abs=1e-4)


def test_jeffreys_prior_by_draws():
    prior = jeffreys_prior(model_of(lambda t: t**3, Gaussian(0.5), *[UNIT] * 5))
    assert prior.log_normaliser == pytest.approx(5 * np.log(2), abs=0.15)
    assert prior.points.mean() == pytest.approx([0.75] * 5, abs=0.025)


def test_jeffreys_prior_on_a_half_line():
    prior = jeffreys_prior(model_of(lambda t: np.exp(-t), Gaussian(0.1), stats.lognorm(1)))
    assert np.exp(prior.log_normaliser) == pytest.approx(10, rel=1e-4)


def exact_log_determinant(rows):
    total = 0.0
    while rows:
        first, *rows = rows
        total += math.log(first[0].numerator) - math.log(first[0].denominator)
        rows = [
            [a - b * row[0] / first[0] for a, b in zip(row, first, strict=True)][1:] for row in rows
        ]
    return total


@pytest.mark.parametrize(
    ("d", "times"), [(5, [1, 2, 3, 5, 8, 9]), (12, range(1, 27)), (26, range(1, 27))]
)
def test_sloppy_density_against_exact_fractions(d, times):
    theta = [Fraction(int(k), 64) for k in np.random.default_rng(d).permutation(63)[:d] + 1]
    jacobian = [[10 * t * value ** (t - 1) / d for t in times] for value in theta]
    fisher = [[sum(a * b for a, b in zip(u, v, strict=True)) for u in jacobian] for v in jacobian]
    found = log_jeffreys_density(exponentials.build(d, list(times)), np.array([theta], dtype=float))
    assert found[0] == pytest.approx(exact_log_determinant(fisher) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("predict", "bounds", "message"),
    [
        (columns(lambda a, _: [a, a**2]), [UNIT, UNIT], "ignore p1"),
        (
            columns(lambda a, b, c: [np.sin(a + b), (a + b) ** 2, c]),
            [UNIT] * 3,
            "combination of p0, p1 ",
        ),
        (lambda t: t, [stats.norm()], "improper, as 'p0' is unbounded"),
    ],
)
def test_no_jeffreys_prior(predict, bounds, message):
    with pytest.raises(NoJeffreysPriorError, match=message):
        jeffreys_prior(model_of(predict, Gaussian(0.1), *bounds))


def coin_score(log_marginal, theta, weights):
    table = plain.binomial_table(10)

    def values(y):
        return (special.xlogy(table(y), table(y)) - table(y) * log_marginal).sum(axis=1)

    information = weights @ values(theta[:, None])
    return information, plain.long_search(values, [UNIT], 200) - information


def test_rivals_of_a_coin():
    coin = bernoulli.build(10)
    model = model_of(coin.predict, coin.noise, stats.beta(2, 5))
    found, table = (
        score_rivals(model, lognormal={"mean": -1, "sigma": 0.5}),
        plain.binomial_table(10),
    )
    levels, lognormal = (np.arange(20_000) + 0.5) / 20_000, stats.lognorm(0.5, scale=np.exp(-1))
    fits = np.arange(11) / 10
    priors = {
        "jeffreys": (stats.beta(0.5, 0.5).ppf(levels), np.ones(20_000)),
        "uniform": (levels, np.ones(20_000)),
        "given": (stats.beta(2, 5).ppf(levels), np.ones(20_000)),
        "lognormal": (levels, lognormal.pdf(levels)),
        "projected_nml": (fits, np.diag(table(fits[:, None]))),
    }
    for name, (theta, weights) in priors.items():
        weights = weights / weights.sum()
        information, shortfall = coin_score(np.log(weights @ table(theta[:, None])), theta, weights)
        assert found[name].mutual_information == pytest.approx(information, abs=1e-4)
        assert found[name].shortfall == pytest.approx(shortfall, rel=2e-3)
    assert not found.warnings


@pytest.mark.long
def test_a_worst_case_far_beyond_the_priors_own_draws():
    """The mean of 12 uniform parameters follows the Irwin–Hall law; its ends are 12 sd away."""
    model = model_of(lambda t: t.mean(axis=1, keepdims=True), Gaussian(0.02), *[UNIT] * 12)
    found = score_rivals(model, ["uniform"], evaluator="sampled")["uniform"]
    y = np.linspace(0, 1, 501)[:, None]
    weights = stats.irwinhall(12).pdf(12 * np.minimum(y, 1 - y)[:, 0])
    weights /= weights.sum()
    values = plain.divergence(plain.gaussian_table(0.02**2, y), y, weights)(y)
    assert found.mutual_information == pytest.approx(weights @ values, abs=3 * found.standard_error)
    assert found.shortfall == pytest.approx(values.max() - weights @ values, rel=0.06)


def test_a_rival_that_does_not_exist_has_no_score():
    model = model_of(columns(lambda a, _: [a, a**2]), Gaussian(0.3), UNIT, (-1, 1))
    found = score_rivals(model, ["jeffreys", "lognormal", "uniform"])
    assert np.isnan(found.to_columns()["mutual_information"]).tolist() == [True, True, False]
    assert "ignore p1" in found.warnings[0]
    assert "'p1' can be negative" in found.warnings[1]
