import numpy as np
import pytest
from scipy import stats

from priorsmith.nsnre.checks import run_checks, verdicts


class Analytic:
    """The ratio of θ ~ N(0, 1) and x ~ N(θ, 0.3²), believing in a noise of `sigma`."""

    def __init__(self, sigma, offset=0.0):
        self.sigma, self.offset = sigma, offset

    def log_density(self, data, parameters):
        return stats.norm.logpdf(data[..., 0], parameters[..., 0], self.sigma)

    def for_data(self, data):
        marginal = stats.norm.logpdf(data[..., 0], 0, np.hypot(1, self.sigma))
        return lambda theta: self.log_density(data, theta) - marginal + self.offset

    def table(self, data, parameters):
        return self.for_data(data[:, None])(parameters[None])


def checks_of(estimator, seed=0):
    rng = np.random.default_rng(seed)
    theta = rng.normal(size=(2000, 1))
    return run_checks(
        estimator, theta, rng.normal(theta, 0.3), np.arange(2000) < 500, np.array([0.4]), rng
    )


def failures(checks, surprise=-5.0):
    return {name for name, warning in verdicts(checks, surprise).items() if warning}


@pytest.mark.parametrize("seed", range(5))
def test_the_true_ratio_passes(seed):
    checks = checks_of(Analytic(0.3), seed)
    assert not failures(checks)
    assert stats.kstest(checks.ranks, "uniform").pvalue > 1e-3
    assert checks.normalisation == pytest.approx(1, abs=4 * checks.normalisation_error)
    assert checks.depths.mean() == pytest.approx(0.5, abs=0.1)  # half a chi-squared


def test_an_overconfident_estimator_fails_coverage():
    assert failures(checks_of(Analytic(0.2))) == {"coverage"}


@pytest.mark.parametrize("offset", [-3.5, 3.5])
def test_a_ratio_against_another_proposal_fails_normalisation(offset):
    assert failures(checks_of(Analytic(0.3, offset))) == {"normalisation"}


def test_a_value_that_no_simulation_takes_is_named():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(200, 1))
    data = np.column_stack([theta, np.ones(200), rng.poisson(3, 200)])
    checks = run_checks(Analytic(0.3), theta, data, np.arange(200) < 50, np.array([0, 2, 1.5]), rng)
    assert "column 2, 3" in verdicts(checks, -5.0)["observation"]
