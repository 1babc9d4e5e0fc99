"""The verdict on what is resolved, and the ladder of simpler models."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from priors.test_draws import capacity, little_effort, straight_box  # noqa: F401
from scipy import stats

import priorsmith as ps
from priorsmith.models.redundancy import redundancy
from priorsmith.settings.select import SelectSettings

TIMES = np.array([0.5, 2])


@pytest.mark.parametrize("scale", [lambda *bounds: bounds, stats.loguniform])
def test_a_sum_and_an_ignored_parameter(scale):
    bounds = {"k1": scale(0.01, 5), "z": (0, 1), "k2": scale(0.01, 5), "base": (0, 1)}
    model = ps.Model(
        lambda t: np.column_stack([np.exp(-t[:, 0] - t[:, 2]), t[:, 3]]), bounds, ps.Gaussian(0.002)
    )
    found = ps.resolution(model)
    assert (found.directions, found.resolved) == (2, ("base",))
    assert "k1 and k2 act only through k1 + k2; nothing depends on z" in repr(found)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([-2, -1, 0.5, 2]), st.floats(-6, 6), st.permutations("abc"))
def test_a_product_of_powers_is_named_in_any_order_and_units(power, decades, order):
    unit = 10**decades

    def predict(theta):
        a, b, c = (theta[:, [order.index(name)]] / unit for name in "abc")
        return c * np.exp(-a * b**power * TIMES)

    model = ps.Model(predict, dict.fromkeys(order, (0.5 * unit, 2 * unit)), ps.Gaussian(0.1))
    (group,) = redundancy(model).groups
    first, second, exponent = ("a", "b", power) if group.names[0] == "a" else ("b", "a", 1 / power)
    raised = f"^{abs(exponent):g}" * (abs(exponent) != 1)
    assert group.combinations == (f"{first} {'*' if exponent > 0 else '/'} {second}{raised}",)


def test_parameters_that_nearly_make_up_for_each_other_are_not_resolved():
    matrix = np.array([[300, 0], [300, 1]])
    model = ps.Model(lambda t: t @ matrix, {"a": (0, 1), "b": (0, 1)}, ps.Gaussian(1))
    found = ps.resolution(model, ps.optimal_prior(model, representation="draws"))
    assert (found.directions, found.resolved, found.redundancy.groups) == (1, (), ())


@pytest.mark.parametrize(("sides", "directions"), [((12, 3, 0.6), 1), ((2000, 60, 3, 0.6), 2)])
def test_a_box_loses_its_sides_thinnest_first(sides, directions):
    model = straight_box(sides)
    prior = ps.optimal_prior(model, tolerance=0.3 if sides[0] > 100 else 0.01, evaluator="sampled")
    found, ladder = ps.resolution(model, prior), ps.simpler_models(model, prior)
    assert (found.directions, found.resolved) == (directions, model.space.names[:directions])
    assert tuple(ladder.rungs[-1].fix) == model.space.names[::-1]
    assert ladder.simplest.free == len(sides) - 1
    for rung in ladder.rungs:
        lost = rung.information_lost
        assert lost.value == pytest.approx(capacity(*sides[rung.free :]), abs=0.02 + 3 * lost.error)
    pasted = SelectSettings.read(yaml.safe_load(ladder.candidates())).candidates
    assert [entry.fix for entry in pasted.values()] == [rung.fix for rung in ladder.rungs]


def test_a_constraint_leaves_only_the_values_that_it_allows():
    bounds = {"a": (0, 400), "b": (0, 400), "c": (0, 0.1)}
    model = ps.Model(lambda t: t, bounds, ps.Gaussian(1), constraint=lambda t: t[:, 0] <= t[:, 1])
    prior = ps.optimal_prior(model)
    assert ps.resolution(model, prior).resolved == ("a", "b")
    rungs = ps.simpler_models(model, prior).rungs
    assert list(rungs[1].fix) == ["c"]
    assert rungs[2].information_lost.value == pytest.approx(capacity(400) - np.log(2), abs=0.3)
    assert rungs[3].fix["a"] <= rungs[3].fix["b"]
