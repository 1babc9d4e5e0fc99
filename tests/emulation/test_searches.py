"""Models that take one point at a time get the answers of their vectorised twins, cheaply."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import priorsmith as ps
from priorsmith.emulation.searches import emulated
from priorsmith.information.quadrature import Quadrature

BOX = {"amplitude": (0, 1), "rate": (0.1, 3)}


class Counted:
    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, theta):
        self.calls += 1
        return self.function(theta)


def twins(times, sigma):
    """A decay as an ODE at scipy's loose default tolerance, and in closed form."""
    solved = Counted(
        lambda p: solve_ivp(lambda t, y: -p[1] * y, (0, times[-1]), p[:1], t_eval=times).y[0]
    )
    return (
        ps.Model(solved, BOX, ps.Gaussian(sigma), vectorized=False),
        ps.Model(lambda p: p[:, :1] * np.exp(-p[:, 1:] * times), BOX, ps.Gaussian(sigma)),
        solved,
    )


@pytest.mark.parametrize("evaluator", ["quadrature", "sampled"])
def test_prior_of_an_ode(evaluator):
    model, exact, counted = twins(np.array([0.5, 2.0]), 0.15)
    prior = ps.optimal_prior(model, evaluator=evaluator)
    assert prior.converged
    assert counted.calls < 10_000
    assert prior.mutual_information == pytest.approx(
        ps.optimal_prior(exact).mutual_information, abs=0.005
    )


def test_reported_numbers_are_the_models_and_not_the_emulators():
    def rippled(theta):
        return theta + 0.002 * np.sin(900 * theta)

    space, noise = {"a": (0, 1)}, ps.Gaussian(0.1)
    model = ps.Model(rippled, space, noise, vectorized=False)
    assert emulated(model) is not model
    found, exact = ps.optimal_prior(model), ps.optimal_prior(ps.Model(rippled, space, noise))
    assert found.mutual_information == pytest.approx(exact.mutual_information, abs=1e-6)
    assert found.upper_bound >= exact.mutual_information


def test_the_bound_holds_at_a_kink_that_the_emulator_rounds():
    def folded(theta):
        return np.stack([np.abs(theta[..., 0] - 0.3), 0.3 * theta[..., 1]], axis=-1)

    space, noise = {"a": (0, 1), "b": (0, 1)}, ps.Gaussian(0.15)
    model = ps.Model(folded, space, noise, vectorized=False)
    assert emulated(model) is not model
    found = ps.optimal_prior(model, evaluator="sampled")
    tips = folded(np.array([[0.3, 0], [0.3, 1]]))
    marginal = Quadrature(noise, found.predictions).marginal(found.predictions, found.atoms.weights)
    assert marginal.divergence(tips).max() <= found.upper_bound + 3 * found.standard_error


def test_a_model_that_no_emulator_fits_is_searched_itself():
    step = ps.Model(lambda p: 1.0 * (p > 0.37), {"a": (0, 1)}, ps.Gaussian(0.1), vectorized=False)
    assert emulated(step) is step


def test_scores_of_a_model_that_takes_one_point():
    times = np.array([0.3, 1, 2, 4])
    noise, data = ps.Gaussian(0.03), [0.62, 0.33, 0.15, 0.01]
    one = ps.Model(lambda p: p[0] * np.exp(-p[1] * times), BOX, noise, vectorized=False)
    many = ps.Model(lambda p: p[:, :1] * np.exp(-p[:, 1:] * times), BOX, noise)
    found, exact = (ps.select(m, {"a": ps.Candidate()}, data)["a"].scores for m in (one, many))
    for name in ("log_evidence", "log_nml", "bic"):
        error = np.hypot(found[name].error, exact[name].error)
        assert found[name].value == pytest.approx(exact[name].value, abs=4 * error + 1e-6)


def test_a_solver_that_stops_early_is_named_with_its_point():
    model = ps.Model(lambda p: np.ones(1 + (p[0] < 0.5)), BOX, ps.Gaussian(1), vectorized=False)
    with pytest.raises(ps.InputError, match=r"rate=1\.0; expected \(2,\)"):
        model.predict(np.array([[0.25, 1], [0.75, 1]]))
