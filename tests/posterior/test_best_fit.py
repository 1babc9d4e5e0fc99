"""Best fits from the bounds alone, against scipy started at the truth and against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from priorsmith.models.builtin import bernoulli
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.multinomial import Multinomial
from priorsmith.models.noise.poisson import Poisson
from priorsmith.posterior.best_fit import best_fit

TIMES = np.linspace(0, 1.15, 24)


def decays(theta, times=TIMES):
    return np.einsum("nk,nkm->nm", theta[:, 0::2], np.exp(-theta[:, 1::2, None] * times))


@pytest.mark.parametrize(
    ("truth", "times", "amplitudes", "sigma"),
    [
        ([0.1, 1, 0.9, 3, 1.5, 5], TIMES, (0, 3), 3e-5),  # sloppy
        ([2, 0.013, -1.5, 0.022], np.arange(0.0, 330, 10), (-200, 200), 1e-3),  # far too wide
    ],
)
def test_sums_of_decays_reach_the_least_squares(truth, times, amplitudes, sigma):
    clean = decays(np.array([truth]), times)[0]
    data = clean + sigma * np.random.default_rng(0).standard_normal(len(times))
    ranges = {f"p{i}": (0, 10) if i % 2 else amplitudes for i in range(len(truth))}
    fit = best_fit(Model(decays, ranges, Gaussian(sigma), args={"times": times}), data)
    reference = optimize.least_squares(
        lambda theta: decays(theta[None], times)[0] - data, truth, method="lm", xtol=1e-15
    )
    assert fit.residual_sum_of_squares == pytest.approx(2 * reference.cost, rel=1e-6)
    assert fit.found_by >= 3


def test_the_right_frequency_is_found_among_many_side_lobes():
    times = np.sort(np.random.default_rng(1).uniform(0, 20, 60))

    def wave(theta):
        return np.sin(theta[:, :1] * times + theta[:, 1:])

    model = Model(wave, {"frequency": (0, 30), "phase": (0, 2 * np.pi)}, Gaussian(0.1))
    assert best_fit(model, wave(np.array([[21.7, 1.0]]))[0]).point == pytest.approx([21.7, 1.0])


@given(st.integers(0, 1000), st.sampled_from([1e-12, 1, 1e9]))
def test_bounded_linear_fits_match_an_active_set_solver_at_any_scale(seed, scale):
    rng = np.random.default_rng(seed)
    matrix, data = rng.standard_normal((8, 3)), 2 * rng.standard_normal((20, 8))
    units = np.array([scale, 1, 1])
    ranges = {name: (0, unit) for name, unit in zip("abc", units, strict=True)}
    model = Model(lambda theta: theta / units @ matrix.T, ranges, Gaussian(0.1))
    points, _ = local_fits(model, data, model.space.sample(20, rng))
    exact = [optimize.lsq_linear(matrix, row, (0, 1), method="bvls").x for row in data]
    np.testing.assert_allclose(points / units, exact, atol=1e-4)


def test_unbounded_parameters_are_fitted_far_outside_their_priors():
    model = Model(lambda theta: theta, {"a": stats.norm(0, 1), "b": stats.expon()}, Gaussian(1))
    assert best_fit(model, [50, -3]).point == pytest.approx([50, 0], abs=1e-4)


@pytest.mark.parametrize("heads", [0, 3, 10])
def test_the_coin_is_fitted_by_its_frequency_even_at_the_ends(heads):
    fit = best_fit(bernoulli.build(10), [heads])
    assert fit.log_likelihood == pytest.approx(stats.binom.logpmf(heads, 10, heads / 10), abs=1e-8)


def test_counts_are_fitted_by_their_own_likelihood():
    rate = Model(lambda theta: theta * [1, 2, 5], {"rate": (0, 100)}, Poisson())
    assert best_fit(rate, [0, 9, 15]).point == pytest.approx([24 / 8], rel=1e-4)

    def genotypes(p):
        return np.hstack([p**2, 2 * p * (1 - p), (1 - p) ** 2])

    alleles = Model(genotypes, {"p": (0, 1)}, Multinomial(50))
    assert best_fit(alleles, [10, 15, 25]).point == pytest.approx([0.35], rel=1e-4)
