import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorsmith.core.errors import InputError
from priorsmith.core.space import Space
from priorsmith.figures.corner import corner_figure
from priorsmith.figures.inference import (
    coverage_figure,
    predictive_figure,
    regions_figure,
    training_figure,
)
from priorsmith.figures.style import save_figure
from priorsmith.models.simulator import Simulator
from priorsmith.nsnre.groups import parameter_groups
from priorsmith.nsnre.loop import infer, sample_round, train_round
from priorsmith.nsnre.problem import Problem, first_request, round_size
from priorsmith.nsnre.result import Inference
from priorsmith.settings.infer import InferSettings
from priorsmith.storage.records import load, save

MATRIX = np.array([[1.0, 0.4], [-0.3, 1.2], [0.8, -0.9]])
OBSERVATION = np.array([9.0, -7.0, 11.0])
COVARIANCE = np.linalg.inv(MATRIX.T @ MATRIX)
MEAN = COVARIANCE @ MATRIX.T @ OBSERVATION
QUICK = {"simulations": 1500, "rounds": 2, "samples": 3000}


def linear(theta, rng):
    return rng.normal(theta @ MATRIX.T)


TOY = Simulator(linear, {"λ": (-50, 50), "50% a$b$": (-50, 50)})


def assert_matches(result, mean, deviation):
    """Each mean within 0.3 deviations, and each deviation within 15%."""
    assert np.abs((result.posterior.mean() - mean) / deviation).max() < 0.3
    np.testing.assert_allclose(result.posterior.standard_deviation(), deviation, rtol=0.15)


def on_a_grid(grid, density):
    mean = np.average(grid, weights=density)
    return mean, np.sqrt(np.average((grid - mean) ** 2, weights=density))


@pytest.fixture(scope="module")
def toy():
    return infer(TOY, OBSERVATION, simulations=4000, seed=1)


def test_the_slides_toy_problem(toy):
    covariance, shift = toy.posterior.covariance(), toy.posterior.mean() - MEAN
    ratio = np.linalg.solve(covariance, COVARIANCE)
    kl = (
        np.trace(ratio)
        - 2
        - np.log(np.linalg.det(ratio))
        + shift @ np.linalg.solve(covariance, shift)
    ) / 2
    assert kl < 0.03
    assert toy.simulations <= 4000 and toy.effective_sample_size > 2000 and not toy.warnings
    assert toy.posterior.weights.sum() == pytest.approx(1)


def test_the_region_keeps_the_posterior_and_little_of_the_prior(toy):
    rng = np.random.default_rng(0)
    assert (
        toy.in_region(rng.multivariate_normal(MEAN, COVARIANCE, 20_000), TOY.space).mean() > 0.999
    )
    mass = toy.in_region(TOY.space.sample(100_000, rng), TOY.space).mean()
    assert mass < 0.02
    assert toy.marginals[0].log_volume == pytest.approx(np.log(mass), abs=0.5)


def test_a_result_survives_storage_and_is_drawn(toy, tmp_path):
    save(tmp_path / "result.npz", toy)
    stored = load(tmp_path / "result.npz", Inference)
    assert stored.summary() == toy.summary()
    assert stored.marginals[0].run.to_anesthetic(TOY.space)["λ"].mean() == pytest.approx(
        MEAN[0], abs=0.3
    )
    for draw in (
        corner_figure,
        regions_figure,
        training_figure,
        coverage_figure,
        predictive_figure,
    ):
        figure = draw(replace(stored, warnings=("something is amiss",)))
        assert any("something is amiss" in note.get_text() for note in figure.texts)
        save_figure(figure, [tmp_path / "figure.png"])


def test_one_seed_gives_one_answer_and_every_call_is_counted():
    calls = []

    def counted(theta, rng):
        calls.append(len(theta))
        return linear(theta, rng)

    first, second = (
        infer(Simulator(counted, TOY.space), OBSERVATION, simulations=605, rounds=2, samples=500)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.posterior.points, second.posterior.points)
    np.testing.assert_array_equal(first.posterior.weights, second.posterior.weights)
    assert sum(calls) == 2 * 605 == 2 * first.simulations and first.stop_reason == "budget"


def test_it_stops_once_converged_and_later_rounds_import_no_torch(tmp_path):
    result = infer(TOY, OBSERVATION, simulations=2000, rounds=5, tolerance=0.3, samples=500)
    assert (result.stop_reason, len(result.rounds), result.simulations) == ("converged", 3, 1200)
    save(tmp_path / "round.npz", result.rounds[-1])
    code = """
import sys
from priorsmith.nsnre.loop import Round, sample_round, train_round
from priorsmith.storage.records import load
last = load("round.npz", Round)
assert sample_round(None, last, train_round(None, last, [])).stop_reason == "converged"
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_each_median_cut_halves_the_region():
    result = infer(TOY, OBSERVATION, simulations=1200, rounds=3, cut="median", samples=500)
    draws = TOY.space.sample(50_000, np.random.default_rng(0))
    assert result.in_region(draws, TOY.space).mean() == pytest.approx(0.25, abs=0.05)


def test_a_cut_that_went_too_deep_is_widened_again():
    problem = Problem(TOY.space, OBSERVATION, InferSettings(simulations=4500, rounds=3), seed=0)
    request = first_request(TOY.space, problem.settings, 0)
    batches = [(request.theta, TOY.run(request.theta, request.seed))]
    first = sample_round(problem, None, train_round(problem, None, batches))
    batches.append((first.request.theta, TOY.run(first.request.theta, first.request.seed)))
    tight = replace(first.marginals[0], next_cut=replace(first.marginals[0].next_cut, depth=2.0))
    first = replace(first, marginals=(tight,))
    marginal = sample_round(problem, first, train_round(problem, first, batches)).marginals[0]
    assert marginal.widened and marginal.cuts[0].depth > 6
    np.testing.assert_allclose(
        marginal.posterior.standard_deviation(), np.sqrt(COVARIANCE.diagonal()), rtol=0.2
    )


def test_both_mirror_images_are_kept():
    simulator = Simulator(lambda theta, rng: rng.normal(theta**2, 0.1), {"a": (-2, 2), "b": (0, 2)})
    posterior = infer(simulator, [1.5, 1], **QUICK).posterior
    assert posterior.weights[posterior.points[:, 0] > 0].sum() == pytest.approx(0.5, abs=0.1)
    assert posterior.weights @ np.abs(posterior.points[:, 0]) == pytest.approx(1.5**0.5, abs=0.02)


def test_a_trough_under_a_foreground_a_million_times_the_noise():
    position = np.linspace(-1, 1, 30)
    shapes = np.array([np.exp(-8 * position**2), np.ones(30), position])
    priors = {"depth": (0, 10), "level": stats.norm(0, 1e6), "slope": stats.norm(0, 1e6)}
    simulator = Simulator(lambda theta, rng: rng.normal(theta @ shapes), priors)
    observation = simulator.run(np.array([[5, 8e5, -3e5]]), 0)[0]
    covariance = np.linalg.inv(shapes @ shapes.T)
    assert_matches(
        infer(simulator, observation, **QUICK),
        covariance @ shapes @ observation,
        np.sqrt(covariance.diagonal()),
    )


def test_marginals_treat_the_other_parameters_as_nuisances():
    matrix = np.random.default_rng(0).normal(size=(20, 12))
    simulator = Simulator(
        lambda theta, rng: rng.normal(theta @ matrix.T), {f"p{i}": stats.norm() for i in range(12)}
    )
    observation = simulator.run(np.full((1, 12), 0.5), 0)[0]
    result = infer(
        simulator, observation, marginals=["p4", ["p1", "p0"]], simulations=4000, rounds=2
    )
    covariance = np.linalg.inv(matrix.T @ matrix + np.eye(12))
    assert result.posterior.names == ("p0", "p1", "p4")
    assert_matches(
        result,
        (covariance @ matrix.T @ observation)[[0, 1, 4]],
        np.sqrt(covariance.diagonal()[[0, 1, 4]]),
    )
    assert len(corner_figure(result).axes) == 4


@pytest.mark.parametrize("failure", [np.nan, np.inf])
def test_failure_is_an_outcome_that_was_not_observed(failure):
    def chance(theta):
        return theta < 0.3 if np.isnan(failure) else stats.norm.sf(2 * theta)

    def simulate(theta, rng):
        return np.where(rng.random(theta.shape) < chance(theta), rng.normal(theta), failure)

    result = infer(Simulator(simulate, {"a": stats.norm(0, 2)}), [0.5], simulations=3000, rounds=2)
    grid = np.linspace(-8, 8, 4001)
    assert_matches(
        result,
        *on_a_grid(grid, stats.norm.pdf(grid, 0, 2) * stats.norm.pdf(0.5, grid) * chance(grid)),
    )
    assert 500 < result.summary()["failed_simulations"] < 2000


def test_whole_numbers_a_constant_column_one_parameter_and_a_skewed_prior():
    def simulate(theta, rng):
        return np.column_stack([rng.poisson(theta, (len(theta), 3)), np.full(len(theta), 7)])

    result = infer(Simulator(simulate, {"rate": stats.gamma(2)}), [3, 5, 2, 7], **QUICK)
    assert_matches(result, 12 / 4, np.sqrt(12) / 4)
    assert not result.warnings


def test_extreme_scales_and_a_parameter_that_is_ignored():
    def simulate(theta, rng):
        return rng.normal(theta[:, :2] * [1e12, 1], [0.05, 5e7])

    result = infer(
        Simulator(simulate, {"a": (0, 1e-12), "b": (0, 1e9), "c": (0, 1)}), [0.4, 5e8], **QUICK
    )
    assert_matches(result, [0.4e-12, 5e8, 0.5], np.array([0.05e-12, 5e7, 12**-0.5]))


def test_a_summary_and_simulations_beside_the_budget():
    simulator = Simulator(
        lambda theta, rng: rng.normal(theta, 1, (len(theta), 25)), {"mean": (-3, 3)}
    )
    theta = simulator.space.sample(2000, np.random.default_rng(0))
    observation = simulator.run(np.array([[1.0]]), 1)[0]
    result = infer(
        simulator,
        observation,
        summary=lambda data: data.mean(axis=1, keepdims=True),
        existing=(theta, simulator.run(theta, 2)),
        simulations=20,
    )
    assert_matches(result, observation.mean(), 0.2)
    assert (result.simulations, result.summary()["extra_simulations"]) == (20, 2000)


def test_an_impossible_observation_is_said():
    result = infer(
        TOY, OBSERVATION + 20 * np.cross(*MATRIX.T), simulations=600, rounds=2, samples=500
    )
    assert any("able to produce the observation" in warning for warning in result.warnings)
    assert not result.summary()["checks"][0]["observation"]["passed"]


def test_a_simulator_that_always_fails_is_said():
    result = infer(
        Simulator(lambda theta, rng: theta * np.nan, {"a": (0, 1)}), [0.5], simulations=200
    )
    assert "too few usable simulations" in result.warnings[0] and "the prior" in result.warnings[-1]
    for draw in (training_figure, coverage_figure, predictive_figure):
        assert draw(result).texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"marginals": ["l"]}, "unknown parameter 'l'"),
        ({"marginals": ["λ"], "reuse": "all"}, "cannot go with `marginals`"),
        (
            {"existing": (np.zeros((5, 2)), np.zeros((5, 2)))},
            r"`existing`: .* x \(5, 2\); expected",
        ),
        ({"summary": lambda data: data * np.nan}, "not finite"),
        ({"simulation": 100}, "did you mean 'simulations'"),
        ({"network": lambda outputs, parameters: 3}, "must return a torch module"),
    ],
)
def test_refusals_come_before_any_simulation(options, message):
    with pytest.raises(ValueError, match=message):
        infer(Simulator(lambda theta, rng: 1 / 0, TOY.space), OBSERVATION, **options)


def test_an_observation_of_the_wrong_length_is_refused_after_a_few_simulations():
    calls = []
    with pytest.raises(InputError, match="has 2 numbers, but the model gives 3"):
        infer(
            Simulator(lambda theta, rng: calls.append(len(theta)) or linear(theta, rng), TOY.space),
            [1, 2],
        )
    assert sum(calls) < 10


@given(st.integers(10, 100_000), st.integers(1, 30))
def test_the_rounds_spend_exactly_the_budget(simulations, rounds):
    settings, spent = InferSettings(simulations=simulations, rounds=rounds), 0
    for number in range(1, rounds + 1):
        spent += round_size(settings, number, spent)
    assert spent == simulations and round_size(settings, rounds + 1, spent) == 0


def test_marginals_that_overlap_are_joined():
    space = Space(dict.fromkeys("abcde", (0, 1)))
    groups = parameter_groups(space, ["e", ["a", "b"], ["d", "c"], ["b", "c"]])
    assert [group.space.names for group in groups] == [("a", "b", "c", "d"), ("e",)]
