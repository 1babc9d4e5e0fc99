import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import priorsmith as ps
from priorsmith.design.choices import Choice
from priorsmith.settings.design import ChoiceSettings


def decay(theta, times, colour="red"):
    return np.exp(-theta * np.asarray(times))


def scattered(theta, rng, times):
    return rng.normal(theta, 1, (len(theta), len(times)))


MODEL = ps.Model(decay, {"k": (0.1, 2)}, ps.Gaussian(0.1), args={"times": [1, 2], "colour": "red"})
TIMES = {"arg": "times", "bounds": (0, 3)}


@given(
    lower=st.floats(-1e3, 1e3),
    width=st.floats(1e-3, 1e4),
    count=st.integers(2, 30),
    filled=st.floats(0, 0.999),
    seed=st.integers(0, 99),
)
def test_every_design_keeps_its_bounds_and_spacing(lower, width, count, filled, seed):
    spacing, rng = filled * width / (count - 1), np.random.default_rng(seed)
    bounds = lower, lower + width
    choice = Choice(ChoiceSettings(arg="t", count=count, bounds=bounds, spacing=spacing), None)
    anywhere = rng.uniform(*bounds, count)
    for values in (choice.even(count), choice.random(count, rng), choice.repaired(anywhere)):
        assert bounds[0] <= values.min() <= values.max() <= bounds[1]
        assert np.diff(np.sort(values)).min() >= spacing - 1e-9 * (width + abs(lower))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (TIMES | {"count": 5, "spacing": 1}, "cannot hold 5 values .* need a range of 4"),
        (TIMES | {"spacing": 4}, "cannot hold 2 values"),
        ({"arg": "times", "count": 3, "among": [1, 2], "repeats": False}, "holds only 2 values"),
        ({"arg": "colour", "among": ["red", "blue"]}, "'colour' change nothing"),
        ({"arg": "tims", "bounds": (0, 1)}, "tims.*times"),
        ({"arg": "times", "bounds": (3, 0)}, "lowest, highest"),
        (TIMES | {"about": ["q"]}, "about.*'q'"),
        (TIMES | {"about": np.square}, "no optimal prior"),
        (TIMES | {"prior": "given", "about": np.ones_like}, "the same at every point"),
        (TIMES | {"prior": "given", "cost": lambda times: 9, "budget": 1}, "within 1"),
    ],
)
def test_impossible_requests_are_refused_with_the_cause(settings, cause):
    with pytest.raises(ps.InputError, match=cause):
        ps.optimize_design(MODEL, **settings)


def test_an_argument_that_changes_no_simulation_is_refused():
    simulator = ps.Simulator(scattered, {"mean": (0, 1)})
    with pytest.raises(ps.InputError, match="'times' change nothing"):
        ps.optimize_design(simulator, arg="times", count=1, among=[1, 2, 3], simulations=1000)
