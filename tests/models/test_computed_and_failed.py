"""Noise numbers that the function computes, and points at which it fails."""

import numpy as np
import pytest
from scipy import stats

import priorsmith as ps
from priorsmith.core.marginals import Truncated, marginal_of
from priorsmith.selection.candidate import Restriction

TIMES, DATA = np.array([1.0, 2.0, 3.0]), np.array([1.2, 1.9, 3.3])
POINTS = np.array([[1.0, 0.3], [0.7, 0.5], [1.9, 0.2]])


def line_and_widths(theta):
    """It fails where the slope is above 1.5."""
    mean = theta[:, :1] * TIMES
    return np.where(theta[:, :1] > 1.5, np.nan, np.hstack([mean, 0.1 + 0.2 * mean[:, :2]]))


def model():
    noise, computes = ps.Gaussian(["w0", "w1", "s"]), {"w0": 0.3, "w1": 0.5}
    bounds = {"slope": (0, 2), "s": (0.1, 1)}
    return ps.Model(line_and_widths, bounds, noise, computes=computes, may_fail=True)


def terms(point):
    mean = point[0] * TIMES
    widths = [*(0.1 + 0.2 * mean[:2]), point[1]]
    return stats.norm(mean, widths).logpdf(DATA) if point[0] <= 1.5 else np.full(3, -np.inf)


def test_likelihood_whole_with_a_gap_and_restricted():
    whole, expected = model(), np.array([terms(point) for point in POINTS])
    assert whole.log_likelihood(DATA, POINTS) == pytest.approx(expected.sum(axis=1))
    assert (whole.outputs, whole.failures) == (3, 1)
    gapped = whole.log_likelihood([None, 1.9, 3.3], POINTS)
    assert gapped == pytest.approx(expected[:, 1:].sum(axis=1))
    restricted = Restriction(whole.space, {"s": 0.3}).restrict(whole)
    fixed = [terms([slope, 0.3]).sum() for slope in POINTS[:, 0]]
    assert restricted.log_likelihood(DATA, POINTS[:, :1]) == pytest.approx(fixed)


def test_a_failed_point_has_the_forecast_of_a_working_one_and_no_simulation():
    whole = model()
    moved = whole.working(POINTS)
    assert (moved[:2] == POINTS[:2]).all() and moved[2, 0] <= 1.5
    assert (whole.forecast(POINTS) == whole.forecast(moved)).all()
    assert np.isnan(whole.as_simulator().run(POINTS, seed=0)).all(axis=1).tolist() == [0, 0, 1]


def test_a_model_that_always_fails_is_refused():
    broken = ps.Model(lambda t: t * np.nan, {"a": (0, 1)}, ps.Gaussian(1), may_fail=True)
    with pytest.raises(ps.InputError, match="failed at all of 200 draws"):
        broken.forecast(np.array([[0.5]]))


@pytest.mark.parametrize("bounds", [(-1, 2), (9, 11), (-30, -29), (1, np.inf)])
def test_truncation_is_scipys(bounds):
    cut = Truncated(marginal_of("a", stats.norm()), *bounds, log_scaled=False)
    space, exact = ps.Space({"a": cut}), stats.truncnorm(*bounds)
    levels = np.array([[1e-6], [0.3], [0.99]])
    theta = space.from_unit(levels)
    assert theta == pytest.approx(exact.ppf(levels))
    assert space.to_unit(theta) == pytest.approx(levels, rel=1e-5)
    assert space.log_prior(theta) == pytest.approx(exact.logpdf(theta[:, 0]))
