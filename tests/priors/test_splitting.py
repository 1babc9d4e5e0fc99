"""The number of atoms on both sides of the points where it changes, for y in [0, L] and σ = 1."""

from functools import cache

import numpy as np
import pytest
from priors import plain
from scipy.optimize import brentq

from priorsmith.models.builtin import gaussian
from priorsmith.questions import optimal_prior


def divergence(length, middle_weight):
    """f_KL with atoms at both ends and in the middle."""
    atoms = np.array([[0], [length / 2], [length]])
    weights = np.array([(1 - middle_weight) / 2, middle_weight, (1 - middle_weight) / 2])
    values = plain.divergence(plain.gaussian_table(1.0, atoms, 0.1), atoms, weights)
    return lambda *points: values(np.array(points)[:, None])


@cache
def birth():
    """A third atom appears when f_KL in the middle passes that at the ends."""
    return brentq(lambda length: np.diff(divergence(length, 0)(0, length / 2))[0], 2, 4)


@cache
def split():
    """It splits when its peak of f_KL turns into a hollow."""

    def curvature(length):
        weight = brentq(lambda w: np.diff(divergence(length, w)(0, length / 2))[0], 1e-6, 0.9)
        return np.diff(divergence(length, weight)(*(length / 2 + np.array([-1, 0, 1]) / 100)), 2)[0]

    return brentq(curvature, 4, 7)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("offset", [-0.03, -0.002, 0.002, 0.03])
@pytest.mark.parametrize(("change", "before"), [(birth, 2), (split, 3)])
def test_count(change, before, offset, seed):
    length = change() * (1 + offset)
    prior = optimal_prior(gaussian.build(1 / length), seed=seed)
    assert len(prior.atoms) == before + (offset > 0)
    assert prior.atoms.weights == pytest.approx(prior.atoms.weights[::-1], abs=0.01)
    assert np.diff(prior.atoms.points[:, 0]).min() * length > 0.1
    assert prior.atoms.weights.min() > 1e-3
