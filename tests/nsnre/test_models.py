"""`infer` on the whole model interface, and what can be made of its result."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from priorsmith.core.errors import InputError
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.nsnre.groups import parameter_groups, with_groups
from priorsmith.nsnre.loop import infer
from priorsmith.nsnre.result import Inference
from priorsmith.settings.infer import InferSettings
from priorsmith.storage.records import load

TIMES = np.linspace(0, 2, 12)
DATA = np.array([0.9, 1.2, 0.8, np.nan, 1.4, 1.7, 1.3, 1.9, np.nan, 2.1, 1.8, 2.3])
CALLED = []


def line(theta, time):
    CALLED.append(theta)
    return theta[:, :1] + theta[:, 1:2] * time


MODEL = Model(
    line,
    {"level": (0, 2), "slope": (0, 2), "sigma": (0.1, 0.6)},
    Gaussian("sigma"),
    args={"time": TIMES},
    constraint=lambda theta: theta[:, 1] < theta[:, 0],
    correlation=[[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]],
)


@pytest.fixture(scope="module")
def result():
    return infer(MODEL, DATA, simulations=3000, rounds=2, samples=2000)


@pytest.fixture(scope="module")
def exact():
    theta = MODEL.space.sample(100_000, np.random.default_rng(0))
    weights = softmax(MODEL.log_likelihood(DATA, theta))
    return theta[np.random.default_rng(1).choice(len(theta), 5000, p=weights)]


def test_unknown_noise_gaps_a_constraint_and_a_correlation(result, exact):
    assert result.trusted and result.summary()["missing_data"] == 2
    assert np.abs((result.posterior.mean() - exact.mean(axis=0)) / exact.std(axis=0)).max() < 0.3
    np.testing.assert_allclose(result.posterior.standard_deviation(), exact.std(axis=0), rtol=0.2)
    assert MODEL.space.allowed(np.vstack(CALLED)).all()


def test_predictions_and_derived_quantities(result, exact):
    later = result.predict(time=[4.0])
    expected = np.quantile(exact[:, 0] + 4 * exact[:, 1], [0.025, 0.5, 0.975])
    np.testing.assert_allclose(later.quantiles[::2, 0], expected, atol=0.15)
    ratio = result.derive(ratio=lambda theta: theta[:, 1] / theta[:, 0])
    assert ratio.parameters()["ratio"]["mean"] == pytest.approx(
        (exact[:, 1] / exact[:, 0]).mean(), abs=0.05
    )
    assert result.plot("bands").axes and set(result.as_prior()) == set(MODEL.space.names)


@pytest.mark.parametrize("other", [{"marginals": ["a"]}, {"rows": "separate"}])
def test_predictions_are_refused_without_one_joint_posterior(other):
    with pytest.raises(InputError, match="needs one joint posterior"):
        InferSettings.read({"predict": {}} | other)


def test_the_members_of_a_population_are_nuisances_that_follow_it():
    space = Model(
        lambda theta, who: theta[:, :1] + 0 * who,
        {"k": (1, 100)},
        Gaussian(1.0),
        args={"who": np.arange(3)},
        groups={"k": {"by": "who", "spread": 0.1}},
    ).space
    groups = parameter_groups(space, ["k"])
    assert [group.space.names for group in groups] == [("k",)]
    theta = space.sample(500, np.random.default_rng(0))
    moved = with_groups(space, theta, groups, [np.full((500, 1), 7.0)])
    members = np.log(moved[:, space.populations[0].columns] / 7)
    assert (members.mean(), members.std()) == pytest.approx((0, 0.1), abs=0.01)


def test_a_result_of_release_0_2_0_opens():
    stored = load(Path(__file__).parents[1] / "storage/fixtures/inference_0_2_0.npz", Inference)
    assert stored.summary()["simulations"] == 100 and stored.trusted
    assert stored.parameters()["a"]["mean"] == pytest.approx(0.5, abs=0.1)
    space = Model(lambda theta: theta, {"a": (0, 1)}, Gaussian(0.1)).space
    assert stored.estimator(space).posterior([0.3]).posterior.mean() == pytest.approx(0.3, abs=0.06)
