"""The nested sampler against integrals known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorsmith.core.errors import InputError, LimitError
from priorsmith.core.space import Space
from priorsmith.nested.importance import refine
from priorsmith.nested.mixture import coordinates, fit_mixture
from priorsmith.nested.sampler import Start, nested_sample, sample_above


def correlated(dimension, scale=0.01):
    covariance = scale**2 * (0.1 * np.eye(dimension) + 0.9)
    density = stats.multivariate_normal(np.full(dimension, 0.5), covariance)
    return lambda unit: np.atleast_1d(density.logpdf(unit))


def two_modes(unit):
    small = np.log(0.3) + stats.norm.logpdf(unit, 0.25, 0.01).sum(axis=1)
    return np.logaddexp(small, np.log(0.7) + stats.norm.logpdf(unit, 0.75, 0.015).sum(axis=1))


def terraces(unit):
    """1000 on a cube of side 0.1, 1 out to a side of 0.6, and 0 beyond."""
    radius = np.abs(unit - 0.5).max(axis=1)
    return np.where(radius < 0.05, np.log(1000), np.where(radius < 0.3, 0.0, -np.inf))


def banana(unit):
    x, y = (20 * unit - 10).T
    return np.log(400) + stats.norm.logpdf(x) + stats.norm.logpdf(y, x**2 / 2 - 3, 0.05)


PROBLEMS = {
    "one dimension": (correlated(1), 1, 0.0),
    "correlated": (correlated(10), 10, 0.0),
    "two modes": (two_modes, 5, 0.0),
    "plateaus": (terraces, 3, np.log(1 + 0.6**3 - 0.1**3)),
    "curved": (banana, 2, 0.0),
    "many free": (lambda unit: correlated(2)(unit[:, :2]), 30, 0.0),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_evidence_is_within_three_stated_errors(name):
    log_likelihood, dimension, exact = PROBLEMS[name]
    run = nested_sample(log_likelihood, dimension, seed=1)
    assert abs(run.log_evidence - exact) < 3 * run.log_evidence_error < 0.9
    assert not run.warnings
    refined = refine(log_likelihood, run, seed=1)
    assert abs(refined.log_evidence - exact) < 3 * refined.log_evidence_error < 0.1
    assert refined.effective_sample_size >= 4000


@pytest.mark.long
def test_stated_errors_match_the_scatter_over_seeds():
    runs = [nested_sample(correlated(3), 3, seed=seed, live_points=150) for seed in range(40)]
    pulls = np.array([run.log_evidence / run.log_evidence_error for run in runs])
    assert abs(pulls.mean()) < 0.5
    assert 0.7 < pulls.std() < 1.3


def test_each_mode_gets_its_mass_and_width():
    run = nested_sample(two_modes, 4, seed=2)
    small = run.points[:, 0] < 0.5
    assert run.weights[small].sum() == pytest.approx(0.3, abs=0.04)
    spread = np.average((run.points[small] - 0.25) ** 2, axis=0, weights=run.weights[small])
    assert np.sqrt(spread) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("log_likelihood", [two_modes, terraces])
def test_anesthetic_finds_the_same_evidence_from_the_contours_alone(log_likelihood):
    run = nested_sample(log_likelihood, 3, seed=3)
    samples = run.to_anesthetic(Space({"a": (0, 2), "b": (0, 1), "c": (0, 1)}))
    assert len(samples) == len(run.points)
    assert samples.logZ() == pytest.approx(run.log_evidence, abs=0.03)
    assert samples["a"].mean() == pytest.approx(2 * run.weights @ run.points[:, 0], abs=0.01)


def test_a_small_region_of_support_is_found_and_nan_counts_as_zero():
    run = nested_sample(lambda unit: np.where((unit < 0.02).all(axis=1), 0.0, np.nan), 2)
    assert abs(run.log_evidence - np.log(0.02**2)) < 3 * run.log_evidence_error


def test_a_known_peak_keeps_the_run_going_past_a_broad_mode():
    def spike_on_slab(unit):
        slab = stats.norm.logpdf(unit, 0.5, 0.1).sum(axis=1)
        return np.logaddexp(slab, np.log(9) + stats.norm.logpdf(unit, 0.5, 1e-5).sum(axis=1))

    run = nested_sample(spike_on_slab, 2, peak=spike_on_slab(np.full((1, 2), 0.5))[0])
    assert abs(run.log_evidence - np.log(10)) < 3 * run.log_evidence_error


def test_draws_above_a_threshold_are_uniform_in_its_contour():
    def cone(unit):
        return -100 * np.linalg.norm(unit - 0.5, axis=1)

    run = nested_sample(cone, 3)
    points, values = sample_above(cone, run, -10, 3000)
    assert (values > -10).all()
    assert stats.kstest((cone(points) / -10) ** 3, "uniform").pvalue > 0.001
    assert run.log_volume_above(-10) == pytest.approx(np.log(4 / 3 * np.pi * 1e-3), abs=0.3)


def test_a_run_can_start_inside_a_contour_of_known_volume():
    inner = np.random.default_rng(0).uniform(0.4, 0.6, (2000, 2))

    def boxed(unit):
        return np.where((abs(unit - 0.5) < 0.1).all(axis=1), correlated(2)(unit), -1e9)

    run = nested_sample(boxed, 2, start=Start(inner, -1e8, np.log(0.04)))
    assert abs(run.log_evidence) < 3 * run.log_evidence_error
    assert np.exp(run.log_volumes).sum() == pytest.approx(0.04)


@given(st.integers(0, 100), st.floats(-1e4, 1e4))
def test_a_constant_factor_moves_only_the_evidence(seed, offset):
    base = nested_sample(correlated(2, 0.1), 2, seed=seed, live_points=60)
    moved = nested_sample(lambda u: correlated(2, 0.1)(u) + offset, 2, seed=seed, live_points=60)
    np.testing.assert_array_equal(base.points, moved.points)
    assert moved.log_evidence - offset == pytest.approx(base.log_evidence, abs=1e-6)
    assert np.exp(base.log_volumes).sum() == pytest.approx(1)


@pytest.mark.parametrize("probit", [False, True])
@pytest.mark.parametrize("degrees", [None, 5])
def test_a_mixtures_draws_follow_its_density(probit, degrees):
    rng = np.random.default_rng(0)
    mixture = fit_mixture(coordinates(rng.beta(0.5, 0.5, (600, 2)), probit), probit)
    mixture = mixture.with_tails(degrees) if degrees else mixture
    cube_volume = np.exp(mixture.log_excess(mixture.draw(100_000, rng))).mean()
    assert cube_volume == pytest.approx(1, abs=0.02)


def test_bad_likelihoods_and_sizes_are_refused():
    with pytest.raises(InputError, match="zero at all"):
        nested_sample(lambda unit: np.full(len(unit), -np.inf), 40)
    with pytest.raises(InputError, match="shape"):
        nested_sample(lambda unit: unit, 2)
    with pytest.raises(InputError, match="live points"):
        nested_sample(correlated(10), 10, live_points=20)
    with pytest.raises(LimitError):
        nested_sample(correlated(1), 1000)


def in_order(unit):
    return (np.diff(unit, axis=1) > 0).all(axis=1)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_huge_penalty_counts_as_zero_likelihood(seed):
    run = nested_sample(lambda unit: np.where(in_order(unit), 0.0, -1e300), 8, seed=seed)
    assert run.log_evidence == pytest.approx(-np.log(40_320), abs=3 * run.log_evidence_error)
    assert run.log_evidence_error < 0.25


def test_a_sloping_penalty_keeps_its_volume_in_anesthetic():
    def sloping(unit):
        return np.where(unit.sum(axis=1) < 0.3, -unit[:, 0], -1e100 * unit.sum(axis=1))

    run = nested_sample(sloping, 3)
    assert run.to_anesthetic().logZ() == pytest.approx(run.log_evidence, abs=0.03)


def test_weights_add_up_to_one_however_large_the_log_likelihood():
    def offset(unit):
        return correlated(2)(unit) - 3e11

    run = nested_sample(offset, 2)
    assert [run.weights.sum(), refine(offset, run).weights.sum()] == pytest.approx(
        [1, 1], abs=1e-12
    )
