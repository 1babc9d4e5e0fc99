"""Bayes factors of simulators, against closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_expit

from priorsmith.core.errors import InputError
from priorsmith.learned.calibration import calibrate
from priorsmith.learned.select import select_simulator
from priorsmith.models.builtin import bernoulli, gaussian
from priorsmith.models.simulator import Simulator
from priorsmith.selection.candidate import Candidate

GRID = np.linspace(-1, 1, 10)


def polynomial(terms):
    def simulate(theta, rng):
        means = theta @ np.vander(GRID, terms, increasing=True).T
        return rng.normal(means, 0.7)

    return Simulator(simulate, {f"c{i}": stats.norm() for i in range(terms)})


def test_a_coin_under_three_priors():
    candidates = {"fair": Candidate(fix={"theta": 0.5}), "flat": Candidate("given")}
    found = select_simulator(
        bernoulli.build(20).as_simulator(), candidates | {"jeffreys": Candidate()}, [15]
    )
    fair = stats.binom.logpmf(15, 20, 0.5)
    for name, shape in (("flat", 1), ("jeffreys", 0.5)):
        exact = stats.betabinom.logpmf(15, 20, shape, shape) - fair
        assert found.log_bayes_factor(name, "fair").value == pytest.approx(exact, abs=0.3)
    assert found.calibration.passed
    assert found["fair"].scores["mutual_information"].value == pytest.approx(0, abs=1e-9)
    assert not found["flat"].scores["bic"].exists
    assert "no likelihood" in found.warnings[-1]


@pytest.mark.long
def test_simulators_of_their_own_with_unbounded_parameters():
    observation = 0.3 + 0.9 * GRID + 0.7 * np.random.default_rng(0).standard_normal(10)
    candidates = {
        "line": Candidate("given"),
        "level": Candidate("given", model=polynomial(1)),
        "improper": Candidate(),
    }
    found = select_simulator(polynomial(2), candidates, observation)
    line, level = (
        stats.multivariate_normal.logpdf(observation, cov=basis @ basis.T + 0.49 * np.eye(10))
        for basis in (np.vander(GRID, 2), np.vander(GRID, 1))
    )
    assert abs(line - level) < 3
    assert found.log_bayes_factor("line", "level").value == pytest.approx(line - level, abs=0.3)
    assert "prior: given" in found["improper"].scores["log_evidence"].method


def test_a_factor_beyond_the_simulations_is_a_true_bound_and_foreign_data_are_flagged():
    simulator = gaussian.build(0.1).as_simulator()
    ends = {"low": Candidate(points=[{"theta": 0}]), "high": Candidate(points=[{"theta": 1}])}
    found = select_simulator(simulator, ends, [0.95], simulations=4000)
    factor = found["low"].scores["log_evidence"]
    assert factor.bound == "<"
    assert -45 < factor.value < -3
    assert not any("like the observation" in warning for warning in found.warnings)
    foreign = select_simulator(simulator, ends, [3.0], simulations=1000)
    assert any("like the observation" in warning for warning in foreign.warnings)


@pytest.mark.parametrize(("confidence", "passes"), [(1.0, True), (1.6, False)])
def test_calibration_catches_an_overconfident_classifier(confidence, passes):
    labels = np.arange(20_000) % 2
    log_odds = confidence * np.random.default_rng(0).normal(4 * labels - 2, 2)
    log_ratios = log_expit(np.column_stack([-log_odds, log_odds]))
    assert calibrate(["a", "b"], log_ratios, labels).passed == passes


def test_refusals_name_their_cause():
    candidates = {"line": Candidate("given"), "coin": Candidate(model=bernoulli.build())}
    with pytest.raises(InputError, match="'coin': it simulates 1 numbers"):
        select_simulator(polynomial(2), candidates)
    with pytest.raises(InputError, match="has 2 numbers"):
        select_simulator(polynomial(2), candidates, [1, 2])
    with pytest.raises(InputError, match="at least 600"):
        select_simulator(polynomial(2), candidates, simulations=500)


def test_priors_too_wide_for_the_classifier_and_a_missing_datum():
    """Hardly a draw of these priors comes near the observation, so simulations are focused."""
    times = np.linspace(-1, 1, 6)
    simulator = Simulator(
        lambda theta, rng: rng.normal(theta[:, :1] + theta[:, 1:] * times, 0.1),
        {"level": stats.norm(0, 10), "slope": stats.norm(0, 10)},
    )
    observation = np.append(3 + 0.2 * times[:5], np.nan)
    candidates = {"line": Candidate("given"), "level": Candidate("given", fix={"slope": 0})}
    found = select_simulator(simulator, candidates, observation, simulations=3000)
    line, level = (
        stats.multivariate_normal.logpdf(observation[:5], cov=100 * b @ b.T + 0.01 * np.eye(5))
        for b in (np.vander(times[:5], 2), np.vander(times[:5], 1))
    )
    factor = found.log_bayes_factor("line", "level")
    assert "ratio estimator" in factor.method and found.simulations <= 3000
    assert abs(factor.value - (line - level)) < 2 * factor.error < 1.5
