"""NML normalisers and information scores against closed forms, and each method against the next."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorsmith.models.builtin import bernoulli, exponentials, gaussian
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.multinomial import Multinomial
from priorsmith.models.noise.poisson import Poisson
from priorsmith.priors.continuous.jeffreys import VolumePrior
from priorsmith.priors.continuous.nml import nml
from priorsmith.selection.information import information_of_density

NESTED = "nested importance sampling"
ROOT_TWO_PI = np.sqrt(2 * np.pi)


def linear(matrix, sigma, prior=(0, 1)):
    ranges = {f"p{i}": prior for i in range(matrix.shape[1])}
    return Model(lambda theta: theta @ matrix.T, ranges, Gaussian(sigma))


def log_z_of_box(matrix, sigma):
    """Each set of edges adds the volume that it spans."""
    edges = (matrix / sigma / ROOT_TWO_PI).T
    sets = (
        edges[list(s)] for k in range(len(edges) + 1) for s in combinations(range(len(edges)), k)
    )
    return np.log(sum(np.sqrt(np.linalg.det(chosen @ chosen.T)) for chosen in sets))


@given(st.floats(0.003, 30))
def test_a_segment(sigma):
    found = nml(gaussian.build(sigma)).log_normalizer
    assert np.exp(found.value) == pytest.approx(1 + 1 / (sigma * ROOT_TWO_PI), abs=1e-3)


def test_a_disc_has_its_perimeter_and_area_terms():
    def disc(theta):
        return theta[:, :1] * np.hstack([np.cos(theta[:, 1:]), np.sin(theta[:, 1:])])

    model = Model(disc, {"radius": (0, 0.5), "angle": (0, 2 * np.pi)}, Gaussian(0.1))
    exact = 1 + np.pi / (2 * 0.1 * ROOT_TWO_PI) + np.pi * 0.25 / (2 * np.pi * 0.01)
    assert np.exp(nml(model).log_normalizer.value) == pytest.approx(exact, abs=1e-3)


def test_a_parallelogram_among_many_outputs_of_unequal_noise():
    matrix, sigma = np.random.default_rng(0).standard_normal((7, 2)), np.linspace(0.3, 0.9, 7)
    found = nml(linear(matrix, sigma)).log_normalizer
    assert found.method == "quadrature"
    assert np.exp(found.value) == pytest.approx(
        np.exp(log_z_of_box(matrix, sigma[:, None])), abs=1e-3
    )


@pytest.mark.parametrize(
    ("trials", "exact"), [(1, 2), (2, 2.5), (3, 2.888889), (10, 4.660216), (100, 13.209961)]
)
def test_the_coin(trials, exact):
    model = bernoulli.build(trials)
    assert np.exp(nml(model).log_normalizer.value) == pytest.approx(exact, abs=2e-5)
    sampled = nml(model, method="sampled").log_normalizer
    assert abs(sampled.value - np.log(exact)) < 3 * sampled.error + 1e-9 < 0.03


def test_poisson_and_multinomial_sums():
    counts = np.arange(200)
    exact = stats.poisson.pmf(counts, counts.clip(1, 20)).sum()
    model = Model(lambda theta: theta, {"rate": (1, 20)}, Poisson())
    assert np.exp(nml(model).log_normalizer.value) == pytest.approx(exact, abs=1e-5)

    def simplex(theta):
        a, b = theta.T
        return np.column_stack([a, (1 - a) * b, (1 - a) * (1 - b)])

    model = Model(simplex, dict.fromkeys("ab", (0, 1)), Multinomial(10))
    # Kontkanen and Myllymäki's recurrence: Z₃ = Z₂ + n Z₁.
    assert np.exp(nml(model).log_normalizer.value) == pytest.approx(4.660216 + 10, abs=1e-4)


def test_sampling_agrees_with_quadrature_in_two_dimensions():
    model = exponentials.build()
    for atoms in (None, np.random.default_rng(0).random((9, 2))):
        summed, sampled = (
            nml(model, atoms, method=m).log_normalizer for m in ("summed", "sampled")
        )
        assert abs(sampled.value - summed.value) < 3 * sampled.error < 0.03


@pytest.mark.parametrize(("sigma", "method"), [(1.0, "sampled"), (0.001, NESTED)])
def test_a_box_of_five_parameters(sigma, method):
    matrix = np.random.default_rng(1).standard_normal((12, 5)) * [1, 1, 1, 1, 1e-4]
    found = nml(linear(matrix, sigma)).log_normalizer
    assert found.method == method
    assert abs(found.value - log_z_of_box(matrix, sigma)) < min(3 * found.error, 0.1)


@pytest.mark.parametrize("sigma", [2.0, 1e-3])
def test_information_under_gaussian_priors_never_saturates(sigma):
    matrix = np.random.default_rng(2).standard_normal((9, 4)) * [1, 1, 1, 1e-5]
    found, _ = information_of_density(linear(matrix, sigma, stats.norm()), None, seed=0)
    exact = 0.5 * np.linalg.slogdet(np.eye(4) + matrix.T @ matrix / sigma**2)[1]
    assert abs(found.value - exact) < min(3 * found.error + 1e-3, 0.1)


def test_a_precise_folded_model_is_counted_once():
    model, area = exponentials.build(sigma=1e-5), 2 / (np.e + 1) / 4 * (np.e - 1) / 2
    found, cloud = information_of_density(model, VolumePrior(model, 0), seed=0)
    assert cloud is None
    assert found.value == pytest.approx(np.log(area / (2 * np.pi * np.e * 1e-10)), abs=0.03)
    assert nml(model).log_normalizer.value == pytest.approx(np.log(area / 2e-10 / np.pi), abs=0.05)
