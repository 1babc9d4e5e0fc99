import numpy as np
import pytest

from priorsmith.models.model import Model
from priorsmith.models.noise.poisson import Poisson
from priorsmith.questions import optimal_prior


def epidemic(theta):
    """The infected among 200 on four days, by Euler steps."""
    contact, recovery = theta.T
    susceptible, ill, counts = 198.0, 2.0, []
    for _ in range(48):
        new = contact * susceptible * ill / 800
        susceptible, ill = susceptible - new, ill + new - recovery * ill / 4
        counts.append(ill)
    return np.column_stack(counts[11::12])


@pytest.mark.long
def test_atoms_settle_where_long_strides_would_make_them_oscillate():
    model = Model(epidemic, {"contact": (0.3, 1), "recovery": (0, 0.5)}, Poisson())
    prior = optimal_prior(model, seed=1, steps=60)
    assert (prior.method, prior.converged) == ("sampled", True)
