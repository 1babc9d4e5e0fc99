import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorsmith.core.points import WeightedPoints
from priorsmith.information.mutual import mutual_information
from priorsmith.learned.bound import atom_bound, contrastive_bound
from priorsmith.learned.pool import pooled
from priorsmith.learned.surrogate import Surrogate
from priorsmith.models.builtin import gaussian
from priorsmith.models.noise.gaussian import Gaussian

ATOMS = WeightedPoints(("theta",), np.array([[0.0], [0.4], [1.0]]), np.array([0.4, 0.2, 0.4]))


def test_a_pool_with_the_true_ratio_has_the_true_information():
    rng = np.random.default_rng(0)
    means = 5 * rng.beta(0.5, 0.9, (40_000, 1))
    noise = pooled(rng.normal(means), means, means[:, 0] ** 2 / 2, 256)
    found, exact = (
        mutual_information(family, 5 * ATOMS.points, ATOMS.weights).value
        for family in (noise, Gaussian(1.0))
    )
    assert len(noise.nodes) <= 512
    assert found == pytest.approx(exact, abs=0.01)
    assert noise.sample(np.full((4000, 1), 2.0), rng).mean() == pytest.approx(2, abs=0.06)


@given(st.floats(0.02, 2), st.floats(-0.5, 0.5))
def test_no_wrong_likelihood_can_lift_the_bounds(sigma, shift):
    model, rng = gaussian.build(0.2), np.random.default_rng(0)
    exact = mutual_information(model.noise, ATOMS.points, ATOMS.weights).value
    theta = ATOMS.resample(1000, rng)
    data = model.noise.sample(theta, rng)
    wrong = Surrogate(gaussian.build(sigma), lambda x: x + shift, "gaussian")
    for bound in (atom_bound(wrong, ATOMS, theta, data), contrastive_bound(wrong, theta, data)):
        assert bound.value < exact + 3 * bound.error
