"""The Gaussian process and the budget, against direct calculations."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

import priorsmith as ps
from priorsmith.emulation.process import Cells, Kernel, Process, _surprise

RNG = np.random.default_rng(0)
THETA = RNG.uniform(0.1, 3, (25, 3))
VALUES = np.column_stack([np.sin(THETA).sum(axis=1), THETA.prod(axis=1)])
DISTANCES = RNG.uniform(0, 5, 25)
KERNELS = [
    replace(Kernel.first(np.array([0.3, 1, 5]), 2.0), floor=0.05).about(THETA[:12], True, cells)
    for cells in (None, Cells(THETA[:2], np.ones(3)))
]


@pytest.mark.parametrize("kernel", KERNELS)
def test_marginal_likelihood_and_its_slopes(kernel):
    def surprise(numbers):
        return _surprise(kernel.with_numbers(numbers), THETA, VALUES[:, :1], DISTANCES)

    places = kernel.places(THETA)
    covariance = kernel.between(places, places) + np.diag(kernel.noise(places, DISTANCES)[1])
    value, slopes = surprise(kernel.numbers())
    exact = -multivariate_normal(cov=covariance).logpdf(VALUES[:, 0]) - 12.5 * np.log(2 * np.pi)
    assert value == pytest.approx(exact)
    differences = approx_fprime(kernel.numbers(), lambda numbers: surprise(numbers)[0], 1e-6)
    assert slopes == pytest.approx(differences, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_call_left_out_is_what_the_others_predict(kernel):
    errors = Process(kernel, THETA, VALUES, DISTANCES).left_out()[0]
    others = Process(kernel, THETA[1:], VALUES[1:], DISTANCES[1:])
    assert errors[0] == pytest.approx(VALUES[0] - others.mean(THETA[:1])[0])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 2), st.lists(st.integers(0, 9), min_size=1, max_size=5))))
def test_a_budget_repeats_no_call_and_allows_no_more_than_its_limit(requests):
    made = []

    def counted(theta, scale):
        made.extend((scale, value) for value in theta[:, 0])
        return scale * theta

    model = ps.Model(counted, {"a": (0, 9)}, ps.Gaussian(1), args={"scale": 1}, calls=10)
    for scale, values in requests:
        theta, other = np.array(values, dtype=float)[:, None], model.with_args(scale=scale)
        if len({*made, *((scale, value) for value in values)}) > 10:
            with pytest.raises(ps.InputError, match="of its 10 `calls` are spent"):
                other.predict(theta)
        else:
            assert np.array_equal(other.predict(theta), scale * theta)
    assert len(set(made)) == len(made) <= 10
