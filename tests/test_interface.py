"""What a notebook sees: refusals, printed results, and how little is imported."""

import subprocess
import sys

import pytest

import priorsmith as ps


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: ps.optimal_prior(model, tolerence=1e-3), "did you mean 'tolerance'"),
        (lambda model: ps.select(model, starts=0), "starts: Input should be greater"),
        (lambda model: ps.infer(model, [3], simulations="many"), "expected a number"),
        (lambda model: ps.infer(model, [3], existing=([[2.0]], [[3]])), "outside the prior"),
    ],
)
def test_wrong_keywords_are_input_errors(call, cause):
    with pytest.raises(ps.InputError, match=cause):
        call(ps.builtin("bernoulli"))


def test_a_posterior_prints_its_moments_and_becomes_a_frame():
    model = ps.builtin("bernoulli", trials=1)
    posterior = ps.atom_posterior(model, ps.optimal_prior(model).atoms, [1])
    assert "theta = 1 ± 0" in repr(posterior)
    assert posterior.to_frame().to_dict("list") == {"theta": [0, 1], "weight": [0, 1]}


def test_what_needs_no_network_imports_no_torch():
    code = """
import sys, numpy as np, priorsmith as ps
model = ps.builtin("bernoulli")
ps.rank_designs({"a": model, "b": model}), ps.select(model, None, [3]), ps.score_rivals(model)
ps.channel_capacity(np.eye(2)), ps.measured_prior(np.arange(400) % 2, np.arange(400) % 4)
print({"torch", "swyft"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
