"""SBML files with outputs and times, and integrations that fail."""

import numpy as np
import psutil
import pytest
from sbml.networks import write_conversion, write_sbml
from scipy import stats

import priorsmith as ps

TIMES = np.array([2.0, 0.0, 0.5])


def read(path, parameters, noise=None, **args):
    return ps.read_sbml(path, parameters, noise or ps.Gaussian(0.1), args=args)


@pytest.mark.parametrize("volume", [1.0, 1e-15])
def test_outputs_initial_values_rules_and_events(tmp_path, volume):
    path = write_sbml(
        tmp_path / "decay.xml",
        {"A": 1, "B": 0},
        {"k": 0.1, "half": 1.0, "twice": 0.0},
        [("A", "B", "k * A")],
        volume=volume,
        initial={"k": "ln(2) / half"},
        rules={"twice": "2 * A"},
        events=[("time >= 1", "A", "A + 1")],
    )
    parameters = {"half": (0.1, 5), "A": (0, 9), "gain": (0, 9), "cell": (0, 9)}
    model = read(path, parameters, outputs=["A", "gain * twice", "B"], times=TIMES)
    left = 3 * 0.25**TIMES + (TIMES > 1) * 0.25 ** (TIMES - 1)
    expected = np.concatenate([left, 8 * left, 3 + (TIMES > 1) - left])
    found = model.predict(np.array([[0.5, 3, 4, 2 * volume]]))[0]
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_a_concentration_keeps_its_value_in_a_compartment_of_another_size(tmp_path):
    path = write_sbml(tmp_path / "still.xml", {"A": 3}, {}, [("A", None, "A")], volume=2.0)
    model = read(path, {"cell": (1, 9)}, outputs=["A", "A * cell"], times=[0])
    assert model.predict(np.array([[5.0], [7.0]])) == pytest.approx(np.array([[3, 15], [3, 21]]))


def test_a_steady_state_is_the_one_that_is_reached_however_slowly(tmp_path):
    reactions = [(None, "A", "k * A * (1 - A) * (A - 0.5)")]
    path = write_sbml(tmp_path / "switch.xml", {"A": 0}, {"k": 1}, reactions)
    model = read(path, {"A": (0, 1), "k": (0, 1e6)}, outputs="A", times="inf")
    theta = np.array([[0.49, 1e-6], [0.51, 1e-6], [0.51, 1e5]])
    assert model.predict(theta)[:, 0] == pytest.approx([0, 1, 1], abs=1e-6)
    growing = write_sbml(tmp_path / "growth.xml", {"A": 0}, {"k": 1}, [(None, "A", "k")])
    endless = read(growing, {"k": (1, 2)}, outputs="A", times="inf")
    assert np.isnan(endless.computed(np.ones((1, 1)))).all()


@pytest.mark.parametrize(
    ("parameters", "args", "message"),
    [
        ({"k3": (0, 1)}, {}, "unknown parameter 'k3'"),
        ({"k1": (0, 1)}, {"outputs": ["C"]}, "unknown name 'C'"),
        ({"k1": (0, 1)}, {"k1": 2}, "free parameter"),
        ({"k1": (0, 1)}, {"time": [1]}, "did you mean 'times'"),
        ({"k1": (0, 1)}, {"times": ["soon"]}, "'soon' is not a time"),
        ({"k1": (0, 1)}, {"times": []}, "needs `times`"),
    ],
)
def test_wrong_names_are_refused(tmp_path, parameters, args, message):
    with pytest.raises(ps.InputError, match=message):
        read(write_conversion(tmp_path), parameters, **({"outputs": "A", "times": [1]} | args))


def test_a_solution_that_blows_up_has_no_likelihood(tmp_path, capfd):
    """A' = k A² gives 1 / A = 1 - k t."""
    path = write_sbml(tmp_path / "model.xml", {"A": 1}, {"k": 1}, [(None, "A", "k * A^2")])
    model = read(path, {"k": (0, 2)}, outputs="1 / A", times=[1])
    found = model.log_likelihood([0.5], np.array([[0.6], [1.5], [0.5]]))
    assert found == pytest.approx(
        [stats.norm(0.4, 0.1).logpdf(0.5), -np.inf, stats.norm(0, 0.1).logpdf(0)], 1e-4
    )
    assert (model.failures, capfd.readouterr().err) == (1, "")


@pytest.fixture
def ramp(tmp_path):
    """A = k t, but its rate is undefined for k above 1."""
    rate = "k + 1e-30 * sqrt(1 - k)"
    path = write_sbml(tmp_path / "model.xml", {"A": 0}, {"k": 1}, [(None, "A", rate)])
    return read(path, {"k": (0, 1.25)}, ps.Gaussian(0.2), outputs="A", times=[1])


def test_the_evidence_counts_failed_points_as_zero(ramp):
    result = ps.fit(ramp, [0.9], starts=8)
    exact = (stats.norm.cdf(0.5) - stats.norm.cdf(-4.5)) / 1.25
    assert result.log_evidence == pytest.approx(np.log(exact), abs=0.03)
    assert result.posterior.points.max() <= 1
    assert 0 < result.summary()["failed_calls"] < result.calls


def test_the_optimal_prior_keeps_to_points_that_work(ramp):
    prior = ps.optimal_prior(ramp, tolerance=1e-3)
    assert prior.mutual_information == pytest.approx(0.775021, abs=0.003)  # five widths
    assert prior.atoms.points.max() <= 1


@pytest.mark.parametrize("events", [[], [("time >= 1", "A", "A + 1")]])
def test_two_cores_give_the_same_numbers(tmp_path, events, monkeypatch):
    monkeypatch.setattr("priorsmith.models.cores._FORK_SECONDS", 0)
    monkeypatch.setattr("priorsmith.models.cores._TASK_SECONDS", 1e-9)
    path = write_conversion(tmp_path, events=events)
    one, two = (read(path, {"k1": (0, 9)}, outputs="A", times=TIMES) for _ in range(2))
    theta = one.space.sample(600, np.random.default_rng(0)).reshape(4, -1, 1)
    with ps.cores(2):
        found = [two.predict(part) for part in theta]
        assert psutil.Process().children()
    assert (np.vstack(found) == one.predict(np.vstack(theta))).all()
