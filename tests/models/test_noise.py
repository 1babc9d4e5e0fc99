"""Each noise family against scipy, and against Fisher's metric from a plain sum."""

import numpy as np
import pytest
from scipy import stats

import priorsmith as ps
from priorsmith.settings.model import ModelSettings
from priorsmith.study.build import build_model

TIMES = np.array([0.5, 1.0, 2.0])
BOUNDS = {"a": (1, 8), "s": (0.2, 2), "c": (0.1, 6)}
POINTS = np.array([[2.0, 0.7, 0.3], [5.0, 0.4, 4.0]])


def line(theta):
    return theta[:, :1] * TIMES


class Laplace(ps.Noise):
    def __init__(self, width):
        self.width, self.rate = width, 1 / width

    def sample(self, predictions, rng):
        return predictions + self.width * rng.laplace(size=predictions.shape)

    def log_likelihood(self, data, predictions):
        return (np.log(self.rate / 2) - self.rate * np.abs(data - predictions)).sum(axis=-1)

    def embed(self, predictions):
        return predictions * self.rate

    def residuals(self, data, predictions):
        return np.sign(data - predictions) * np.sqrt(2 * self.rate * np.abs(data - predictions))


def negative_binomial(y, k):
    return stats.nbinom(k, k / (k + y))


# A noise; scipy's law of the data given y, s and c; and the detection limit.
FAMILIES = {
    "unknown sigma": (ps.Gaussian("s"), lambda y, s, c: stats.norm(y, s), None),
    "a list": (ps.Gaussian(["s", 0.5, "c"]), lambda y, s, c: stats.norm(y, [s, 0.5, c]), None),
    "relative": (
        ps.Gaussian("s", relative="c"),
        lambda y, s, c: stats.norm(y, np.hypot(s, c * y)),
        None,
    ),
    "known relative": (
        ps.Gaussian(0.5, relative=0.4),
        lambda y, s, c: stats.norm(y, np.hypot(0.5, 0.4 * y)),
        None,
    ),
    "only relative": (ps.Gaussian(relative=0.3), lambda y, s, c: stats.norm(y, 0.3 * y), None),
    "lognormal": (ps.LogNormal("s"), lambda y, s, c: stats.lognorm(s, scale=y), None),
    "base 10": (
        ps.LogNormal("s", base=10),
        lambda y, s, c: stats.lognorm(s * np.log(10), 0, y),
        None,
    ),
    "laplace": (ps.Laplace("s"), lambda y, s, c: stats.laplace(y, s), None),
    "loglaplace": (ps.LogLaplace("s"), lambda y, s, c: stats.loglaplace(1 / s, scale=y), None),
    "known t": (ps.StudentT(0.5, 3), lambda y, s, c: stats.t(3, y, 0.5), None),
    "t": (ps.StudentT("s", degrees="a"), None, None),
    "counts": (ps.NegativeBinomial("c"), lambda y, s, c: negative_binomial(y, c), None),
    "known counts": (ps.NegativeBinomial(2), lambda y, s, c: negative_binomial(y, 2), None),
    "limit": (ps.Gaussian("s", detection_limit=2), lambda y, s, c: stats.norm(y, s), 2),
    "known limit": (ps.Gaussian(1, detection_limit=2), lambda y, s, c: stats.norm(y, 1), 2),
    "t limit": (ps.StudentT("s", 4, detection_limit=2), lambda y, s, c: stats.t(4, y, s), 2),
    "log limit": (ps.LogNormal("s", 2), lambda y, s, c: stats.lognorm(s, scale=y), 2),
}


def law_at(name, point):
    y = point[0] * TIMES
    return stats.t(point[0], y, point[1]) if name == "t" else FAMILIES[name][1](y, *point[1:])


def log_terms(name, point, data):
    law, limit = law_at(name, point), FAMILIES[name][2]
    terms = law.logpmf(data) if "counts" in name else law.logpdf(data)
    return terms if limit is None else np.where(data <= limit, law.logcdf(limit), terms)


@pytest.mark.parametrize("name", FAMILIES)
def test_likelihood_is_scipys_with_and_without_a_gap(name):
    model, data = ps.Model(line, BOUNDS, FAMILIES[name][0]), np.array([1.0, 3.0, 7.0])
    terms = np.array([log_terms(name, point, data) for point in POINTS])
    assert model.log_likelihood(data, POINTS) == pytest.approx(terms.sum(axis=1))
    table = model.noise.log_likelihood_table(np.array([data, data]), model.forecast(POINTS))
    assert table[:, 1] == pytest.approx(terms.sum(axis=1))
    for gapped in ([1, None, 7], [1, np.nan, 7], np.ma.masked_equal(data, 3)):
        assert model.log_likelihood(gapped, POINTS) == pytest.approx(terms[:, ::2].sum(axis=1))


@pytest.mark.parametrize("name", FAMILIES)
def test_draws_follow_the_law(name):
    model, limit = ps.Model(line, BOUNDS, FAMILIES[name][0]), FAMILIES[name][2]
    draws = model.as_simulator().run(POINTS[:1].repeat(20_000, axis=0), seed=1)
    for level in (2, 3, 5):
        expected = law_at(name, POINTS[0]).cdf(level)
        assert (draws <= level).mean(axis=0) == pytest.approx(expected, abs=0.015)
    assert limit is None or draws.min() == limit


def plain_fisher(name, point):
    law, steps = law_at(name, point), 1e-5 * np.eye(3)
    if "counts" in name:
        data = np.arange(3000.0)[:, None]
        weights = law.pmf(data)
    else:
        scores = np.linspace(-6.5, 6.5, 20_001)[:, None]
        data, weights = law.ppf(stats.norm.cdf(scores)), stats.norm.pdf(scores) * 13 / 20_000
    slopes = [log_terms(name, point + h, data) - log_terms(name, point - h, data) for h in steps]
    slopes = np.array(slopes) / 2e-5
    return np.einsum("aqm,bqm->ab", slopes * weights, slopes)


def fisher(model, point):
    nearby = model.forecast(point + 1e-6 * np.vstack([np.eye(3), -np.eye(3)]))
    placed = model.noise.embed_near(model.forecast(point[None]), nearby[None])[0]
    slopes = (placed[:3] - placed[3:]) / 2e-6
    return slopes @ slopes.T


@pytest.mark.parametrize("name", FAMILIES)
def test_fishers_metric_is_the_mean_square_score(name):
    model = ps.Model(line, BOUNDS, FAMILIES[name][0])
    for point in POINTS:
        assert fisher(model, point) == pytest.approx(plain_fisher(name, point), rel=2e-3, abs=1e-3)


@pytest.mark.parametrize("name", ["known t", "known counts", "known limit"])
def test_residuals_square_to_the_likelihood(name):
    model, data = ps.Model(line, BOUNDS, FAMILIES[name][0]), np.array([1.0, 3.0, 7.0])
    squares = (model.noise.residuals(data, model.forecast(POINTS)) ** 2).sum(axis=1)
    assert model.noise.least_squares
    assert np.diff(squares) == pytest.approx(-2 * np.diff(model.log_likelihood(data, POINTS)))


def test_blocks_add_up_and_lose_a_whole_block_to_gaps():
    noise = ps.Blocks([(ps.Gaussian("s"), 2), (ps.NegativeBinomial("c"), 1)])
    model, data = ps.Model(line, BOUNDS, noise), np.array([1.0, 3.0, 7.0])
    first = [log_terms("unknown sigma", point, data)[:2].sum() for point in POINTS]
    last = [log_terms("counts", point, data)[2] for point in POINTS]
    assert model.log_likelihood(data, POINTS) == pytest.approx(np.add(first, last))
    assert model.log_likelihood([None, None, 7], POINTS) == pytest.approx(last)


def test_a_gap_in_correlated_noise_leaves_the_marginal():
    covariance = np.array([[1, 0.8, 0.5], [0.8, 2, 0.3], [0.5, 0.3, 1]])
    model = ps.Model(line, BOUNDS, ps.Gaussian(covariance=covariance))
    marginal = stats.multivariate_normal(line(POINTS)[0, ::2], covariance[::2, ::2])
    assert model.log_likelihood([1, None, 3], POINTS)[0] == pytest.approx(marginal.logpdf([1, 3]))


def test_own_family_takes_a_parameter_from_a_study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own.py").write_text("from models.test_noise import Laplace, line")
    given = {"predict": "own:line", "parameters": BOUNDS}
    model = build_model(ModelSettings(**given, noise={"kind": "own:Laplace", "width": "s"}))
    expected = stats.laplace(line(POINTS), POINTS[:, 1:2]).logpdf([1, 3, 7])
    assert model.log_likelihood([1, None, 7], POINTS) == pytest.approx(expected[:, ::2].sum(1))
    exact = np.array([TIMES @ TIMES, 3, 0]) / 0.7**2
    assert fisher(model, POINTS[0]).diagonal() == pytest.approx(exact, rel=0.25)


def test_own_family_with_linked_outputs_refuses_gaps():
    class Walk(Laplace):
        def log_likelihood(self, data, predictions):
            return super().log_likelihood(np.diff(data - predictions, prepend=0), 0)

    with pytest.raises(ps.InputError, match="depend on each other"):
        ps.Model(line, BOUNDS, Walk(1)).observed([1, None, 2])


def test_a_width_of_zero_at_a_bound_is_merely_impossible():
    model = ps.Model(line, {"a": (1, 8), "s": (0, 2)}, ps.Gaussian("s"))
    assert model.log_likelihood([1, 3, 7], np.array([[2.0, 0.0]]))[0] < -1e100


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ps.Model(line, BOUNDS, ps.Gaussian("sigma")), "unknown parameter 'sigma'"),
        (lambda: ps.Model(line, {"s": (-1, 1)}, ps.Gaussian("s")), "the prior allows s = -1"),
        (lambda: ps.Model(line, BOUNDS, ps.Gaussian(["s", "c"])).outputs, "is for 2 outputs"),
        (lambda: ps.Model(line, BOUNDS, ps.Blocks([(ps.Poisson(), 2)])).outputs, "cover 2"),
        (lambda: ps.Model(line, BOUNDS, ps.LogNormal(1)).observed([0, 1, 2]), "detection_limit"),
        (lambda: ps.Model(line, BOUNDS, ps.Gaussian(1)).observed([None] * 3), "are missing"),
        (lambda: ps.Gaussian(covariance=np.eye(2), detection_limit=0), "independent data"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(ps.InputError, match=message):
        make()
