"""Parameters that vary by group, against sums over the shared parameters."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import priorsmith as ps

SUBJECT = np.repeat(np.arange(1, 9), 4).astype(float)
TIME = np.tile([0.0, 1, 2, 4], 8)
RNG = np.random.default_rng(5)
HEIGHTS = RNG.normal(2, 0.7, 8).repeat(4) + 0.5 * TIME + 0.4 * RNG.standard_normal(32)


def line(theta, time):
    return theta[:, :1] + theta[:, 1:2] * time


def mixed_model(**group):
    priors = {"level": stats.norm(0, 3), "slope": stats.norm(0, 1), "sigma": (0.1, 1.5)}
    groups = {"level": {"by": SUBJECT, **group}}
    return ps.Model(line, priors, ps.Gaussian("sigma"), args={"time": TIME}, groups=groups)


def exact_mixed(data, spreads):
    """All but the two widths is linear and normal: log p(x) on a grid of them, and E[level[1]]."""
    kept, sigmas = np.isfinite(data), 0.1 + 1.4 * (np.arange(60) + 0.5) / 60
    same, first = np.equal.outer(SUBJECT, SUBJECT), SUBJECT == 1
    logs, means = np.empty((2, len(spreads), 60))
    for i, j in np.ndindex(logs.shape):
        covariance = 9 + np.outer(TIME, TIME) + spreads[i] ** 2 * same + sigmas[j] ** 2 * np.eye(32)
        covariance = covariance[np.ix_(kept, kept)]
        solved = np.linalg.solve(covariance, data[kept])
        logs[i, j] = -(data[kept] @ solved + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
        means[i, j] = (9 + spreads[i] ** 2 * first[kept]) @ solved
    return logs, means


@pytest.mark.parametrize("gaps", [[], [2, 4, 5, 6, 7]], ids=["whole", "a subject missing"])
def test_a_linear_population_has_its_exact_evidence_and_posterior(gaps):
    data, spreads = HEIGHTS.copy(), 2 * (np.arange(60) + 0.5) / 60
    data[gaps] = np.nan
    logs, means = exact_mixed(data, spreads)
    result = ps.fit(mixed_model(spread=(0, 2)), data)
    found, weights = result.parameters(), softmax(logs)
    assert result.log_evidence == pytest.approx(logsumexp(logs) - np.log(logs.size), abs=0.05)
    assert found["level_spread"]["mean"] == pytest.approx(weights.sum(axis=1) @ spreads, abs=0.03)
    assert found["level[1]"]["mean"] == pytest.approx((weights * means).sum(), abs=0.03)
    assert result.effective_sample_size >= 2000 and not result.warnings
    if gaps:  # a subject without data is a fresh draw from the population
        assert found["level[2]"]["mean"] == pytest.approx(found["level"]["mean"], abs=0.1)
        assert found["level[2]"]["standard_deviation"] > found["level_spread"]["mean"]


def test_select_compares_a_population_with_none():
    logs = exact_mixed(HEIGHTS, [0, *(2 * (np.arange(60) + 0.5) / 60)])[0]
    candidates = {
        "varies": ps.Candidate("given"),
        "same": ps.Candidate("given", {"level_spread": 0}),
    }
    table = ps.select(mixed_model(spread=(0, 2)), candidates, HEIGHTS, information=False).to_frame()
    exact = [logsumexp(part) - np.log(part.size) for part in (logs[1:], logs[0])]
    found = table.set_index("candidate")["log_evidence"]
    assert [found["varies"], found["same"]] == pytest.approx(exact, abs=0.05)

    def deviance(point):
        covariance = point[2] ** 2 * np.eye(32) + point[3] ** 2 * np.equal.outer(SUBJECT, SUBJECT)
        return -2 * stats.multivariate_normal(line(point[None], TIME)[0], covariance).logpdf(
            HEIGHTS
        )

    bic = minimize(deviance, [2, 0.5, 0.4, 0.7]).fun + 4 * np.log(32)
    assert table["free_parameters"].tolist() == [4, 3]
    assert table["bic"][0] == pytest.approx(bic, abs=0.15)


def test_a_search_finds_that_subjects_differ():
    search = {"fix": {"level_spread": [0]}, "restarts": 1}
    found = ps.select(mixed_model(spread=(0, 2)), None, HEIGHTS, search=search).search
    assert found.simplest.free == ["level", "slope", "sigma", "level_spread"]
    assert found.models[1].fix == {"level_spread": 0} and found.chances["level_spread"] > 0.99


def test_counts_in_a_population_agree_with_quadrature():
    counts = np.array([0, 1, 0, 0, 3, 5, 2, 4, 12, 9, 0, 2, 25, 31, 1, 0.0])
    group = {"by": np.repeat(list("abcdefgh"), 2), "spread": (0.1, 3)}
    model = ps.Model(
        lambda theta: theta,
        {"rate": stats.loguniform(0.1, 30)},
        ps.Poisson(),
        groups={"rate": group},
    )
    middles, logs = (np.arange(80) + 0.5) / 80, np.linspace(-16, 9, 1000)
    each = stats.poisson.pmf(counts[:, None], np.exp(logs)).reshape(8, 2, -1).prod(axis=1)
    law = stats.norm(np.log(0.1 * 300**middles)[:, None, None], (0.1 + 2.9 * middles)[:, None])
    exact = np.log((law.pdf(logs) @ each.T * (logs[1] - logs[0])).prod(axis=2).mean())
    result = ps.fit(model, counts, seed=1)
    assert result.log_evidence == pytest.approx(exact, abs=0.05)
    assert abs(result.log_evidence - exact) < 4 * result.log_evidence_error


def test_free_levels_and_a_width_for_each():
    arm = np.array(["x", "y", "x", "y"])
    model = ps.Model(
        lambda theta, time, arm: line(theta, time),
        {"level": (0, 5), "slope": (0, 1), "sigma": (0.1, 2)},
        ps.Gaussian("sigma"),
        args={"time": np.array([1.0, 2, 3, 4]), "arm": arm},
        groups={"level": {"by": "arm"}, "sigma": {"by": "arm"}},
    )
    assert model.space.names == ("level[x]", "level[y]", "slope", "sigma[x]", "sigma[y]")
    theta, data = np.array([[1, 3, 0.5, 0.2, 0.7]]), np.array([1.4, 4.4, 2.6, 5.1])
    exact = stats.norm([1.5, 4, 2.5, 5], [0.2, 0.7, 0.2, 0.7]).logpdf(data).sum()
    assert model.log_likelihood(data, theta) == pytest.approx(exact)
    every = model.with_args(time=[10, 20])
    assert every.predict(theta).tolist() == [[6, 11, 8, 13]]
    assert every.columns()["group"].tolist() == ["x", "x", "y", "y"]
    assert model.with_args(time=[10], arm=["y"]).predict(theta).tolist() == [[8]]
    with pytest.raises(ps.InputError, match="no group 'z'"):
        model.with_args(time=[10], arm=["z"])
    with pytest.raises(ps.InputError, match="`time` changes within a group"):
        model.with_args(arm=["y"])


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"by": "patient"}, "unknown argument 'patient'"),
        ({"spread": (-1, 1)}, "above zero"),
        ({"spread": 1, "scale": "log"}, "log scale needs bounds"),
        ({"sprad": 1}, "did you mean 'spread'"),
        ({"by": SUBJECT[:-1]}, "returned 32 numbers for the 4 rows"),
    ],
)
def test_refusals_name_the_cause(group, message):
    with pytest.raises(ps.InputError, match=message):
        mixed_model(**group).observed(HEIGHTS)
