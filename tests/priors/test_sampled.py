"""The optimal prior where integrals are sampled."""

import numpy as np
import pytest
from priors import plain
from priors.zoo import CASES, UNIT, audit, model_of

from priorsmith.models.builtin import exponentials
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.questions import optimal_prior

TIMES = np.linspace(1, 5, 26)


def assert_converged(prior):
    assert (prior.method, prior.converged, prior.warnings) == ("sampled", True, ())
    assert 0 < prior.standard_error < prior.gap + 3 * prior.standard_error <= 0.01


@pytest.mark.parametrize("name", ["fold", "poisson decay", "binomial doses", "multinomial simplex"])
def test_agrees_with_plain_sums(name):
    prior = optimal_prior(CASES[name].model, evaluator="sampled", seed=1)
    assert_converged(prior)
    information, highest = audit(
        CASES[name], prior.atoms.points, prior.atoms.weights, points=400, climbs=8
    )
    assert prior.mutual_information == pytest.approx(information, abs=3 * prior.standard_error)
    assert highest <= prior.upper_bound + 3 * prior.standard_error


def test_four_decays_at_26_times():
    model = exponentials.build(4, TIMES)
    prior = optimal_prior(model)
    assert_converged(prior)
    assert prior.mutual_information == pytest.approx(3.28, abs=0.02)
    weights = prior.atoms.weights
    values, errors = plain.gaussian_divergence(0.1, prior.predictions, weights, 4000)(
        prior.predictions
    )
    assert prior.mutual_information == pytest.approx(weights @ values, abs=3 * weights @ errors)


def test_many_independent_parameters():
    prior = optimal_prior(model_of(lambda t: t, Gaussian(0.5), *[UNIT] * 6))
    assert_converged(prior)
    assert len(prior.atoms) == 2**6
    assert prior.mutual_information == pytest.approx(6 * 0.336830820, abs=3 * prior.standard_error)


def test_an_unreached_tolerance_is_said_and_the_bound_holds():
    prior = optimal_prior(exponentials.build(4, TIMES), steps=2)
    assert not prior.converged
    assert "tolerance 0.01 was not reached" in prior.warnings[0]
    assert 3 < prior.mutual_information < 3.29 < prior.upper_bound


class Logistic(Noise):
    """A family with nothing but the four methods that every one needs."""

    def sample(self, predictions, rng):
        return rng.logistic(predictions)

    def log_likelihood(self, data, predictions):
        return (-2 * np.logaddexp((data - predictions) / 2, (predictions - data) / 2)).sum(axis=-1)

    def embed(self, predictions):
        return predictions / np.sqrt(3)

    def residuals(self, data, predictions):
        return np.sign(data - predictions) * 2 * np.sqrt(np.log(np.cosh((data - predictions) / 2)))


def test_a_new_family_needs_only_its_abstract_methods():
    prior = optimal_prior(model_of(lambda t: t, Logistic(), (0, 9)), tolerance=0.02)
    assert prior.converged
    nodes = np.arange(-30, 40, 0.2)[:, None]

    def table(y):
        return 0.2 * np.exp(Logistic().log_likelihood(nodes, y[:, None]))

    values = plain.divergence(table, prior.predictions, prior.atoms.weights)
    error = 3 * prior.standard_error
    assert prior.mutual_information == pytest.approx(
        prior.atoms.weights @ values(prior.predictions), abs=error
    )
    assert plain.long_search(values, [(0, 9)], 200) <= prior.upper_bound + error
