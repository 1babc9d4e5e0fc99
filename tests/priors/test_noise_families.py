"""Optimal priors under free noise numbers, limits, blocks and constraints, against plain sums."""

import numpy as np
import pytest
from priors import plain
from scipy import special, stats

import priorsmith as ps

STEP = 0.005
DATA = np.arange(-4, 5, STEP) + STEP / 2


def audit(prior, table, bounds):
    """`table` maps θ (n, d) to the probabilities of the data on a dense grid."""
    divergence = plain.divergence(table, prior.atoms.points, prior.atoms.weights)
    highest = plain.long_search(divergence, bounds, points=400, climbs=4)
    assert prior.converged
    assert prior.mutual_information == pytest.approx(
        prior.atoms.weights @ divergence(prior.atoms.points), abs=1e-4
    )
    assert highest <= prior.upper_bound + 1e-4


def test_sigma_as_a_parameter():
    bounds = {"y": (0, 1), "s": (0.12, 0.5)}
    prior = ps.optimal_prior(ps.Model(lambda t: t[:, :1], bounds, ps.Gaussian("s")))
    assert prior.gap < 1e-6
    audit(prior, lambda t: STEP * stats.norm.pdf(DATA, t[:, :1], t[:, 1:]), list(bounds.values()))


def test_a_block_with_a_detection_limit_beside_counts():
    noise = ps.Blocks([(ps.Gaussian(0.2, detection_limit=0.4), 1), (ps.Poisson(), 1)])
    prior = ps.optimal_prior(ps.Model(lambda t: t * [1, 6], {"y": (0, 1)}, noise))

    def table(t):
        seen = STEP * stats.norm.pdf(DATA[DATA > 0.4], t, 0.2)
        first = np.hstack([stats.norm.cdf(0.4, t, 0.2), seen])
        second = stats.poisson.pmf(np.arange(35), 6 * t)
        return (first[:, :, None] * second[:, None]).reshape(len(t), -1)

    audit(prior, table, [(0, 1)])


class Logistic(ps.Noise):
    def __init__(self, scale):
        self.scale = scale

    def sample(self, y, rng):
        return rng.logistic(y, self.scale)

    def log_likelihood(self, x, y):
        z = np.abs(x - y) / self.scale
        return (-z - 2 * np.log1p(np.exp(-z)) - np.log(self.scale)).sum(axis=-1)

    def embed(self, y):
        return y / (np.sqrt(3) * self.scale)

    def residuals(self, x, y):
        return (x - y) / self.scale


@pytest.mark.parametrize(
    ("family", "law", "outputs"), [(ps.Gaussian, stats.norm, 5), (Logistic, stats.logistic, 1)]
)
def test_a_free_width_where_integrals_are_sampled(family, law, outputs):
    slopes = np.linspace(1, 0.2, outputs)
    model = ps.Model(lambda t: t[:, :1] * slopes, {"y": (0, 1), "s": (0.2, 0.5)}, family("s"))
    prior = ps.optimal_prior(model, tolerance=0.05)
    (y, s), weights, rng = prior.atoms.points.T, prior.atoms.weights, np.random.default_rng(0)
    rows = rng.choice(len(y), 40_000, p=weights)
    data = law.rvs(y[rows, None] * slopes, s[rows, None], random_state=rng)
    table = law.logpdf(data[:, None], y[:, None] * slopes, s[:, None]).sum(axis=2)
    terms = table[range(len(rows)), rows] - special.logsumexp(table, b=weights, axis=1)
    error = np.hypot(terms.std() / 200, prior.standard_error)
    assert prior.method == "sampled"
    assert prior.converged
    assert prior.mutual_information == pytest.approx(terms.mean(), abs=3 * error)


def test_a_constraint_cuts_the_range():
    model = ps.Model(
        lambda t: t, {"y": (0, 3)}, ps.Gaussian(0.2), constraint=lambda t: t[:, 0] <= 1
    )
    prior = ps.optimal_prior(model)
    assert prior.mutual_information == pytest.approx(0.775020813, abs=1e-6)
    assert prior.atoms.points.max() <= 1


def test_generous_bounds_change_nothing():
    narrow, wide = (
        ps.optimal_prior(ps.Model(lambda k: np.exp(-k), {"k": (0, top)}, ps.Gaussian(0.1)))
        for top in (50, 1e11)
    )
    assert narrow.mutual_information == pytest.approx(1.218831188, abs=1e-6)
    assert wide.mutual_information == pytest.approx(1.218831188, abs=1e-6)


@pytest.mark.parametrize(("noise", "name"), [(ps.Gaussian("s"), "s"), (ps.LogNormal(0.1), "y")])
def test_noise_that_can_vanish_is_refused(noise, name):
    model = ps.Model(lambda t: t[:, :1], {"y": (0, 1), "s": (0, 1)}, noise)
    with pytest.raises(ps.InputError, match=f"infinite, as the noise vanishes with '{name}'"):
        ps.optimal_prior(model)
