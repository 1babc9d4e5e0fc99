import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorsmith.core.errors import InputError
from priorsmith.core.swyft_compat import allow_swyft_import
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.simulator import Chunk, Simulator

BOX = {"a": (0, 1), "b": (0, 1)}


def noisy(theta, rng):
    return theta + rng.normal(size=theta.shape)


@given(st.integers(1, 300), st.integers(1, 60))
def test_shares_add_up_to_the_whole_batch(count, parts):
    simulator = Simulator(noisy, BOX)
    theta = simulator.space.sample(count, np.random.default_rng(count))
    shares = [simulator.run_share(Chunk(theta, 5), part + 1, parts) for part in range(parts)]
    assert np.array_equal(np.concatenate([points for points, _ in shares]), theta)
    assert np.array_equal(np.concatenate([x for _, x in shares if len(x)]), simulator.run(theta, 5))


def test_global_random_state_differs_by_chunk_repeats_by_seed_and_is_restored():
    def careless(theta, rng):
        return np.column_stack([np.random.rand(len(theta)), [random.random() for _ in theta]])  # noqa: NPY002

    before = random.getstate()
    simulator, theta = Simulator(careless, BOX), np.zeros((200, 2))
    data = simulator.run(theta, 1)
    assert len(np.unique(data[:, 0])) == len(np.unique(data[:, 1])) == 200
    assert np.array_equal(data, simulator.run(theta, 1))
    assert not np.isin(simulator.run(theta, 2), data).any()
    assert random.getstate() == before


def test_function_may_change_theta_in_place():
    def clobber(theta, rng):
        theta *= 2
        return theta + 0 * rng.random(theta.shape)

    theta = np.ones((10, 2))
    assert (Simulator(clobber, BOX).run(theta, 0) == 2).all()
    assert (theta == 1).all()


def test_one_point_at_a_time_may_return_a_scalar():
    model = Model(lambda theta: theta[0] * theta[1], BOX, Gaussian(1), vectorized=False)
    assert model.predict(np.array([[2.0, 3], [4, 5]])).tolist() == [[6], [20]]


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda theta: theta.T, r"shape \(2, 3\).*expected \(3, m\)"),
        (lambda theta: 1 / 0, r"ZeroDivisionError.*test_simulator.py, line \d+"),
        (lambda theta: None, "returned None"),
        (lambda theta: np.where(theta > 0.6, np.nan, theta), "at a=0.7, b=0.2"),
    ],
)
def test_faulty_function_is_refused_with_its_cause(predict, cause):
    with pytest.raises(InputError, match=cause):
        Model(predict, BOX, Gaussian(1)).predict(np.array([[0.1, 0.1], [0.7, 0.2], [0.3, 0.3]]))


def test_swyft_simulator_is_conditioned_on_theta():
    allow_swyft_import()
    import swyft

    class Toy(swyft.Simulator):
        def __init__(self, scale):
            super().__init__()
            self.scale = scale

        def build(self, graph):
            means = graph.node("means", lambda: np.random.rand(2))  # noqa: NPY002
            graph.node("x", lambda m: self.scale * m + 0.01 * np.random.randn(2), means)  # noqa: NPY002

    simulator = Simulator(Toy, BOX, args={"scale": 10})
    theta = simulator.space.sample(200, np.random.default_rng(0))
    assert np.std(simulator.run(theta, 0) - 10 * theta) == pytest.approx(0.01, rel=0.15)
    with pytest.raises(InputError, match=r"'means' of Toy holds 2 numbers.*1 parameters"):
        Simulator(Toy(1), {"a": (0, 1)})
