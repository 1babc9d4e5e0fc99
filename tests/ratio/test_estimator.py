import numpy as np
import pytest
import torch
from scipy import linalg, stats

from priorsmith.core.errors import InputError
from priorsmith.ratio.descent import clearly_better
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.families import FAMILIES
from priorsmith.ratio.layers import choose_device, repeatable
from priorsmith.ratio.likelihood import fit_likelihood
from priorsmith.ratio.module import RatioModule, swyft
from priorsmith.ratio.train import train_ratio


def train(theta, data, **options):
    return train_ratio(theta, data, np.arange(len(theta)) % 6 == 0, **options)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "autoregression"])
def test_every_family_is_normalised_whatever_its_weights(name):
    with repeatable(0), torch.no_grad():
        family = FAMILIES[name](2, 2)
        for parameter in family.parameters():
            parameter.add_(0.04 * torch.randn_like(parameter))
        step = 1.0 if name == "counts" else 0.04
        axis = torch.arange(0 if name == "counts" else -14, 40 if name == "counts" else 14, step)
        grid = torch.cartesian_prod(axis, axis).double()
        prediction = family.predict(torch.randn(1, 2), torch.tensor([[2.0, 0.5]]).double())
        paired = family.log_density(grid, prediction)
        assert float(paired.exp().sum()) * step**2 == pytest.approx(1, abs=2e-3)
        np.testing.assert_allclose(
            family.table(grid[::999], prediction)[:, 0], paired[::999], rtol=1e-4
        )


def test_an_autoregression_is_the_normal_density_of_its_stationary_covariance():
    with repeatable(0), torch.no_grad():
        family, data = FAMILIES["autoregression"](2, 40), torch.randn(3, 40).double()
        family.network.readout.bias.normal_(0, 0.3)
        prediction = family.predict(torch.zeros(1, 2), torch.full((1, 40), 0.7).double())
        spectrum = np.abs(np.fft.rfft(prediction[1][0].double().numpy(), 2**16)) ** -2
        covariance = linalg.toeplitz(np.fft.irfft(spectrum)[:40])
        exact = stats.multivariate_normal.logpdf(data.numpy() - 0.7, cov=covariance)
        np.testing.assert_allclose(family.log_density(data, prediction), exact, rtol=1e-4)
        np.testing.assert_allclose(family.table(data, prediction)[:, 0], exact, rtol=1e-4)


@pytest.fixture(scope="module")
def gaussian():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(3000, 1))
    return train(theta, theta + rng.normal(size=theta.shape))


def test_the_ratio_of_a_gaussian_pair_is_the_closed_form(gaussian):
    theta = np.linspace(-1.5, 2, 9)[:, None]
    exact = stats.norm.logpdf(0.7, theta[:, 0]) - stats.norm.logpdf(0.7, 0, np.sqrt(2))
    found = RatioEstimator(gaussian).for_observation(np.array([0.7]))(theta)
    np.testing.assert_allclose(found, exact, atol=0.15)
    assert gaussian.family == "gaussian"


@pytest.mark.filterwarnings("ignore")
def test_swyfts_trainer_evaluates_the_estimator(gaussian):
    estimator, theta = RatioEstimator(gaussian), np.linspace(-1, 1, 8)[:, None]
    trainer = swyft.SwyftTrainer(
        logger=False, enable_progress_bar=False, enable_checkpointing=False
    )
    samples = trainer.infer(
        RatioModule(estimator), swyft.Sample(x=np.array([0.7])), swyft.Samples(z=theta)
    )
    np.testing.assert_allclose(
        samples.logratios[:, 0], estimator.for_observation(np.array([0.7]))(theta)
    )


SLOPES = np.linspace(-1.5, 1.5, 30)  # data that are all alike go to summaries instead
NOISES = {
    "channels": lambda theta, rng: theta * SLOPES + rng.standard_t(2, (len(theta), 30)),
    "counts": lambda theta, rng: rng.poisson(np.exp(theta * SLOPES)),
    "series": lambda theta, rng: (
        ((z := rng.normal(size=(len(theta), 13)))[:, 1:] + 0.6 * theta * z[:, :-1])
        * np.linspace(1, 3, 12)
    ),
    "edges": lambda theta, rng: theta + rng.exponential(1, (len(theta), 20)),
}


@pytest.mark.parametrize("family", NOISES)
def test_held_out_simulations_choose_the_family_that_made_them(family):
    rng = np.random.default_rng(0)
    theta = rng.uniform(-1, 1, (1200, 1))
    data = NOISES[family](theta, rng).astype(float)
    with repeatable(0):
        fit = fit_likelihood(
            np.hstack([theta, theta]), data, 1000, "auto", rng, choose_device("cpu")
        )
    assert fit.family == family


class UsersNetwork(swyft.SwyftModule):
    def __init__(self, outputs, parameters):
        super().__init__()
        self.ratio = swyft.LogRatioEstimator_Ndim(
            outputs, (tuple(range(parameters)),), "z", 0.0, 16, 1
        )

    def forward(self, A, B):
        return self.ratio(A["x"].abs(), B["z"])


@pytest.mark.parametrize("network", [None, UsersNetwork])
def test_the_classifier_learns_what_the_likelihood_cannot(network):
    """One fixed Gaussian is blind to a parameter that sets only the noise's size."""
    rng = np.random.default_rng(0)
    theta = rng.uniform(-1, 1, (2500, 1))
    trained = train(
        theta, np.exp(theta) * rng.normal(size=(2500, 3)), noise="gaussian", network=network
    )
    assert "correction" in trained.parts
    grid, observation = np.linspace(-1, 1, 101)[:, None], np.array([0.3, -0.5, 0.2])
    found = np.exp(RatioEstimator(trained, network).for_observation(observation)(grid))
    exact = stats.norm.pdf(observation, 0, np.exp(grid)).prod(axis=1)
    assert np.average(grid[:, 0], weights=found) == pytest.approx(
        np.average(grid[:, 0], weights=exact), abs=0.12
    )


def test_a_gain_counts_only_beyond_its_error_even_if_a_few_are_huge():
    noise = np.random.default_rng(0).normal(size=300)
    assert not clearly_better(noise - noise.mean() - 0.05, np.zeros(300))
    assert clearly_better(noise - 1, np.append(np.zeros(299), 1e9))


def test_unsuitable_choices_are_refused():
    theta = np.linspace(0, 1, 60)[:, None]
    with pytest.raises(InputError, match="`noise: counts` does not suit"):
        train(theta, np.sin(40 * theta), noise="counts")
    with pytest.raises(InputError, match="no such GPU"):
        choose_device("cuda:99")
