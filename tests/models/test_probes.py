"""Functions as users really write them: each works, or its fault is named."""

import ctypes
import os
import random
import subprocess
import sys
import time
import warnings

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp

from priorsmith.core.errors import InputError
from priorsmith.core.swyft_compat import allow_swyft_import
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.simulator import Simulator

# ruff: noqa: NPY002
BOX = {"a": (0, 1), "b": (0, 1)}
THETA = np.random.default_rng(0).random((60, 2))
BAD = THETA[17]
AT_BAD = f"at a={BAD[0]}, b={BAD[1]}"
TIMES = np.array([0.5, 1, 3])


def decay(theta):
    return theta[:, :1] * np.exp(-theta[:, 1:] * TIMES)


def predicted(predict, theta=THETA, **options):
    return Model(predict, BOX, Gaussian(1), **options).predict(theta)


@pytest.mark.parametrize(
    "mix",
    [
        lambda y: y / y.max(),
        lambda y: y - y.mean(axis=0),
        lambda y: y.cumsum(axis=0),
        lambda y: np.sort(y, axis=0),
        lambda y: 1000 + y / y.sum(),
    ],
)
def test_predict_that_mixes_its_rows_is_refused(mix):
    with pytest.raises(InputError, match="mixes its rows: at a="):
        predicted(lambda theta: mix(decay(theta)), THETA[:7])


def test_predict_that_draws_noise_is_refused():
    with pytest.raises(InputError, match="two different results"):
        predicted(lambda theta: theta + np.random.normal(size=theta.shape))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 30), st.sampled_from([1, 1e-3, 1e-7]))
def test_one_solver_for_a_whole_batch_passes_for_two_more_calls(seed, count, width):
    calls = []

    def solved(theta):
        calls.append(len(theta))
        found = solve_ivp(lambda t, y: -3 * theta[:, 1] * y, (0, 3), theta[:, 0], t_eval=TIMES)
        return found.y.astype(np.float32)

    model = Model(solved, BOX, Gaussian(1))
    theta = 0.5 + width * (np.random.default_rng(seed).random((count, 2)) - 0.5)
    model.predict(theta), model.predict(theta)
    assert calls == [count, 1, 1, count]


def test_masked_values_are_failed_simulations():
    def simulate(theta, rng):
        return np.ma.masked_where(theta > 0.5, theta + rng.normal(size=theta.shape))

    for vectorized in (True, False):
        data = Simulator(simulate, BOX, vectorized=vectorized).run(THETA, 0)
        assert np.array_equal(np.isnan(data), THETA > 0.5)


def test_complex_numbers_are_refused():
    with pytest.raises(InputError, match="complex"):
        predicted(lambda theta: [[np.complex128(a + 1j)] for a, _ in theta])
    with pytest.raises(InputError, match=r"observation.*complex"):
        Model(decay, BOX, Gaussian(1)).observed(np.array([1, 2, 3j]))


def one_point(theta):
    amplitude, rate = theta
    return amplitude * np.exp(-rate * TIMES)


@pytest.mark.parametrize("count", [1, 4, 7])
def test_one_point_function_left_vectorized_gets_a_hint(count):
    with pytest.raises(InputError, match="vectorized: false"):
        predicted(one_point, THETA[:count])


def failing(how):
    def simulate(theta, rng):
        if (np.atleast_2d(theta) == BAD).all(axis=1).any():
            how()
        return theta + rng.normal(size=theta.shape)

    return simulate


FAULTS = {
    "raised ZeroDivisionError.*line \\d+\\)": lambda: 1 / 0,
    r"called exit\(0\).*": lambda: sys.exit(0),
    "ended its process with exit code 0": lambda: os._exit(0),
    r"crashed \(Segmentation fault\)": lambda: (
        __import__("faulthandler").disable(),
        ctypes.string_at(0),
    ),
    "took more than 1 s": lambda: time.sleep(600),
}


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize("cause", list(FAULTS)[:2])
def test_an_exception_names_its_point_and_the_way_on(cause, vectorized):
    simulator = Simulator(failing(FAULTS[cause]), BOX, vectorized=vectorized, chunk_size=30)
    with pytest.raises(InputError, match=f"{cause} {AT_BAD}.*errors_as_failures"):
        simulator.run(THETA, 0)


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_or_counts_as_one_failed_simulation(cause):
    simulate, options = failing(FAULTS[cause]), {"chunk_size": 30, "timeout": 1}
    with pytest.raises(InputError, match=f"{cause} {AT_BAD}.*errors_as_failures"):
        Simulator(simulate, BOX, **options).run(THETA, 0)
    with pytest.warns(UserWarning, match=f"{cause} {AT_BAD}"):
        data = Simulator(simulate, BOX, errors_as_failures=True, **options).run(THETA, 0)
    assert np.flatnonzero(np.isnan(data).any(axis=1)).tolist() == [17]
    assert len(np.unique((data - THETA).round(9))) == 2 * 59 + 1


def test_a_time_limit_also_ends_the_program_that_hangs(tmp_path):
    hang = failing(lambda: subprocess.run(f"echo $$ > {tmp_path}/pid; exec sleep 600", shell=True))
    with pytest.raises(InputError, match="took more than"):
        Simulator(hang, BOX, timeout=1).run(THETA, 0)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_failures_that_depend_on_the_noise_keep_their_rate():
    def simulate(theta, rng):
        assert (rng.random(len(theta)) > 0.02).all()
        return rng.normal(size=theta.shape)

    simulator = Simulator(simulate, BOX, errors_as_failures=True, chunk_size=10)
    with pytest.warns(UserWarning, match="AssertionError"):
        failed = np.isnan(simulator.run(np.zeros((4000, 2)), 0)[:, 0]).sum()
    assert abs(failed - 80) < 3 * np.sqrt(80)


def test_a_simulator_that_always_raises_is_refused_early():
    simulator = Simulator(lambda theta, rng: 1 / 0, BOX, errors_as_failures=True, chunk_size=50)
    with pytest.warns(UserWarning), pytest.raises(InputError, match=r"first 203 .*ZeroDivision"):
        simulator.run(np.zeros((5000, 2)), 0, check=len)


@pytest.mark.parametrize(
    "noise",
    [
        lambda shape: np.zeros(shape),
        lambda shape: np.random.default_rng(1).normal(size=shape),
        lambda shape: np.random.seed(1) or np.random.normal(size=shape),
        lambda shape: random.seed(1) or np.full(shape, random.random()),
    ],
)
def test_a_simulator_without_noise_or_with_its_own_seed_is_said(noise):
    simulator = Simulator(lambda theta, rng: theta + noise(theta.shape), BOX)
    with pytest.warns(UserWarning, match="no noise, or it seeds itself"):
        simulator.run(THETA, 0)
    assert len(simulator.warnings) == 1


def normalised(theta, rng):
    y = decay(theta)
    return y / y.max() + rng.normal(0, 0.01, y.shape)


@pytest.mark.parametrize(
    ("simulate", "cause"),
    [
        (lambda theta, rng: theta + rng.normal(size=2), "every row the same noise"),
        (lambda theta, rng: theta + rng.normal(), "every row the same noise"),
        (lambda theta, rng: theta + np.random.randn(2), "every row the same noise"),
        (normalised, "mixes its rows"),
    ],
)
def test_simulated_rows_that_depend_on_each_other_are_refused(simulate, cause):
    with pytest.raises(InputError, match=cause):
        Simulator(simulate, BOX).run(THETA, 0)


def bursts(theta, rng):
    counts = rng.poisson(20 * theta)
    sizes = rng.exponential(size=counts.sum())
    return counts + sizes[:1] * 0 + rng.normal(size=theta.shape)


@pytest.mark.parametrize(
    ("simulate", "extra"),
    [
        (lambda theta, rng: theta + rng.normal(size=theta.shape), 0),
        (lambda theta, rng: theta + np.random.normal(size=theta.shape), 0),
        (lambda theta, rng: rng.binomial(1, theta[:, :1]), 0),
        (lambda theta, rng: np.random.default_rng(rng.integers(2**31)).normal(theta), 3),
        (lambda theta, rng: np.random.default_rng().normal(theta), 3),
    ],
)
def test_a_sound_simulator_costs_no_more_than_one_small_chunk(simulate, extra):
    calls = []
    simulator = Simulator(lambda theta, rng: calls.append(len(theta)) or simulate(theta, rng), BOX)
    simulator.run(THETA, 0), simulator.run(THETA, 1)
    assert (sum(calls), simulator.warnings) == (120 + extra, [])


def test_draws_that_shift_from_row_to_row_are_not_taken_for_mixing():
    for seed in range(100):
        Simulator(bursts, BOX).run(np.random.default_rng(seed).random((3, 2)), seed)


class Noisy:
    def __init__(self):
        self.legacy, self.python = np.random.RandomState(0), random.Random(0)
        self.law = stats.norm()
        self.law.random_state = np.random.default_rng(0)

    def __call__(self, theta, rng):
        return [self.legacy.rand(), self.python.random(), self.law.rvs()]


def test_generators_that_a_simulator_keeps_are_seeded_and_restored():
    noisy = Noisy()
    one, same, other = (
        Simulator(function, BOX, vectorized=False).run(THETA, seed)
        for function, seed in ((noisy, 0), (Noisy(), 0), (Noisy(), 1))
    )
    assert np.array_equal(one, same)
    assert len(np.unique([one, other])) == 2 * one.size
    assert noisy(None, None) == Noisy()(None, None)


def test_torch_imported_within_the_simulator_is_seeded():
    script = """\
import numpy as np, priorsmith as ps
def simulate(theta, rng):
    import torch
    return torch.randn(len(theta), 2, requires_grad=True) * 2
first, second = (ps.Simulator(simulate, {"a": (0, 1)}).run(np.zeros((9, 1)), 0) for _ in "ab")
assert np.array_equal(first, second) and len(np.unique(first)) == 18
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_chunk_seeds_cuda(monkeypatch):
    import torch

    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    simulator = Simulator(lambda theta, rng: torch.randn(len(theta), 2), BOX)
    simulator.run(THETA, 0)
    assert seeds == [chunk.seed for chunk in simulator.chunks(THETA, 0)]


def swyft_simulator(build, parameters=BOX, **options):
    allow_swyft_import()
    with warnings.catch_warnings(action="ignore"):
        import swyft

    graph = type("Toy", (swyft.Simulator,), {"build": lambda self, graph: build(graph)})
    return Simulator(graph, parameters, **options)


def test_swyft_node_with_several_outputs_keeps_theta():
    def build(graph):
        z, noise = graph.node(["z", "noise"], lambda: (np.random.rand(2), np.random.randn(2)))
        graph.node("x", lambda noise, z: z + 0.01 * noise, noise, z)

    assert np.std(swyft_simulator(build).run(THETA, 0) - THETA) == pytest.approx(0.01, rel=0.2)


def test_swyft_output_that_is_computed_from_theta_in_its_node_is_refused():
    def build(graph):
        _, mean = graph.node(["z", "mean"], lambda: (z := np.random.rand(2), (z - 0.5) ** 2))
        graph.node("x", np.random.normal, mean)

    with pytest.raises(InputError, match="draws 'z' and computes 'mean' from it"):
        swyft_simulator(build)


def test_swyft_nodes_get_tensors_and_integers_as_they_draw_them():
    import torch

    def build(graph):
        a = graph.node("a", lambda: torch.rand(1))
        n = graph.node("n", lambda: np.random.randint(1, 5))
        graph.node("x", lambda a, n: torch.exp(a) * len(range(n)) + torch.randn(1) / 1e4, a, n)

    simulator = swyft_simulator(build, {"a": (0, 1), "n": stats.randint(1, 5)})
    theta = simulator.space.sample(20, np.random.default_rng(0))
    assert simulator.run(theta, 0)[:, 0] == pytest.approx(
        np.exp(theta[:, 0]) * theta[:, 1], abs=1e-3
    )
