import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space

MIXED = {
    "a": (-1, 3),
    "b": stats.norm(2, 3),
    "c": stats.loguniform(1e-12, 1e9),
    "d": stats.norm(2, 5),
}


@given(st.lists(st.floats(0.001, 0.999), min_size=4, max_size=4))
def test_quantiles_and_density_are_those_of_scipy(unit):
    space, unit = Space(MIXED), np.array([unit])
    frozen = [stats.uniform(-1, 4), *list(MIXED.values())[1:]]
    theta = space.from_unit(unit)
    assert theta[0] == pytest.approx([f.ppf(u) for f, u in zip(frozen, unit[0], strict=True)])
    assert space.to_unit(theta) == pytest.approx(unit)
    expected = sum(f.logpdf(t) for f, t in zip(frozen, theta[0], strict=True))
    assert space.log_prior(theta)[0] == pytest.approx(expected)


def test_box_reaches_its_bounds_exactly_and_is_logarithmic_for_loguniform():
    space = Space({"a": (0.1, 0.7), "c": stats.loguniform(0.1, 10)})
    theta = space.from_box(np.array([[0.0, 0], [1, 1], [0.5, 0.5]]))
    assert theta[:2].tolist() == [[0.1, 0.1], [0.7, 10]]
    assert theta[2] == pytest.approx([0.4, 1])


@pytest.mark.parametrize("entry", [(1, 0), (0, np.inf), (0, 0), 3, stats.norm(0, -1)])
def test_faulty_parameter_is_named(entry):
    with pytest.raises(InputError, match="'rate'"):
        Space({"rate": entry})


def test_unbounded_parameter_is_named():
    with pytest.raises(InputError, match="'b' is unbounded"):
        Space(MIXED).require_box("an optimal prior")


def test_weighted_points_act_as_repeated_points():
    points = WeightedPoints(("a",), np.array([[0.0], [1], [4]]), np.array([0.25, 0.5, 0.25]))
    repeated = np.array([0.0, 1, 1, 4])
    assert points.mean() == pytest.approx(repeated.mean())
    assert points.standard_deviation() == pytest.approx(repeated.std())
    assert sorted(points.resample(4, np.random.default_rng(0))[:, 0]) == list(repeated)
