"""Priors from simulators, scored with the likelihood that was hidden from them."""

import math

import numpy as np
import pytest

from priorsmith.core.errors import InputError
from priorsmith.information.mutual import mutual_information
from priorsmith.models.builtin import bernoulli, exponentials, gaussian
from priorsmith.models.model import Model
from priorsmith.models.noise.poisson import Poisson
from priorsmith.models.simulator import Simulator
from priorsmith.priors.capacity import channel_capacity
from priorsmith.questions import optimal_prior

UNIT = {"theta": (0, 1)}


@pytest.mark.parametrize(
    "model",
    [
        bernoulli.build(10),
        gaussian.build(0.1),
        exponentials.build(),
        Model(lambda theta: theta, {"rate": (0, 20)}, Poisson()),
    ],
    ids=["coin", "gaussian", "exponentials", "poisson"],
)
@pytest.mark.long
def test_a_hidden_likelihood_gives_nearly_the_capacity(model):
    found = optimal_prior(model.as_simulator(), seed=1)
    atoms = found.atoms
    truth = mutual_information(model.noise, model.predict(atoms.points), atoms.weights).value
    assert optimal_prior(model).mutual_information - truth < 0.01
    assert -0.05 < found.mutual_information - truth < 3 * found.standard_error
    assert found.upper_bound >= found.mutual_information
    assert found.summary()["upper_bound_is_estimate"]
    assert found.converged and not found.warnings


@pytest.mark.long
def test_information_in_the_noise_alone_is_found():
    def spread(theta, rng):
        return np.exp(3 * theta) * rng.standard_normal(theta.shape)

    def channel(theta):
        scales, x = np.exp(3 * theta), np.linspace(-120, 120, 2401)
        rows = np.exp(-0.5 * (x / scales) ** 2)
        return rows / rows.sum(axis=1, keepdims=True)

    found = optimal_prior(Simulator(spread, UNIT))
    capacity = channel_capacity(channel(np.linspace(0, 1, 41)[:, None])).mutual_information
    rows, weights = channel(found.atoms.points) + 1e-300, found.atoms.weights
    assert capacity - weights @ (rows * np.log(rows / (weights @ rows))).sum(axis=1) < 0.01
    assert found.mutual_information == pytest.approx(capacity, abs=0.04)


def test_a_simulator_that_ignores_theta_reports_nothing_and_spends_its_budget():
    sizes = []

    def noise(theta, rng):
        sizes.append(len(theta))
        return rng.standard_normal((len(theta), 3))

    found = optimal_prior(Simulator(noise, UNIT), simulations=2001)
    assert found.mutual_information < 0.01
    assert sum(sizes) == found.details["simulations"] == 2001


@pytest.mark.long
def test_failure_is_an_outcome_and_the_seed_repeats():
    def fails_above_half(theta, rng):
        return np.where(theta > 0.5, np.nan, rng.standard_normal(theta.shape))

    first, second = (
        optimal_prior(Simulator(fails_above_half, UNIT), simulations=1500) for _ in range(2)
    )
    assert first.mutual_information == pytest.approx(math.log(2), abs=0.02)
    assert any("failed" in warning for warning in first.warnings)
    assert first.mutual_information == second.mutual_information
    np.testing.assert_array_equal(first.atoms.points, second.atoms.points)


def test_constant_data_carry_nothing():
    found = optimal_prior(Simulator(lambda theta, rng: 0 * theta, UNIT), simulations=300)
    assert found.mutual_information == pytest.approx(0, abs=1e-9)


def test_refusals_name_their_cause():
    with pytest.raises(InputError, match="at least 300"):
        optimal_prior(gaussian.build().as_simulator(), simulations=50)
    with pytest.raises(InputError, match="NaN or infinity in all"):
        optimal_prior(Simulator(lambda theta, rng: theta * np.nan, UNIT))
