import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import priorsmith as ps
from priorsmith.core.points import WeightedPoints
from priorsmith.information.continuous.mutual import density_information
from priorsmith.information.continuous.prior import DensityPrior

NOISE_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)  # of unit normal noise
SQUARE = {"a": (0, 1), "b": (0, 1)}


def agrees(found, truth, most_error=0.03):
    return abs(found.value - truth) < 3 * found.error < 3 * most_error


@pytest.mark.parametrize("sigma", [1, 1e-3])
def test_linear_models_with_a_correlated_prior_match_their_closed_forms(sigma):
    matrix = np.random.default_rng(0).normal(size=(6, 3))
    prior = np.array([[1, 0.6, 0], [0.6, 1, 0.3], [0, 0.3, 1]])
    parameters = dict.fromkeys("abc", stats.norm())
    model = ps.Model(lambda t: t @ matrix.T, parameters, ps.Gaussian(sigma), correlation=prior)
    posterior = np.linalg.inv(np.linalg.inv(prior) + matrix.T @ matrix / sigma**2)
    whole = density_information(model)
    assert agrees(whole, np.log(np.linalg.det(prior) / np.linalg.det(posterior)) / 2)
    misses = (whole.guesses - whole.truths).std(axis=0) / np.sqrt(2)
    assert misses == pytest.approx(np.sqrt(np.diag(posterior)), rel=0.15)
    along = np.array([0, 1, -2])
    derived = density_information(model, about=lambda t: np.exp(t @ along / 3)[:, None])
    assert agrees(derived, np.log(along @ prior @ along / (along @ posterior @ along)) / 2)


@pytest.mark.parametrize(
    ("predict", "extra", "entropy", "outputs"),
    [
        (lambda t: t[:, :1] * t[:, 1:], {}, np.euler_gamma - 1, 1),  # a curved ridge
        (lambda t: np.abs(2 * t - 1), {}, 0, 2),  # four mirror images
        (lambda t: t, {"constraint": lambda t: t[:, 0] < t[:, 1]}, -np.log(2), 2),
    ],
)
def test_precise_data_tell_the_entropy_of_the_predictions(predict, extra, entropy, outputs):
    found = density_information(ps.Model(predict, SQUARE, ps.Gaussian(1e-4), **extra))
    assert agrees(found, entropy - outputs * (np.log(1e-4) + NOISE_ENTROPY))


def test_the_error_admits_modes_that_were_not_found():
    model = ps.Model(np.abs, dict.fromkeys("abcde", (-1, 1)), ps.Gaussian(1e-4))
    assert agrees(density_information(model), -5 * (np.log(1e-4) + NOISE_ENTROPY), 0.7)


def test_a_prior_of_draws_and_a_density():
    model = ps.Model(lambda t: t, SQUARE, ps.Gaussian(1e-3))
    shape = stats.beta(2, 5)
    draws = WeightedPoints(("a", "b"), shape.rvs((4000, 2), 0), np.full(4000, 1 / 4000))
    prior = DensityPrior(model.space, draws, lambda t: shape.logpdf(t).sum(axis=1))
    truth = 2 * (shape.entropy() - np.log(1e-3) - NOISE_ENTROPY)
    assert agrees(density_information(model, prior), truth)


@pytest.mark.parametrize(
    "noise",
    [
        ps.Gaussian("b", relative=0.05),
        ps.Gaussian(0.1, detection_limit=5),
        ps.StudentT("b", degrees=3),
        ps.LogNormal(0.02),
        ps.NegativeBinomial(50),
    ],
    ids=lambda noise: noise.name,
)
def test_noise_families_agree_with_a_sum_over_a_grid(noise):
    times = np.array([0.2, 0.5, 1, 2])
    parameters = {"a": (0.5, 3), "b": (0.2, 1)}
    model = ps.Model(lambda t: 20 * np.exp(-t[:, :1] * times), parameters, noise)
    rng = np.random.default_rng(1)
    cells = np.indices((600, 8)).reshape(2, -1).T + 0.5
    grid = model.forecast(model.space.from_unit(cells / [600, 8]))
    true = model.forecast(model.space.sample(1000, rng))
    data = model.noise.sample(true, rng)
    marginal = logsumexp(model.noise.log_likelihood_table(data, grid), axis=0) - np.log(len(grid))
    terms = model.noise.log_likelihood(data, true) - marginal
    found = density_information(model, tolerance=0.02)
    assert found.error < 0.05
    assert abs(found.value - terms.mean()) < 3 * np.hypot(found.error, stats.sem(terms))
