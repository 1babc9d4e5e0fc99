"""Each evaluator against plain sums, for each noise family."""

import numpy as np
import pytest
from priors import plain
from scipy import stats

from priorsmith.information.choice import sampled_evaluator
from priorsmith.information.mutual import mutual_information, standard_error
from priorsmith.information.quadrature import Quadrature
from priorsmith.models.noise.binomial import Binomial
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.multinomial import Multinomial
from priorsmith.models.noise.poisson import Poisson

RNG = np.random.default_rng(1)
SQUARE = np.vstack([[0, 1], RNG.random((11, 2))])
CUBE = RNG.random((12, 3))
COVARIANCE = [[0.02, -0.015], [-0.015, 0.03]]
WEIGHTS = RNG.dirichlet(np.ones(12))
CASES = {
    "sigmas": (
        Gaussian([0.1, 0.3]),
        SQUARE,
        plain.gaussian_table(np.diag([0.01, 0.09]), SQUARE, 0.15),
    ),
    "covariance": (
        Gaussian(covariance=COVARIANCE),
        SQUARE,
        plain.gaussian_table(COVARIANCE, SQUARE, 0.15),
    ),
    "three outputs": (Gaussian(0.3), CUBE, plain.gaussian_table(0.09 * np.eye(3), CUBE)),
    "poisson": (Poisson(), 15 * SQUARE, plain.poisson_table(70)),
    "large counts": (Poisson(), 3000 * SQUARE[:, :1] ** 3, plain.poisson_table(3500)),
    "binomial": (Binomial(7), np.hstack([SQUARE, CUBE]), plain.binomial_table(7)),
    "many trials": (Binomial(400), SQUARE[:, 1:], plain.binomial_table(400)),
    "multinomial": (
        Multinomial(9),
        np.vstack([[0, 0, 1, 0], RNG.dirichlet(np.ones(4), 11)]),
        plain.multinomial_table(9, 4),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_sums(name):
    noise, predictions, table = CASES[name]
    expected = plain.divergence(table, predictions, WEIGHTS)(predictions)
    found = mutual_information(noise, predictions, WEIGHTS)
    assert (found.method, found.error) == ("quadrature", 0)
    assert found.value == pytest.approx(WEIGHTS @ expected, abs=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_draws(name):
    noise, predictions, table = CASES[name]
    expected = plain.divergence(table, predictions, WEIGHTS)(predictions)
    found = mutual_information(noise, predictions, WEIGHTS, evaluator="sampled")
    assert found.value == pytest.approx(WEIGHTS @ expected, abs=3 * found.error)
    assert found.error < 0.003


@pytest.mark.parametrize("name", ["covariance", "poisson", "binomial", "multinomial"])
def test_sampled_slopes_agree_with_sums(name):
    noise, predictions, _ = CASES[name]
    points = (predictions[1:6] + predictions[6:11]) / 2
    nearby = (points + 1e-5 * (predictions[1:6] - points))[:, None]
    exact = Quadrature(noise, predictions).marginal(predictions, WEIGHTS).around(points, nearby)[1]
    marginals = (
        sampled_evaluator(noise).marginal(predictions, WEIGHTS, 2048, seed) for seed in range(16)
    )
    changes = np.array([marginal.around(points, nearby)[1] for marginal in marginals])
    assert (np.abs(changes.mean(axis=0) - exact) < 4 * standard_error(changes)).all()
    assert standard_error(changes).max() < 0.05 * np.abs(exact).max()


@pytest.mark.parametrize("noise", [Gaussian(1), Poisson()])
def test_a_prior_of_many_points(noise):
    predictions, weights = 12 * RNG.random((2000, 2)), RNG.dirichlet(np.ones(2000))
    sampled = mutual_information(noise, predictions, weights, evaluator="sampled")
    exact = mutual_information(noise, predictions, weights).value
    assert sampled.value == pytest.approx(exact, abs=3 * sampled.error)


def test_predictions_thousands_of_noise_widths_apart():
    predictions = np.repeat(3000 * RNG.normal(size=(5, 30)), 2, axis=0)
    predictions[::2, 0] += 2
    found = mutual_information(Gaussian(1), predictions, np.ones(10))
    assert found.method == "sampled"
    assert found.value == pytest.approx(np.log(5) + 0.336830820, abs=3 * found.error)


def test_the_lattice_grows_to_reach_a_far_point():
    origin = np.zeros((1, 2))
    marginal = Quadrature(Gaussian(1), origin).marginal(origin, np.ones(1))
    assert marginal.divergence(np.array([[6.0, 3.0]])) == pytest.approx([22.5], abs=1e-4)


@pytest.mark.parametrize(
    ("noise", "prediction", "law"),
    [
        (Poisson(), [0, 2.5, 40], lambda x, y: stats.poisson.logpmf(x, y).sum(axis=1)),
        (Binomial(6), [0, 0.3, 1], lambda x, y: stats.binom.logpmf(x, 6, y).sum(axis=1)),
        (Multinomial(6), [0, 0.3, 0.7], lambda x, y: stats.multinomial.logpmf(x, 6, y)),
    ],
)
def test_count_families(noise, prediction, law):
    prediction, rng = np.array(prediction, dtype=float), np.random.default_rng(0)
    data = noise.draw(prediction, rng.standard_normal((20_000, 3)), rng)
    plain_data = noise.sample(np.tile(prediction, (20_000, 1)), rng)
    assert data.mean(axis=0) == pytest.approx(noise.mean(prediction), rel=0.02)
    assert np.cov(data.T) == pytest.approx(np.cov(plain_data.T), rel=0.06, abs=0.25)
    expected = law(data[:50], prediction)
    assert noise.log_likelihood(data[:50], prediction) == pytest.approx(expected)
    assert noise.log_likelihood_table(data[:50], prediction[None])[0] == pytest.approx(expected)
    squares = (noise.residuals(data[:50], prediction) ** 2).sum(axis=1)
    saturated = noise.log_likelihood(data[:50], data[:50] / noise.mean(np.ones(1)))
    assert squares == pytest.approx(2 * (saturated - expected), abs=1e-9)
