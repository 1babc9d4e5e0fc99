"""Sections within a budget of calls, against closed forms and the same models without one."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import lognorm, multivariate_normal, norm

import priorsmith as ps
from priorsmith.costly.needs import for_candidates

TIMES = np.array([0.3, 1, 2, 4])
DATA = [0.62, 0.33, 0.15, 0.01]
BOX = {"amplitude": (0, 1), "rate": (0.1, 3)}


class Counted:
    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, theta, **args):
        self.points += [(*point, len(args.get("time", ()))) for point in theta]
        return self.function(theta, **args)


def decay(theta, time=TIMES):
    return theta[:, :1] * np.exp(-theta[:, 1:2] * time)


def of_emulator(result):
    return [warning for warning in result.warnings if "emulator" in warning]


def test_fit_and_predictions_of_a_model_that_is_linear_in_its_logarithms():
    def power(theta, time):
        return theta[:, :1] * time ** theta[:, 1:]

    counted, prior = Counted(power), {"a": lognorm(1), "b": norm(0, 1)}
    model = ps.Model(counted, prior, ps.LogNormal(0.1), args={"time": TIMES}, calls=80)
    data = np.array([0.9, 2.1, 2.9, 5.3])
    result = ps.fit(model, data)
    design = np.column_stack([np.ones(4), np.log(TIMES)])
    marginal = multivariate_normal(cov=design @ design.T + 0.01 * np.eye(4))
    exact = marginal.logpdf(np.log(data)) - np.log(data).sum()
    assert result.log_evidence == pytest.approx(exact, abs=min(4 * result.log_evidence_error, 0.1))
    assert result.calls == len(counted.points)
    mean = design.T @ np.linalg.solve(marginal.cov, np.log(data))
    later = result.predict(time=[8]).median[0]
    assert np.log(later) == pytest.approx(mean @ [1, np.log(8)], abs=0.02)
    assert len(set(counted.points)) == len(counted.points) <= 80
    assert not of_emulator(result)


def test_two_modes_of_a_log_likelihood_get_their_weights():
    modes = [
        multivariate_normal([2, 1, 0], 0.05),
        multivariate_normal([-2, 0, 1], [0.1, 0.03, 0.2]),
    ]

    def uneven(theta):
        parts = [np.atleast_1d(mode.logpdf(theta)) for mode in modes]
        return logsumexp(parts, axis=0, b=[[0.7], [0.3]])

    result = ps.fit(ps.Likelihood(uneven, dict.fromkeys("abc", (-5, 5)), calls=250))
    samples = result.posterior
    assert result.log_evidence == pytest.approx(-3 * np.log(10), abs=0.1)
    assert samples.weights @ (samples.points[:, 0] > 0) == pytest.approx(0.7, abs=0.05)
    assert not of_emulator(result)


def test_too_few_calls_for_a_kink_are_warned_of_and_widen_the_error():
    def tent(theta):
        return -6 * np.abs(theta).sum(axis=1)

    result = ps.fit(ps.Likelihood(tent, dict.fromkeys("abc", (-3, 3)), calls=45))
    assert of_emulator(result)
    assert result.log_evidence == pytest.approx(
        3 * np.log(1 / 18), abs=3 * result.log_evidence_error
    )
    assert result.emulator["error"] > 0.15


def test_a_parameter_of_the_noise_costs_one_call_and_gaps_are_left_out():
    box, noise, data = BOX | {"sigma": (0.01, 0.2)}, ps.Gaussian("sigma"), [0.62, None, 0.15, 0.01]
    found = ps.fit(ps.Model(decay, box, noise, calls=60), data)
    exact = ps.fit(ps.Model(decay, box, noise), data)
    assert found.source.model.emulation.emulator.inputs.tolist() == [True, True, False]
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=0.1)


def test_select_and_prior_share_one_budget_and_state_the_emulators_error():
    counted, noise = Counted(decay), ps.Gaussian(0.3)
    model, exact = ps.Model(counted, BOX, noise, calls=120), ps.Model(decay, BOX, noise)
    candidates = {
        "slow": ps.Candidate(fix={"rate": 0.5}),
        "point": ps.Candidate(fix={"rate": 1, "amplitude": 0.8}),
    }
    found, truth = (ps.select(one, candidates, DATA) for one in (model, exact))
    for row in truth.rows:
        for name, score in row.scores.items():
            own = found[row.name].scores[name]
            assert own.value == pytest.approx(score.value, abs=4 * own.error + 1e-6)
    assert found["point"].scores["bic"].error > truth["point"].scores["bic"].error
    prior, capacity = ps.optimal_prior(model), ps.optimal_prior(exact).mutual_information
    assert prior.mutual_information == pytest.approx(capacity, abs=3 * prior.standard_error + 1e-6)
    assert prior.upper_bound >= capacity
    assert prior.details["calls"] == len(set(counted.points)) == len(counted.points) <= 120


def test_a_candidate_on_which_the_model_fails_leaves_the_others_their_emulator():
    def stiff(theta):
        return np.where(theta[:, 1:] > 2.6, np.nan, decay(theta))

    model = ps.Model(stiff, BOX, ps.Gaussian(0.1), may_fail=True, calls=70)
    parts = {"full": ps.Candidate(), "fast": ps.Candidate(fix={"rate": 3})}
    found = for_candidates(model, parts, DATA, seed=0)
    assert len(found.emulator.failures)
    assert list(found.parts) == ["full"]
    assert found.error < 0.06


def test_a_prior_that_the_budget_cannot_find_says_so():
    def wave(theta):
        return np.sin(theta * [9, 14])

    prior = ps.optimal_prior(ps.Model(wave, {"a": (0, 3)}, ps.Gaussian(0.5), calls=12))
    assert of_emulator(prior)
    assert not prior.converged


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: ps.Model(decay, BOX, ps.Gaussian(1), calls=3), "from 10 to"),
        (lambda: ps.Model(decay, BOX, ps.Gaussian(1), batch=3), "without `calls`"),
        (lambda: ps.score_rivals(ps.Model(decay, BOX, ps.Gaussian(1), calls=50)), "emulate"),
        (lambda: ps.fit(ps.Likelihood(lambda p: -np.inf * p[:, 0], BOX, calls=50)), "too few"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(ps.InputError, match=message):
        ask()
