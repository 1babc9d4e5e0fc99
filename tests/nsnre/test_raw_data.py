"""Data that are no smooth mean plus noise, the verdict, and estimators that serve many data."""

import numpy as np
import pytest
import torch
from scipy import stats

from priorsmith.core.errors import InputError
from priorsmith.models.simulator import Simulator
from priorsmith.nsnre.loop import infer

TIMES = np.linspace(-1, 1, 60)
BASIS = np.array([np.ones(60), TIMES])
WIDTHS = np.sqrt(np.linalg.inv(BASIS @ BASIS.T).diagonal())
LINE = Simulator(lambda theta, rng: rng.normal(theta @ BASIS), {"a": (-5, 5), "b": (-5, 5)})
SIGNAL, NOISE = [1, 2] @ BASIS, np.random.default_rng(3).standard_normal((4, 60))


def least_squares(data):
    kept = ~np.isnan(data)
    return np.linalg.lstsq(BASIS.T[kept], data[kept])[0]


def correlated(noise):
    lags = np.abs(np.subtract.outer(*[np.arange(len(noise))] * 2))
    return np.linalg.cholesky(0.9**lags) @ noise


FAULTS = {
    "noise widths off|χ² is": np.where(np.arange(60) == 20, 6, NOISE[0]),
    "neighbouring residuals": correlated(NOISE[0]),
    "noise seems overstated": NOISE[0] / 5,
    "piled at its upper bound": NOISE[0] + 4.6,
}


@pytest.fixture(scope="module")
def separate():
    rows = SIGNAL + NOISE[:3] + [[0], [-2], [1]]
    rows[2, 40:] = np.nan
    return rows, infer(LINE, rows, rows="separate", simulations=3000, rounds=2, samples=1000)


def test_separate_rows_each_get_their_posterior(separate):
    rows, result = separate
    assert result.trusted and result.summary()["missing_data"] == 20
    for row, entry in zip(rows, result.separate, strict=True):
        assert entry.posterior.mean() == pytest.approx(least_squares(row), abs=0.12)
    weights = result.to_frame().groupby("observation")["weight"].sum()
    np.testing.assert_allclose(weights, [1, 1, 1])
    with pytest.raises(InputError, match="separate"):
        result.predict()


def test_the_estimator_gives_a_new_observation_its_normalised_density(separate):
    estimator, data = separate[1].estimator(), SIGNAL + NOISE[3]
    found = estimator.posterior(data)
    assert found.trusted
    np.testing.assert_allclose(found.posterior.standard_deviation(), WIDTHS, rtol=0.12)
    peak = stats.norm.logpdf(0, 0, WIDTHS).sum()
    assert estimator.log_density(least_squares(data), data)[0] == pytest.approx(peak, abs=0.3)


@pytest.mark.parametrize("fault", FAULTS)
def test_data_that_the_simulator_would_not_make_are_not_trusted(separate, fault):
    found = separate[1].estimator().posterior(SIGNAL + FAULTS[fault])
    assert not found.trusted
    assert any(part in text for text in found.warnings for part in fault.split("|"))


def test_a_run_does_not_converge_on_data_that_it_doubts():
    data = SIGNAL + NOISE[0] / 5
    result = infer(LINE, data, simulations=1200, rounds=4, tolerance=5, samples=200)
    assert (result.stop_reason, result.summary()["trusted"]) == ("budget", False)


def test_repeats_narrow_the_posterior():
    rows = SIGNAL + NOISE
    result = infer(LINE, rows, rows="repeats", simulations=3000, rounds=2, samples=1000)
    assert result.trusted and result.bands().data.shape == (4, 60)
    assert result.posterior.mean() == pytest.approx(least_squares(rows.mean(axis=0)), abs=0.06)
    np.testing.assert_allclose(result.posterior.standard_deviation(), WIDTHS / 2, rtol=0.15)


@pytest.mark.long
def test_the_memory_of_a_series_is_found():
    def simulate(theta, rng):
        series = rng.standard_normal((80, len(theta)))
        for t in range(1, 80):
            series[t] += theta[:, 0] * series[t - 1]
        return series.T

    simulator = Simulator(simulate, {"memory": (-0.9, 0.9)})
    data = simulator.run(np.array([[0.4]]), 0)[0]
    result = infer(simulator, data, simulations=2000, rounds=1, samples=1000)
    precision = data[:-1] @ data[:-1]
    information = result.summary()["history"][0]["estimators"][0]["held_out_information"]
    assert information["learnt"] == pytest.approx(information["values"], abs=0.1)
    assert result.posterior.mean()[0] == pytest.approx(data[1:] @ data[:-1] / precision, abs=0.04)
    assert result.posterior.standard_deviation()[0] == pytest.approx(precision**-0.5, rel=0.2)


@pytest.mark.long
def test_a_simulator_without_noise_keeps_both_solutions():
    simulator = Simulator(lambda theta, rng: theta**2, {"a": (-1, 1)})
    with pytest.warns(UserWarning, match="no noise"):
        result = infer(simulator, [0.25], simulations=900, rounds=3, samples=500)
    points, weights = result.posterior.points[:, 0], result.posterior.weights
    assert weights[np.abs(np.abs(points) - 0.5) < 0.02].sum() > 0.95
    assert weights[points > 0].sum() == pytest.approx(0.5, abs=0.1)


def test_a_users_summary_and_network_see_the_data_in_their_shape():
    seen = set()

    class Network(torch.nn.Module):
        def __init__(self, outputs, parameters):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def forward(self, A, B):
            seen.add(("network", *A["x"].shape[1:]))
            return self.weight * A["x"].mean(dim=(1, 2)) * B["z"][:, 0]

    def summary(data):
        seen.add(("summary", *data.shape[1:]))
        return data.mean(axis=2)

    simulator = Simulator(
        lambda theta, rng: rng.normal(theta[:, :, None], 1, (len(theta), 3, 4)), {"a": (-2, 2)}
    )
    for own in ({"network": Network}, {"summary": summary}):
        infer(simulator, NOISE[:3, :4], simulations=200, rounds=1, samples=100, **own)
    assert seen == {("network", 3, 4), ("summary", 3, 4)}
