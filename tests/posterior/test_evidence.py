"""The evidence against closed forms and plain quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from priorsmith.models.builtin import bernoulli
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.poisson import Poisson
from priorsmith.models.symmetry import interchangeable
from priorsmith.posterior.best_fit import best_fit
from priorsmith.posterior.evidence import evidence
from priorsmith.selection.candidate import Candidate
from priorsmith.selection.compare import select_model


def log_evidence(model, data):
    found = evidence(model, data, peaks=best_fit(model, data).rivals)
    assert not found.warnings
    return found.log_evidence


def assert_agrees(estimate, exact, slack=0.0):
    assert abs(estimate.value - exact) <= 3 * estimate.error + slack
    assert estimate.error <= 0.1


@pytest.mark.parametrize("dimension", [1, 2, 5, 10])
@pytest.mark.parametrize("disguised", [False, True])
def test_linear_gaussian(dimension, disguised):
    """Log-normal parameters hide the linearity, so that the sampler does all of the work."""
    rng = np.random.default_rng(dimension)
    matrix = rng.standard_normal((15, dimension))
    data = matrix @ rng.normal(0, 2, dimension) + 0.1 * rng.standard_normal(15)
    prior = stats.lognorm(2) if disguised else stats.norm(0, 2)

    def predict(theta):
        return (np.log(theta + 1e-300) if disguised else theta) @ matrix.T

    model = Model(predict, {f"p{i}": prior for i in range(dimension)}, Gaussian(0.1))
    exact = stats.multivariate_normal(cov=4 * matrix @ matrix.T + 0.01 * np.eye(15)).logpdf(data)
    assert_agrees(log_evidence(model, data), exact)


@pytest.mark.parametrize("truth", [[0.5, 0.5, 0.5], [0.0, 0.02, 1.0], [-0.5, -0.4, 1.6]])
def test_linear_parameters_cut_off_by_their_bounds(truth):
    matrix = np.random.default_rng(0).standard_normal((6, 3)) + 1
    model = Model(lambda theta: theta @ matrix.T, dict.fromkeys("abc", (0, 1)), Gaussian(0.1))
    data = matrix @ truth
    nodes, weights = special.roots_sh_legendre(110)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    cells = np.einsum("i,j,k", weights, weights, weights).ravel()
    terms = stats.norm.logpdf(data, grid @ matrix.T, 0.1).sum(axis=1)
    assert_agrees(log_evidence(model, data), special.logsumexp(terms, b=cells))


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_a_plateau(dimension):
    def step(theta):
        return (theta < 0.37).all(axis=1, keepdims=True).astype(float)

    model = Model(step, {f"p{i}": (0, 1) for i in range(dimension)}, Gaussian(0.3))
    inside = 0.37**dimension
    exact = np.log(
        inside * stats.norm.pdf(0.9, 1, 0.3) + (1 - inside) * stats.norm.pdf(0.9, 0, 0.3)
    )
    assert_agrees(log_evidence(model, [0.9]), exact)


@pytest.mark.parametrize("heads", [0, 7])
def test_the_coin_under_its_jeffreys_prior_is_beta_binomial(heads):
    row = select_model(bernoulli.build(20), {"full": Candidate()}, [heads])["full"]
    assert_agrees(row.scores["log_evidence"], stats.betabinom.logpmf(heads, 20, 0.5, 0.5), 1e-4)


def test_poisson_rates_under_their_jeffreys_prior():
    counts = np.array([0, 3, 12, 25])
    model = Model(lambda theta: theta, dict.fromkeys("abcd", (0, 30)), Poisson())
    each = special.gammainc(counts + 0.5, 30) * special.poch(counts + 1, -0.5) / (2 * np.sqrt(30))
    row = select_model(model, {"full": Candidate()}, counts)["full"]
    assert_agrees(row.scores["log_evidence"], np.log(each).sum())


def test_many_counts_are_guided_by_a_gaussian_but_weighed_as_counts():
    times = np.linspace(0, 4, 120)

    def counts(theta):
        return theta[:, :1] * np.exp(-theta[:, 1:2] * times) + theta[:, 2:]

    model = Model(counts, {"height": (0, 100), "rate": (0.1, 5), "floor": (1, 10)}, Poisson())
    data = np.random.default_rng(0).poisson(counts(np.array([[30, 1.5, 3]]))[0])
    axes = [np.linspace(*ends, 30) for ends in ((18, 45), (0.8, 2.6), (1.5, 4.8))]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    cell = np.prod([axis[1] - axis[0] for axis in axes]) / (100 * 4.9 * 9)
    found = log_evidence(model, data)
    assert "linear" in found.method
    assert_agrees(found, special.logsumexp(stats.poisson.logpmf(data, counts(grid)).sum(1), b=cell))


def test_interchangeable_decays_match_a_grid_over_their_rates():
    times, sigma = np.linspace(0, 3, 12), 0.01

    def decays(theta):
        return np.einsum("nk,nkm->nm", theta[:, 0::2], np.exp(-theta[:, 1::2, None] * times))

    amplitude, rate = stats.norm(0, 2), (0.1, 6)
    model = Model(decays, {"a": amplitude, "k": rate, "b": amplitude, "l": rate}, Gaussian(sigma))
    data = decays(np.array([[1, 0.5, 1.5, 3]]))[0]
    rates = np.linspace(*rate, 300)
    basis = np.exp(-rates[:, None] * times)
    outer = 4 * basis[:, :, None] * basis[:, None]
    covariances = outer[:, None] + outer + sigma**2 * np.eye(12)
    squares = np.linalg.solve(covariances, data) @ data
    density = np.exp(-0.5 * (squares + np.linalg.slogdet(2 * np.pi * covariances)[1]))
    exact = np.log(integrate.trapezoid(integrate.trapezoid(density, rates), rates) / 5.9**2)
    assert_agrees(log_evidence(model, data), exact, 1e-3)
    assert [components.tolist() for components in interchangeable(model)] == [[[0, 1], [2, 3]]]


def test_a_narrow_peak_beside_a_broad_one_is_not_lost():
    """The fit finds the narrow peak by following its slope; it holds too little prior to be hit."""

    def predict(theta):
        radius = np.linalg.norm(theta - 0.8, axis=1, keepdims=True)
        return np.minimum(
            np.linalg.norm(theta - 0.3, axis=1, keepdims=True) ** 2 + 0.7, 30 * radius
        )

    model = Model(predict, dict.fromkeys("abc", (0, 1)), Gaussian(0.1))
    found = evidence(model, [0.0], peaks=np.array([[0.8, 0.8, 0.8]]))
    narrow = np.log((0.1 / 30) ** 3 * 2 * np.pi / 0.1)  # the broad one adds 1e-4 of this
    assert_agrees(found.log_evidence, narrow, 1e-3)


def test_a_discrete_parameter_has_an_evidence_and_empty_fits():
    model = Model(lambda theta: theta, {"n": stats.randint(0, 5)}, Gaussian(0.5))
    selection = select_model(model, {"given": Candidate("given")}, [2.2])
    scores = selection["given"].scores
    assert_agrees(scores["log_evidence"], np.log(stats.norm.pdf(2.2, range(5), 0.5).mean()))
    assert not scores["bic"].exists
    assert "discrete" in selection.warnings[0]
