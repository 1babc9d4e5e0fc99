"""What is read from an optimal prior: the effective model, the posterior and a sweep's law."""

import numpy as np
import pytest
from priors.zoo import UNIT, columns, model_of
from scipy import stats

from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.space import Space
from priorsmith.models.builtin import bernoulli, gaussian
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.posterior.atoms import atom_posterior
from priorsmith.priors.effective import effective_model
from priorsmith.priors.reading.calls import resolution
from priorsmith.priors.sweep import gather_sweep
from priorsmith.questions import optimal_prior


def test_faces():
    space = Space({"a": UNIT, "b": stats.loguniform(1e-12, 1)})
    points = np.array([[0, 1e-12], [0.3, 1], [0.6, 1], [0.5, 1e-11]])
    effective = effective_model(
        WeightedPoints(space.names, points, np.array([0.3, 0.2, 0.4, 0.1])), space
    )
    table = effective.to_frame()
    assert table[["a", "b"]].to_numpy().tolist() == [
        ["free", "upper"],
        ["lower", "lower"],
        ["free", "free"],
    ]
    assert table["weight"].tolist() == pytest.approx([0.6, 0.3, 0.1])
    assert effective.mean_free == pytest.approx(0.8)


def test_faint_and_ignored_parameters_are_unresolved():
    model = model_of(columns(lambda a, b, _: [a, b / 5]), Gaussian(0.1), UNIT, UNIT, UNIT)
    prior = optimal_prior(model)
    effective = effective_model(prior.atoms, model.space)
    assert resolution(model, prior).unresolved == ("p1", "p2")
    assert effective.mean_free == pytest.approx(1 - 2 * 0.25025, abs=1e-4)


def test_posterior_of_two_tosses():
    model = bernoulli.build(2)
    posterior = atom_posterior(model, optimal_prior(model).atoms, [2])
    assert posterior.points.weights == pytest.approx([0, 1 / 16, 15 / 16], abs=1e-6)
    assert posterior.log_evidence == pytest.approx(np.log(8 / 17), abs=1e-6)
    with pytest.raises(InputError, match="whole counts from 0 to 2, but entry 1 is 3"):
        atom_posterior(model, posterior.points, [3])


def test_an_observation_that_the_model_cannot_give_is_said():
    model = gaussian.build(0.1)
    atoms = optimal_prior(model).atoms
    assert not atom_posterior(model, atoms, [1.25]).warnings
    assert "less likely" in atom_posterior(model, atoms, [1.7]).warnings[0]


def test_zeta():
    sigmas = [1 / 2, 1 / 5, 1 / 10, 1 / 20]
    priors = [optimal_prior(gaussian.build(sigma)) for sigma in sigmas]
    sweep = gather_sweep("args.sigma", sigmas, priors)
    line = stats.linregress(np.log([3, 5, 11]), [0.775020813, 1.218831188, 1.758348026])
    assert (sweep.zeta, sweep.zeta_error) == pytest.approx((line.slope, line.stderr), abs=1e-6)
    assert len(sweep.atom_columns()["weight"]) == 2 + 3 + 5 + 11
    assert np.isnan(gather_sweep("args.sigma", sigmas[:2], priors[:2]).zeta)
