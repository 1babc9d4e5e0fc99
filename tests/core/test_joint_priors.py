"""Constraints, correlations, populations and awkward distributions, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from priorsmith import InputError, Space
from priorsmith.core.copula import ScoreMixture
from priorsmith.core.population import Member
from priorsmith.core.space import Linked
from priorsmith.selection.candidate import Restriction
from priorsmith.settings.model import ModelSettings
from priorsmith.study.build import build_space

TWO_LUMPS = ScoreMixture(
    ("p", "q"),
    np.array([0.3, 0.7]),
    np.array([[-1.0, 0.5], [1.0, -0.2]]),
    np.array([[[0.04, 0.03], [0.03, 0.09]], [[0.2, -0.1], [-0.1, 0.1]]]),
)
EVERY_KIND = {
    "flat": (-3, 5),
    "log": stats.loguniform(0.01, 10),
    "shifted": stats.loguniform(1, 10, loc=-5),
    "normal": stats.norm(2, 3),
    "new": stats.Normal(mu=1, sigma=2),
    "half": stats.truncnorm(0, np.inf),
    "angle": stats.vonmises(3, loc=1),
    "p": Linked((0, 1), TWO_LUMPS, "p"),
    "q": Linked(stats.norm(), TWO_LUMPS, "q"),
    "one": Member("log", "half"),
    "other": Member("flat", 0.5, "linear"),
}


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_the_map_from_scores_has_the_priors_density_and_an_inverse(seed):
    matrix = np.eye(len(EVERY_KIND))
    matrix[0, 3] = matrix[3, 0] = 0.7
    space = Space(EVERY_KIND, correlation=matrix)
    scores = np.random.default_rng(seed).standard_normal(space.dimension).clip(-2.5, 2.5)
    steps = 1e-5 * np.eye(space.dimension)
    jacobian = (space.from_scores(scores + steps) - space.from_scores(scores - steps)) / 2e-5
    theta = space.from_scores(scores)
    expected = stats.norm.logpdf(scores).sum() - np.linalg.slogdet(jacobian)[1]
    assert space.log_prior(theta) == pytest.approx(expected, abs=1e-3)
    assert space.to_scores(theta) == pytest.approx(scores, abs=1e-6)
    assert space.from_unit(stats.norm.cdf(scores)) == pytest.approx(theta)


def test_draws_are_scipys_to_the_bit_since_stored_simulations_are_named_by_them():
    priors = [stats.loguniform(0.003, 7), stats.norm(0.3, 1.7), stats.norm(), stats.gamma(2)]
    unit = np.random.default_rng(0).random((500, 4))
    expected = np.column_stack([prior.ppf(u) for prior, u in zip(priors, unit.T, strict=True)])
    assert (Space(dict(zip("abcd", priors, strict=True))).from_unit(unit) == expected).all()


def test_scores_reach_far_into_a_tail():
    space = Space({"a": stats.norm(0, 1), "b": stats.expon()})
    assert space.from_scores(np.array([12.0, 12.0])) == pytest.approx([12, -stats.norm.logsf(12)])


def test_correlated_normals_are_a_multivariate_normal():
    space = Space(
        {"a": stats.norm(1, 2), "b": stats.norm(0, 3)}, correlation=[[1, -0.6], [-0.6, 1]]
    )
    exact = stats.multivariate_normal([1, 0], [[4, -3.6], [-3.6, 9]])
    draws = space.sample(50_000, np.random.default_rng(0))
    assert np.cov(draws.T) == pytest.approx(exact.cov, rel=0.03)
    assert space.log_prior(draws[:5]) == pytest.approx(exact.logpdf(draws[:5]))
    assert space.subspace(["b"]).log_prior(np.ones((1, 1))) == stats.norm(0, 3).logpdf(1)


def test_a_constraint_renormalises_the_prior_and_that_of_a_face():
    space = Space(dict.fromkeys("abc", (0, 1)), constraint=lambda theta: theta.sum(axis=1) < 1)
    share = space.log_allowed_share
    assert share.value == pytest.approx(-np.log(6), abs=4 * share.error) and share.error < 0.003
    draws = space.sample(20_000, np.random.default_rng(0))
    assert draws.shape == (20_000, 3) and draws.mean() == pytest.approx(0.25, abs=0.003)
    assert space.log_prior(np.array([[0.1] * 3, [0.5] * 3])).tolist() == [-share.value, -np.inf]
    assert space.from_box(np.ones((1, 3))).sum() == pytest.approx(1)
    face = Restriction(space, {"a": 0.5}).space
    assert face.log_allowed_share.value == pytest.approx(-np.log(8), abs=0.01)
    with pytest.raises(InputError, match="forbids"):
        Restriction(space, dict.fromkeys("abc", 0.5))


def test_a_population_without_spread_is_its_centre():
    members = dict.fromkeys(["k[1]", "k[2]"], Member("k", "w"))
    restriction = Restriction(Space({"k": (1, 2), "w": (0, 1)} | members), {"w": 0})
    assert restriction.expand(np.array([[1.5]])).tolist() == [[1.5, 0, 1.5, 1.5]]


def test_a_von_mises_prior_is_periodic():
    space = Space({"phi": stats.vonmises(2)})
    assert space.periodic[0] and space.upper[0] == np.pi
    draws = space.sample(20_000, np.random.default_rng(0))
    assert stats.kstest(draws[:, 0], stats.vonmises(2).cdf).pvalue > 0.01


def from_study(**entry):
    return build_space(ModelSettings(simulate="a.py:f", parameters={"a": entry}))


def test_a_truncated_normal_may_be_open_above():
    space = from_study(distribution="truncnorm", a=0, b=float("inf"))
    assert space.from_unit(np.array([0.5])) == pytest.approx(stats.halfnorm.median())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Space({"a": (2, 2)}), "pass it under `args`"),
        (lambda: Space({"a": stats.dirichlet([1, 1])}), "use `gamma` for each"),
        (lambda: Space({"a": stats.multivariate_normal([0, 0])}), "set `correlation`"),
        (lambda: from_study(distribution="dirichlet", alpha=[1, 1]), "use `gamma` for each"),
        (lambda: from_study(distribution="multivariate_normal"), "set `correlation`"),
        (lambda: from_study(distribution="Normal"), "distribution: norm"),
        (lambda: from_study(distribution="loguniform", loc=1, scale=9), "bounds are `a` and `b`"),
        (lambda: Space({"a": (0, 1), "b": (0, 1)}, correlation=[[1, 2], [2, 1]]), "definite"),
        (lambda: Space({"a": stats.norm()}, periodic=["a"]), "needs bounds"),
        (lambda: Space({"a": (0, 1)}, constraint=lambda t: t[:, 0]).typical, "booleans"),
        (lambda: Space({"a": (0, 1)}, constraint=lambda t: t[:, 0] > 2).typical, "allows none"),
    ],
)
def test_refusals_say_what_to_write(make, message):
    with pytest.raises(InputError, match=message):
        make()
