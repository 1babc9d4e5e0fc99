import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorsmith.ratio.normality import has_couplings, has_shape
from priorsmith.ratio.whitening import independent_columns, noise_whitener, sample_whitener


@pytest.mark.parametrize(("rows", "outputs"), [(2000, 40), (300, 600)])
def test_a_foreground_a_million_times_the_noise_leaves_the_noise_measured(rows, outputs):
    rng = np.random.default_rng(0)
    shapes = 1 + 0.3 * rng.normal(size=(3, outputs)) / np.array([[3], [1], [1]])

    def draw(count):
        return 1e6 * rng.normal(size=(count, 3)) @ shapes + rng.normal(size=(count, outputs))

    whitener = noise_whitener(draw(rows), floor=np.full(outputs, 1e-9))
    assert whitener(draw(500)).var() == pytest.approx(1, rel=0.1)
    # A signal outside the foreground's span keeps its signal-to-noise ratio.
    signal = rng.normal(size=outputs)
    signal -= shapes.T @ np.linalg.lstsq(shapes.T, signal)[0]
    assert np.linalg.norm(whitener(signal)) == pytest.approx(np.linalg.norm(signal), rel=0.1)


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(-12, 9))
def test_sample_whitening_is_exact_and_invertible_at_any_scale(seed, width, exponent):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(50, width)) @ rng.normal(size=(width, width))
    rows[:, 0] *= 10.0**exponent
    rows -= rows.mean(axis=0)
    whitener = sample_whitener(rows)
    white = whitener(rows)
    np.testing.assert_allclose(white.T @ white / 50, np.eye(width), atol=1e-7)
    np.testing.assert_allclose(
        whitener.undo(white) / rows.std(axis=0), rows / rows.std(axis=0), atol=1e-7
    )
    assert whitener.log_determinant == pytest.approx(
        np.linalg.slogdet(whitener(np.eye(width)))[1], abs=1e-6
    )


def test_constant_columns_and_exact_sums_are_dropped():
    counts = np.random.default_rng(0).multinomial(50, [0.2, 0.3, 0.5], 200)
    kept = independent_columns(np.column_stack([np.full(200, 7.0), counts]))
    assert len(kept) == 2 and 0 not in kept


def test_the_screens_fire_on_what_they_look_for_and_not_on_gaussian_noise():
    rng = np.random.default_rng(1)
    inputs, plain = rng.normal(size=(2000, 2)), rng.normal(size=(2000, 30))
    assert not has_shape(plain, inputs) and not has_couplings(plain, inputs)
    assert has_shape(plain * np.exp(0.1 * inputs[:, :1]), inputs)
    assert has_shape(rng.standard_t(6, plain.shape), inputs)
    assert has_couplings(plain + 0.1 * inputs[:, :1] * np.roll(plain, 1, axis=1), inputs)
