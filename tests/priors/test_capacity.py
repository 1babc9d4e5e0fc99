import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from priorsmith.core.errors import InputError, LimitError
from priorsmith.priors.capacity import channel_capacity

RNG = np.random.default_rng(0)


def rows(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True)


def smooth(inputs, outputs):
    return rows(
        stats.norm.pdf(np.linspace(-0.3, 1.3, outputs), np.linspace(0, 1, inputs)[:, None], 0.05)
    )


def sparse(inputs, outputs, rng=RNG):
    matrix = np.zeros((inputs, outputs))
    matrix[np.arange(inputs)[:, None], rng.integers(outputs, size=(inputs, 3))] = rng.random(
        (inputs, 3)
    )
    return rows(matrix)


MATRICES = {
    "random": lambda: rows(RNG.random((300, 300))),
    "wide": lambda: RNG.dirichlet(np.full(2000, 0.1), 20),
    "smooth": lambda: smooth(500, 200),
    "binomial": lambda: stats.binom.pmf(np.arange(101), 100, np.linspace(0, 1, 1000)[:, None]),
    "sparse": lambda: sparse(400, 200),
    "large and sparse": lambda: sparse(900, 400),
    "tall and random": lambda: rows(RNG.random((100_000, 10))),
    "tall and smooth": lambda: smooth(100_000, 40),
    "identity": lambda: np.eye(300),
    "equal rows": lambda: np.tile([0.2, 0.8], (500, 1)),
    "repeated rows and an empty column": lambda: np.repeat(
        rows(RNG.random((20, 9)) * np.arange(9)), 20, 0
    ),
    "low rank": lambda: rows(RNG.random((400, 3))) @ rows(RNG.random((3, 100))),
    "nearly useless": lambda: rows(1 + 1e-4 * RNG.random((200, 50))),
    "an output that only a poor row reaches": lambda: np.array(
        [[1, 0, 0], [0, 1, 0], [0.495, 0.495, 0.01]]
    ),
    "one entry": lambda: np.ones((1, 1)),
}


def assert_certified(matrix, capacity):
    """The result's own weights prove it, by a direct sum."""
    values = special.rel_entr(matrix, capacity.weights @ matrix).sum(axis=1)
    assert capacity.converged
    assert capacity.weights.min() >= 0
    assert capacity.weights.sum() == pytest.approx(1, abs=1e-12)
    assert capacity.mutual_information == pytest.approx(capacity.weights @ values, abs=1e-12)
    assert capacity.upper_bound == pytest.approx(values.max(), abs=1e-12)
    assert values.max() - capacity.weights @ values <= 1e-9


@pytest.mark.parametrize("name", MATRICES)
def test_reaches_1e_9(name):
    matrix = MATRICES[name]()
    assert_certified(matrix, channel_capacity(matrix))


@given(st.integers(1, 200), st.integers(1, 40), st.integers(0, 999), st.sampled_from([0.02, 1, 0]))
def test_any_channel_is_certified_whatever_its_order(inputs, outputs, seed, concentration):
    rng = np.random.default_rng(seed)
    matrix = (
        rng.dirichlet(np.full(outputs, concentration), inputs)
        if concentration
        else sparse(inputs, outputs, rng)
    )
    capacity = channel_capacity(matrix)
    assert_certified(matrix, capacity)
    shuffled = channel_capacity(rng.permutation(rng.permutation(matrix), axis=1))
    assert shuffled.mutual_information == pytest.approx(capacity.mutual_information, abs=1e-9)


def test_closed_forms():
    z = channel_capacity([[0.5, 0.5], [1, 0]])
    assert z.mutual_information == pytest.approx(np.log(5 / 4), abs=1e-9)
    assert z.weights == pytest.approx([0.4, 0.6])
    erasure = channel_capacity([[0.7, 0.3, 0], [0, 0.3, 0.7]])
    assert erasure.mutual_information == pytest.approx(0.7 * np.log(2), abs=1e-9)


def test_unused_rows_have_no_weight():
    capacity = channel_capacity([[1, 0], [0.5, 0.5], [0.4, 0.6], [0, 1]])
    assert capacity.weights.tolist() == [pytest.approx(0.5), 0, 0, pytest.approx(0.5)]
    assert capacity.to_frame()["input"].tolist() == [0, 3]


@pytest.mark.parametrize(
    "row",
    [[0.33, 0.33, 0.33], [0.667, 0.167, 0.167], [0.999, 0.00123, 0], np.float32([0.1, 0.2, 0.7])],
)
def test_rows_may_miss_one_by_their_rounding(row):
    matrix = np.array([row, [0, 0, 1]])
    assert_certified(rows(matrix), channel_capacity(matrix))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0], [0.5, 0.4]], r"row 2 \(input 1\) of the channel adds up to 0.9, not to one$"),
        ([[0.123, 0.877], [0.5, 0.49]], "row 2"),
        ([[0.12345, 0.87655], [0.5, 0.4999]], "row 2"),
        ([[0.9, 0.3], [0.1, 0.7]], "row 1 .* transpose it"),
        ([[1, 0], [0, 0]], "row 2"),
        ([[1.1, -0.1]], "negative"),
        ([[np.nan, 1]], "finite"),
        ([0.5, 0.5], "shape"),
    ],
)
def test_refusals(matrix, message):
    with pytest.raises(InputError, match=message):
        channel_capacity(matrix)


def test_a_huge_channel_is_refused():
    with pytest.raises(LimitError, match="50,000,000"):
        channel_capacity(np.broadcast_to(1e-4, (6000, 10_000)))


def test_an_unreached_tolerance_is_said():
    matrix = smooth(60, 40)
    capacity = channel_capacity(matrix, tolerance=1e-30)
    assert not capacity.converged
    assert "not reached" in capacity.warnings[0]
    assert capacity.gap < 1e-9
