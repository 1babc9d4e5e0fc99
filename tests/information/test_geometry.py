import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorsmith.information.geometry import principal_frame, squared_distances


@given(st.integers(1, 40), st.integers(-2, 9), st.integers(0, 9))
def test_near_points_keep_their_distance_however_wide_the_cloud(columns, decades, offset):
    rng = np.random.default_rng(columns)
    left = 10.0**offset + 10.0**decades * rng.standard_normal((7, columns))
    right = left[:5] + rng.standard_normal((5, columns))
    plain = ((left[:, None] - right) ** 2).sum(axis=2)
    assert squared_distances(left, right) == pytest.approx(plain, rel=1e-6, abs=1e-6)


def test_leading_axes_of_a_large_cloud_are_those_of_its_full_decomposition():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((300, 200)) * 0.7 ** np.arange(200) @ rng.random((200, 400))
    few, full = principal_frame(points, most=3), principal_frame(points)
    assert few.axes == pytest.approx(full.axes[:, :3], abs=0.7 ** (3 * 11))  # (σ₁₄ / σ₃)³
