from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import priorsmith as ps
from priorsmith.design.ask import Brief
from priorsmith.design.experiment import Experiment
from priorsmith.design.optimize import search
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.prior import PriorSettings

NORMAL = dict.fromkeys("abc", stats.norm())
LEVELS = np.array([-1, -0.5, 0, 0.5, 1])


def parabola(theta, x):
    return theta @ np.vander(x, 3, increasing=True).T


def decay(theta, times):
    return theta[:, :1] * np.exp(-theta[:, 1:2] * times)


def covariance(x, sigma):
    basis = parabola(np.eye(3), x) / sigma
    return np.linalg.inv(np.eye(3) + basis @ basis.T)


def exact(x, sigma, along=None):
    """The information about θ, or about the combinations `along` (q, 3) of it."""
    along = np.eye(3) if along is None else np.array(along)
    before, after = along @ along.T, along @ covariance(x, sigma) @ along.T
    return np.log(np.linalg.det(before) / np.linalg.det(after)) / 2


def design_of(model, **settings):
    return ps.optimize_design(model, **{"prior": "given", "counts": []} | settings)


def values_of(model, *optimize, prior="given"):
    """The search alone."""
    brief = Brief(DesignSettings(optimize=list(optimize), prior=prior), PriorSettings(), 0)
    question, choices = brief.of_model(Experiment.of(model))
    return choices.arguments(search(question.goal(), choices).values)


def agrees(score, truth, most_error=0.05):
    return abs(score.mutual_information - truth) < 3 * score.standard_error < 3 * most_error


def test_a_linear_design_above_ten_nats_gives_all_of_its_closed_forms():
    def solved(theta, x):
        assert (np.diff(x) > 0).all()  # as scipy's solve_ivp demands of its times
        return parabola(theta, x)

    present, sigma = np.linspace(0, 0.5, 6), 0.01
    model = ps.Model(solved, NORMAL, ps.Gaussian(sigma), args={"x": present})
    design = design_of(model, arg="x", bounds=(-1, 1), counts=[3])
    assert design.values == pytest.approx([-1, -1, 0, 0, 1, 1], abs=0.01)
    assert agrees(design, exact(design.values, sigma))
    assert agrees(design.rivals["present"], exact(present, sigma))
    assert agrees(design.rivals["even"], exact(np.linspace(-1, 1, 6), sigma))
    assert agrees(design.curve[0], exact(LEVELS[::2], sigma))
    widths = np.sqrt(np.diag(covariance(design.values, sigma)))
    assert design.widths.after["best"] == pytest.approx(widths, rel=0.15)
    slipped = np.array([-1, -1, design.slack["x"][2, 1], 0, 1, 1])
    assert exact(design.values, sigma) - exact(slipped, sigma) == pytest.approx(0.01, rel=0.2)


@pytest.mark.parametrize(
    ("about", "along", "best"),
    [
        (["c"], [0, 0, 1], [-1, 0, 0, 1]),
        (lambda theta: theta.sum(axis=1), [1, 1, 1], [1, 1, 1, 1]),
    ],
    ids=["a parameter", "a derived quantity"],
)
def test_nuisances_change_the_best_design(about, along, best):
    model = ps.Model(parabola, NORMAL, ps.Gaussian(0.1))
    design = design_of(model, arg="x", count=4, bounds=(-1, 1), about=about)
    truth = exact(design.values, 0.1, [along])
    assert truth > exact(np.array(best), 0.1, [along]) - 0.001
    assert agrees(design, truth)


def test_a_budget_buys_the_best_of_all_mixes():
    prices = np.array([1, 1, 1, 1, 3])
    mixes = (mix for mix in product(range(5), repeat=5) if 0 < prices @ mix <= 7)
    best = max(exact(np.repeat(LEVELS, mix), 0.1) for mix in mixes)
    model = ps.Model(parabola, NORMAL, ps.Gaussian(0.1))
    limit = {"cost": lambda x: np.sum(np.where(x > 0.7, 3, 1)), "budget": 7}
    design = design_of(model, arg="x", count=7, among=LEVELS, **limit)
    assert design.cost <= 7
    assert exact(design.values, 0.1) == pytest.approx(best, abs=1e-9)


def test_linked_measurements_are_dropped_to_meet_a_budget():
    def increments(theta, x):  # of a line, so that each depends on the value before
        return theta * np.diff(x, prepend=0)

    model = ps.Model(increments, {"slope": stats.norm()}, ps.Gaussian(0.1))
    limit = {"cost": lambda x: len(x), "budget": 2, "counts": [1]}
    design = design_of(model, arg="x", count=4, among=LEVELS, **limit)
    assert design.values.tolist() == [-1, 1]
    assert agrees(design, np.log1p(500) / 2)
    assert agrees(design.curve[0], np.log1p(100) / 2)


def test_the_next_measurement_goes_where_the_posterior_is_widest():
    measured = np.array([0, 0.2, 0.4, 0.6])
    model = ps.Model(parabola, NORMAL, ps.Gaussian(0.1), args={"x": measured})
    design = design_of(model, arg="x", count=1, bounds=(-1, 1), prior=ps.fit(model, measured))
    assert design.values == pytest.approx([-1])
    gain = exact(np.append(measured, -1), 0.1) - exact(measured, 0.1)
    assert design.mutual_information == pytest.approx(gain, abs=0.04)


def test_narrow_priors_give_atkinsons_times():
    def predict(theta, times):
        a, b, s = theta.T[:, :, None]
        return s * (np.exp(-a * times) - np.exp(-b * times))

    guess = {"a": 0.05884, "b": 4.298, "s": 21.8}
    parameters = {name: stats.norm(value, 0.02 * value) for name, value in guess.items()}
    model = ps.Model(predict, parameters, ps.Gaussian(0.01))
    found = values_of(model, {"arg": "times", "count": 3, "bounds": (0, 48)})
    assert found["times"] == pytest.approx([0.2288, 1.3886, 18.417], rel=0.01)


def test_several_arguments_are_chosen_together_across_decades():
    def predict(theta, times, dose):
        return dose / (1 + dose / 0.05) ** 2 * decay(theta, times)

    parameters = dict.fromkeys("ak", stats.norm(1, 0.02))
    model = ps.Model(predict, parameters, ps.Gaussian(1e-6), args={"times": [1, 2], "dose": 1})
    found = values_of(
        model, {"arg": "times", "bounds": (0, 5)}, {"arg": "dose", "bounds": (0.001, 1000)}
    )
    assert [*found["times"], found["dose"]] == pytest.approx([0, 1, 0.05], rel=0.02)


def test_times_that_alias_a_frequency_are_avoided():
    """The slope alone would put both at the end, where one reading fits many frequencies."""
    model = ps.Model(lambda w, t: np.sin(w * t), {"w": (1, 10)}, ps.Gaussian(0.1))
    grid, rng = np.linspace(1, 10, 400)[:, None], np.random.default_rng(0)
    noise, among = rng.standard_normal((400, 2)), [0.3, 1.1, 3.9, 4.95, 5]

    def information(times):
        means = np.sin(grid * times) / 0.1
        logs = -(((means + noise)[:, None] - means) ** 2).sum(axis=2) / 2
        return np.mean(np.diag(logs) - logsumexp(logs, axis=1)) + np.log(400)

    found = values_of(model, {"arg": "t", "count": 2, "among": among})["t"]
    assert information(found) > max(map(information, combinations(among, 2))) - 0.05
    assert information(found) > information([5, 5]) + 0.3


def test_with_no_prior_the_best_design_has_the_greatest_capacity():
    model = ps.Model(lambda k, t: np.exp(-k * t), {"k": (0.5, 2)}, ps.Gaussian(0.1))
    found = values_of(model, {"arg": "t", "count": 1, "bounds": (0, 9)}, prior="optimal")
    assert found["t"] == pytest.approx([np.log(4) / 1.5], rel=0.03)  # the longest segment


def test_the_optimal_prior_on_one_parameter_has_its_segments_capacity():
    parameters = {"a": (0, 1), "offset": stats.norm(0, 0.04)}
    model = ps.Model(lambda t, x: t[:, :1] * x + t[:, 1:], parameters, ps.Gaussian(0.03))
    alternatives = {"half": model.with_args(x=0.5), "whole": model.with_args(x=1)}
    ranking = ps.rank_designs(alternatives, about=["a"])
    assert ranking.names == ("whole", "half")
    assert agrees(ranking.priors[0], 1.758348, 0.08)  # 20 noise widths long
    assert agrees(ranking.priors[1], 1.218831, 0.08)


def test_candidates_are_told_apart_where_they_differ():
    model = ps.Model(parabola, dict.fromkeys("abc", (-1, 1)), ps.Gaussian(0.5))
    candidates = {"flat": {"a": 0, "b": 0, "c": 0}, "bent": {"a": 1, "b": 0, "c": -1}}
    about = {name: ps.Candidate(fix=fix) for name, fix in candidates.items()}
    design = design_of(model, arg="x", count=1, among=LEVELS, about=about)
    assert design.values == [0]
    assert agrees(design, 0.336831)  # two points, two noise widths apart


def test_one_schedule_serves_every_group_at_any_count():
    table = {"x": np.tile([0, 0.5], 2), "who": np.repeat(["p", "q"], 2)}
    model = ps.Model(
        lambda theta, x, who: theta * x,
        {"slope": stats.norm()},
        ps.Gaussian(0.1),
        args=table,
        groups={"slope": {"by": "who"}},
    )
    design = design_of(model, arg="x", count=1, bounds=(0, 1), counts=[4])  # as many as its rows
    assert design.values == [1]
    for score, squares in ((design.rivals["present"], 0.25), (design, 1), (design.curve[1], 4)):
        assert agrees(score, np.log1p(100 * squares))


def test_a_users_noise_family_with_a_free_width_has_an_honest_score():
    class Laplace(ps.Noise):
        def __init__(self, width):
            self.width = width

        def sample(self, predictions, rng):
            return predictions + self.width * rng.laplace(size=predictions.shape)

        def log_likelihood(self, data, predictions):
            return (-np.abs(data - predictions) / self.width - np.log(2 * self.width)).sum(axis=-1)

        def residuals(self, data, predictions):
            return np.sqrt(2 * np.abs(data - predictions) / self.width)

        def embed(self, predictions):
            return predictions / self.width

    parameters = {"a": (0, 1), "s": (0.05, 0.2)}
    scores = [
        design_of(ps.Model(lambda t, x: t[:, :1] * x, parameters, noise), **choice)
        for noise in (Laplace("s"), ps.Laplace("s"))
        for choice in [{"arg": "x", "count": 2, "among": [0.1, 0.5, 1]}]
    ]
    assert scores[0].values.tolist() == scores[1].values.tolist() == [1, 1]
    difference = scores[0].mutual_information - scores[1].mutual_information
    assert abs(difference) < 3 * np.hypot(*(score.standard_error for score in scores)) < 0.25


def test_points_that_fail_are_left_out_of_the_prior():
    def predict(theta, x):
        return np.where(theta > 0.5, np.nan, theta * x)

    model = ps.Model(predict, {"a": (0, 1)}, ps.Gaussian(1e-4), may_fail=True)
    design = design_of(model, arg="x", count=1, among=[0.5, 1])
    assert agrees(design, np.log(0.5 / 1e-4 / np.sqrt(2 * np.pi * np.e)), 0.08)
    assert "fails at 50" in design.warnings[0]


def test_a_limit_on_calls_serves_the_whole_search():
    calls = []

    def predict(theta, x):
        calls.append(theta)
        return np.concatenate([parabola(theta, x), 5 + 0 * x])  # a second, idle output for each

    model = ps.Model(predict, NORMAL, ps.Gaussian(0.1), vectorized=False, calls=60)
    design = design_of(model, arg="x", count=3, among=LEVELS)
    assert design.values.tolist() == [-1, 0, 1]
    assert agrees(design, exact(design.values, 0.1))
    assert len(calls) == design.summary()["calls"] <= 60
