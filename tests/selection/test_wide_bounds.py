"""NML and the Jeffreys prior within generous bounds, against sums over dense meshes."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.special import expit

import priorsmith as ps
from priorsmith.models.builtin import exponentials
from priorsmith.models.jacobian import fisher_tangents
from priorsmith.posterior.fit import best_and_evidence
from priorsmith.priors.continuous.jeffreys import VolumePrior, jeffreys_prior
from priorsmith.priors.continuous.nml import nml
from priorsmith.settings.select import SelectSettings

TIMES, SIGMA = np.array([0.5, 1, 3]), 0.05
RATES = np.append(0, np.geomspace(1e-3, 1e10, 1200))


def decay(theta):
    return np.exp(-theta * TIMES)


def step(theta):
    return expit(np.array([-1, 0, 1]) - theta)


def bump(theta):
    return np.exp(-((np.array([70, 78, 86]) - theta) ** 2) / 128)


def saturation(theta):
    return theta[:, :1] * TIMES / (theta[:, 1:] + TIMES)


def two_rates(theta):
    return 0.7 * decay(theta[:, :1]) + 0.3 * expit(theta[:, 1:] - 5) * [1, -1, 1]


# The function, its bounds for a widening w, a mesh that covers them all, and a true point.
MODELS = {
    "decay": (decay, lambda w: [(0, 100 * w)], [RATES], [1.0]),
    "step": (step, lambda w: [(-30 * w, 50 * w)], [np.linspace(-30, 30, 3000)], [0.3]),
    "bump": (bump, lambda w: [(-10 * w, 150 * w)], [np.linspace(-10, 150, 3000)], [75.0]),
    "saturation": (
        saturation,
        lambda w: [(0, 1), (0, 1e4 * w)],
        [np.linspace(0, 1, 150), RATES[::2]],
        [0.8, 1.0],
    ),
    "two rates": (
        two_rates,
        lambda w: [(0, 100 * w), (-20 * w, 30 * w)],
        [RATES[:500], np.linspace(-5, 15, 200)],
        [1.0, 5.5],
    ),
}


def observed(name):
    predict, _, _, truth = MODELS[name]
    return predict(np.array([truth]))[0] + SIGMA * np.array([0.5, -1, 0.3])


@cache
def independent(name):
    """log Z by a sum over data, and the likelihood's mean over the mesh's length or area."""
    predict, _, axes, _ = MODELS[name]
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    y = predict(mesh.reshape(-1, len(axes))).reshape(*mesh.shape[:-1], 3) / SIGMA
    edges = np.stack([np.gradient(y, axis=i) for i in range(len(axes))], axis=-2)
    volumes = np.sqrt(np.linalg.det(edges @ edges.mT).clip(min=0)).ravel()
    y = y.reshape(-1, 3)
    likelihoods = np.exp(-((y - observed(name) / SIGMA) ** 2).sum(axis=1) / 2)
    evidence = np.average(likelihoods, weights=volumes) / (2 * np.pi * SIGMA**2) ** 1.5
    y = y[np.unique((y * 12).round(), axis=0, return_index=True)[1]]
    data = np.mgrid[tuple(map(slice, y.min(0) - 4.5, y.max(0) + 4.5, [0.7] * 3))].reshape(3, -1).T
    distances = KDTree(y).query(data, distance_upper_bound=5)[0]
    return np.log(np.exp(-(distances**2) / 2).sum() * 0.7**3 / (2 * np.pi) ** 1.5), np.log(evidence)


def model_of(predict, bounds):
    return ps.Model(predict, {f"p{i}": pair for i, pair in enumerate(bounds)}, ps.Gaussian(SIGMA))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("widest", [True, False])
def test_wider_bounds_change_neither_nml_nor_the_jeffreys_evidence(name, widest):
    decades = 9 if widest else np.random.default_rng(list(MODELS).index(name)).uniform(0, 9)
    model = model_of(MODELS[name][0], MODELS[name][1](10**decades))
    volume = VolumePrior(model, 0).log_normaliser
    found = best_and_evidence(model, observed(name), SelectSettings(), 0, log_volume=volume)[1]
    log_z, log_evidence = independent(name)
    assert nml(model).log_normalizer.value == pytest.approx(log_z, abs=0.03)
    assert found.log_evidence.value == pytest.approx(log_evidence, abs=0.03)


@pytest.mark.parametrize(
    ("predict", "bounds", "exact"), [(step, (-1e4, 1e4), 2.777), (decay, (0, 1e5), 2.825)]
)
def test_nml_of_a_curve_in_a_corner_of_its_range(predict, bounds, exact):
    found = nml(model_of(predict, [bounds])).log_normalizer
    assert found.value == pytest.approx(exact, abs=3 * found.error + 2e-3)


def test_jeffreys_prior_of_a_rate_with_generous_bounds():
    length = np.linalg.norm(np.diff(decay(RATES[:, None]), axis=0), axis=1).sum() / SIGMA
    prior = jeffreys_prior(model_of(decay, [(0, 1e4)]))
    assert prior.log_normaliser == pytest.approx(np.log(length), abs=1e-3)


def test_twelve_decays_as_a_plain_function_have_the_built_in_jeffreys_prior(monkeypatch):
    monkeypatch.setattr("priorsmith.priors.continuous.integration._PARTICLES", 100)
    times = np.linspace(1, 5, 13)
    built_in = exponentials.build(12, times)
    plain = ps.Model(lambda t: built_in.predict(t), built_in.space, built_in.noise)
    found, exact = jeffreys_prior(plain), jeffreys_prior(built_in)
    error = np.hypot(found.standard_error, exact.standard_error)
    assert found.log_normaliser == pytest.approx(exact.log_normaliser, abs=3 * error)
    assert error < 0.5


@settings(max_examples=30)
@given(st.floats(-9, 9), st.floats(0, 9), st.floats(0, 1))
def test_derivatives_depend_on_neither_the_units_nor_the_bounds(scale, widening, place):
    unit, rate = 10**scale, 4 * place
    model = model_of(lambda theta: decay(theta / unit), [(0, 4 * unit * 10**widening)])
    found = fisher_tangents(model, np.array([[rate * unit]]))[0, 0] * unit * SIGMA
    assert found == pytest.approx(-TIMES * np.exp(-rate * TIMES), abs=1e-5)


def test_a_function_may_bring_its_own_jacobian():
    def rounded(theta):
        return decay(theta).round(2)

    rounded.jacobian = lambda theta: (-TIMES * decay(theta))[:, :, None]
    found, smooth = (jeffreys_prior(model_of(f, [(0, 3)])) for f in (rounded, decay))
    assert found.log_normaliser == pytest.approx(smooth.log_normaliser, abs=1e-4)
    rounded.jacobian = decay
    with pytest.raises(ps.InputError, match="points, outputs, parameters"):
        jeffreys_prior(model_of(rounded, [(0, 3)]))
