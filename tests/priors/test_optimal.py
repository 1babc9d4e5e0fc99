"""The optimal prior where integrals are sums: known values, plain audits and awkward models."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from priors.zoo import CASES, UNIT, audit, columns, model_of
from scipy import stats

from priorsmith.core.errors import InputError, LimitError
from priorsmith.models.builtin import bernoulli, exponentials, gaussian
from priorsmith.models.model import Model
from priorsmith.models.noise.binomial import Binomial
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.multinomial import Multinomial
from priorsmith.models.noise.poisson import Poisson
from priorsmith.questions import optimal_prior

LINE = 1.218831188  # y in [0, 1] with σ = 1/10


def assert_optimal(prior, information, atoms=None):
    assert prior.converged
    assert 0 <= prior.gap <= 1e-6
    assert prior.mutual_information == pytest.approx(information, abs=1e-6)
    assert prior.atoms.weights.sum() == pytest.approx(1)
    assert (prior.standard_error, prior.method, prior.warnings) == (0, "quadrature", ())
    assert atoms is None or len(prior.atoms) == atoms


@pytest.mark.parametrize(
    ("trials", "information", "atoms"),
    [
        (1, np.log(2), 2),
        (2, np.log(17 / 8), 3),
        (3, np.log(19 / 8), 3),
        (5, 1.010626937, 4),
        (10, 1.232456612, 5),
        (20, 1.484168070, 7),
        (50, 1.852304803, 11),
        (100, 2.151184831, 17),
    ],
)
def test_coin(trials, information, atoms):
    assert_optimal(optimal_prior(bernoulli.build(trials)), information, atoms)


@pytest.mark.parametrize(
    ("length", "information", "atoms"),
    [(2, 0.336830820, 2), (5, 0.775020813, 3), (10, LINE, 5), (20, 1.758348026, 11)],
)
def test_gaussian(length, information, atoms):
    assert_optimal(optimal_prior(gaussian.build(1 / length)), information, atoms)


@pytest.mark.parametrize(
    ("length", "information"),
    [(10, 1.64097796), (20, 2.371766), (30, 2.869337), (40, 3.253828), (50, 3.569758)],
)
def test_exponentials(length, information):
    prior = optimal_prior(exponentials.build(sigma=1 / length))
    assert_optimal(prior, information, 11 if length == 10 else None)


@pytest.mark.parametrize(
    ("model", "points", "weights"),
    [
        (bernoulli.build(10), [0, 0.22085, 0.5], [0.27761, 0.16812, 0.10855]),
        (gaussian.build(0.1), [0, 0.27347, 0.5], [0.25025, 0.17077, 0.15796]),
    ],
)
def test_atoms_and_weights(model, points, weights):
    atoms = optimal_prior(model).atoms
    assert atoms.points[:3, 0] == pytest.approx(points, abs=1e-5)
    assert atoms.weights[:3] == pytest.approx(weights, abs=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_bound_is_above_a_long_plain_search(name):
    prior = optimal_prior(CASES[name].model, seed=3)
    information, highest = audit(
        CASES[name], prior.atoms.points, prior.atoms.weights, points=1000, climbs=12
    )
    assert_optimal(prior, information)
    assert prior.mutual_information - 1e-6 < highest <= prior.upper_bound + 1e-8


@pytest.mark.parametrize(
    ("predict", "bounds"),
    [
        (lambda t: t[:, :1], [UNIT, (-5, 5)]),
        (lambda t: t[:, :1] + t[:, 1:], [(0, 0.4), (0, 0.6)]),
        (lambda t: t[:, :1] * 5e11 + t[:, 1:] * 5e-10, [(0, 1e-12), (0, 1e9)]),
        (np.sqrt, [UNIT]),
        (lambda t: np.exp(-t), [(0, 1e5)]),
        (lambda t: np.log10(t) / 12, [stats.loguniform(1e-6, 1e6)]),
        (lambda t: np.sin(t) / 2, [(0, 40)]),
        (lambda t: 1e6 + t, [UNIT]),
        (lambda t: t * np.full(100, 0.1), [UNIT]),
    ],
)
def test_any_model_whose_predictions_are_the_line(predict, bounds):
    assert_optimal(optimal_prior(model_of(predict, Gaussian(0.1), *bounds)), LINE, 5)


def test_one_point_at_a_time():
    model = Model(lambda point: point**2, {"a": UNIT}, Gaussian(0.1), vectorized=False)
    assert_optimal(optimal_prior(model), LINE, 5)


def test_noise_far_larger_than_the_predictions():
    prior = optimal_prior(gaussian.build(1e3))
    assert_optimal(prior, 0, 2)
    assert prior.mutual_information == pytest.approx(1 / 8e6, rel=1e-3)


def test_constant_predictions():
    assert_optimal(optimal_prior(model_of(np.ones_like, Poisson(), UNIT)), 0, 1)


def test_probabilities_of_exactly_zero_and_one():
    certain = model_of(columns(lambda a, b: [a, b, 0 * a, 0 * a + 1]), Binomial(1), UNIT, UNIT)
    assert_optimal(optimal_prior(certain), np.log(4), 4)
    empty = model_of(columns(lambda a: [a, 0 * a, 1 - a]), Multinomial(2), UNIT)
    assert_optimal(optimal_prior(empty), np.log(17 / 8), 3)


def test_an_unreached_tolerance_is_said_and_the_bound_holds():
    prior = optimal_prior(exponentials.build(sigma=1 / 20), steps=3)
    assert not prior.converged
    assert "tolerance 1e-06 was not reached" in prior.warnings[0]
    assert 2.3 < prior.mutual_information < 2.371766 < prior.upper_bound


def test_too_few_atoms_are_said():
    prior = optimal_prior(gaussian.build(1 / 20), max_atoms=5, steps=30)
    assert len(prior.atoms) <= 5
    assert "max_atoms" in prior.warnings[0]
    assert prior.mutual_information < 1.758348 < prior.upper_bound


def test_one_seed_gives_identical_numbers():
    first, second = (optimal_prior(CASES["polar"].model, seed=5) for _ in range(2))
    assert np.array_equal(first.atoms.points, second.atoms.points)
    assert first.upper_bound == second.upper_bound


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (model_of(np.sin, Gaussian(1), stats.norm()), {}, "'p0' is unbounded"),
        (model_of(lambda t: np.where(t == 1, np.nan, t), Gaussian(1), UNIT), {}, "p0=1"),
        (
            model_of(lambda t: 2 * t, Binomial(3), UNIT),
            {},
            r"probabilities in \[0, 1\], but at p0=",
        ),
        (model_of(lambda t: t - 1, Poisson(), UNIT), {}, "not negative"),
        (model_of(lambda t: t * [1, 1], Multinomial(3), UNIT), {}, "add up to one"),
        (
            model_of(lambda t: t * [1, 1], Gaussian(1), UNIT),
            {"grid": {"spacing": 0.1}},
            "`grid` needs",
        ),
    ],
)
def test_refusals(model, keys, message):
    with pytest.raises(InputError, match=message):
        optimal_prior(model, **keys)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(LimitError, match="grid points is past the limit of 200,000"):
        optimal_prior(exponentials.build(), grid={"spacing": 1e-5})
    with pytest.raises(LimitError, match="nodes is past the limit"):
        optimal_prior(
            model_of(lambda t: t * np.ones(12), Poisson(), (0, 9)), evaluator="quadrature"
        )


def surface(theta):
    a, b = theta.T
    return np.column_stack([a + 0.3 * b, a * b])


@settings(max_examples=6)
@given(st.floats(0.15, 0.6), st.floats(0.4, 3), st.floats(-9, 9), st.floats(1, 2))
@pytest.mark.long
def test_information_is_invariant_and_never_rises_with_sigma(sigma, power, decades, factor):
    def information(predict, noise, second=UNIT):
        prior = optimal_prior(model_of(predict, Gaussian(noise), UNIT, second))
        assert prior.converged
        return prior.mutual_information

    sigmas, unit = np.array([sigma, 0.7 * sigma]), 10.0**decades
    expected = information(surface, sigmas)
    same = [
        information(
            lambda t: surface(np.column_stack([t[:, 0] ** power, np.log(t[:, 1])])),
            sigmas,
            (1, np.e),
        ),
        information(lambda t: surface(t)[:, ::-1], sigmas[::-1]),
        information(lambda t: surface(t) * [unit, 1] + [0, 7], sigmas * [unit, 1]),
    ]
    assert same == pytest.approx([expected] * 3, abs=1e-6)
    assert information(surface, factor * sigmas) <= expected + 1e-6
