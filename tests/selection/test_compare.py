"""Candidates, the table, its verdict and its figures."""

import io

import numpy as np
import pytest
from scipy import stats

from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.space import Space
from priorsmith.figures.fits import fits_figure
from priorsmith.figures.maps import maps_figure
from priorsmith.figures.scores import scores_figure
from priorsmith.models.builtin import bernoulli, gaussian
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.poisson import Poisson
from priorsmith.selection.assess import assess
from priorsmith.selection.candidate import Candidate, Restriction
from priorsmith.selection.compare import select_model
from priorsmith.selection.maps import preference_maps
from priorsmith.selection.table import Row, Selection
from priorsmith.storage.records import load, save

TIMES = np.array([0.5, 1, 3])
SPACE = Space({"a": (0, 1), "b": (0.5, 2), "c": (0, 3)})


def decay(noise=None, height=1):
    def predict(theta):
        return height * theta[:, :1] * np.exp(-theta[:, 1:] * TIMES)

    return Model(predict, {"amplitude": (0, 1), "rate": (0.1, 3)}, noise or Gaussian(0.1))


def test_ties_chain_and_share_their_common_range():
    restriction = Restriction(SPACE, tie=[["c", "b"], ["a", "c"]])
    assert restriction.space.parameters == {"a": (0.5, 1)}
    assert restriction.expand(np.array([[0.7]])).tolist() == [[0.7] * 3]
    pinned = Restriction(SPACE, {"c": 1}, [["b", "c"]])
    assert pinned.expand(pinned.points([{"a": 0.2}]).points).tolist() == [[0.2, 1, 1]]


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (Candidate(fix={"rat": 1}), "did you mean 'rate'"),
        (Candidate(fix={"rate": 7}), "outside its range"),
        (Candidate(tie=[["rate", "amp"]]), "did you mean 'amplitude'"),
        (Candidate(points=[{"rate": 1}]), "no value for 'amplitude'"),
        (Candidate(fix={"rate": 1}, points=[{"rate": 2, "amplitude": 1}]), "two values"),
        (Candidate(model=gaussian.build()), "gives 1 outputs, not 3"),
    ],
)
def test_a_faulty_candidate_is_refused_by_name(candidate, message):
    with pytest.raises(InputError, match=f"candidate 'odd': .*{message}"):
        select_model(decay(), {"odd": candidate})


def test_every_score_of_a_segment_and_of_its_ends():
    candidates = {"full": Candidate(), "ends": Candidate(points=[{"theta": 0}, {"theta": 1}])}
    selection = select_model(gaussian.build(0.1), candidates, [0.3], bic_m=50)
    table = selection.to_frame().set_index("candidate")
    peak, nearest = stats.norm.logpdf(0.3, [0.3, 0], 0.1)
    evidences = np.log([stats.norm.cdf(3), stats.norm.pdf(0.3, [0, 1], 0.1).mean()])
    normalizers = np.log([1 + 10 / np.sqrt(2 * np.pi), 2 * stats.norm.cdf(5)])
    assert list(table.index) == ["full", "ends"]
    np.testing.assert_allclose(table["log_evidence"], evidences, atol=1e-5)
    np.testing.assert_allclose(table["log_bayes_factor"], evidences - evidences[0], atol=1e-5)
    np.testing.assert_allclose(table["log_nml"], [peak, nearest] - normalizers, atol=1e-5)
    np.testing.assert_allclose(table["bic"], [np.log(50) - 2 * peak, -2 * nearest], atol=1e-7)
    assert selection.verdict()[0] == "The evidence, NML and BIC prefer 'full'."


@pytest.mark.long
def test_a_point_at_a_time_model_gets_the_same_scores_from_few_calls():
    calls = []

    def one_point(theta):
        calls.append(theta)
        return 20 * theta[0] * np.exp(-theta[1] * TIMES)

    batched = decay(Poisson(), 20)
    single = Model(one_point, batched.space, Poisson(), vectorized=False)
    rows = [select_model(m, {"full": Candidate()}, [11, 6, 0])["full"] for m in (batched, single)]
    assert not rows[1].scores.pop("aicc").exists
    for column, score in rows[1].scores.items():
        other = rows[0].scores[column]
        assert abs(score.value - other.value) < 3 * np.hypot(score.error, other.error) + 1e-6 < 0.3
    assert len(calls) < 80_000


def test_a_disagreement_is_said_plainly():
    candidates = {"free": Candidate(), "half": Candidate(fix={"theta": 0.5})}
    verdict = select_model(gaussian.build(0.1), candidates, [0.6]).verdict()
    assert (
        verdict[0]
        == "The criteria disagree: the evidence and NML prefer 'half'; BIC prefers 'free'."
    )


@pytest.mark.parametrize(
    ("parameters", "predict", "reason"),
    [
        ({"a": stats.norm()}, lambda theta: theta * TIMES, "improper"),
        (dict.fromkeys("ab", (0, 1)), lambda theta: theta[:, :1] * TIMES, "ignore b"),
        (dict.fromkeys("ab", (0, 1)), lambda theta: theta.sum(1)[:, None] * TIMES, "combination"),
    ],
)
def test_a_missing_jeffreys_prior_leaves_empty_cells_and_advice(parameters, predict, reason):
    model = Model(predict, parameters, Gaussian(0.5))
    selection = select_model(model, {"j": Candidate(), "g": Candidate("given")}, [0.2, 0.4, 1.0])
    table = selection.to_frame().set_index("candidate")
    assert table.loc["j", ["mutual_information", "log_evidence"]].isna().all()
    assert np.isfinite([table.loc["j", "bic"], table.loc["g", "log_evidence"]]).all()
    assert any(reason in w and "`prior: given`" in w for w in selection.warnings)


def test_automatic_faces_drop_what_they_switch_off():
    selection = select_model(decay())
    dimensions = {row.name: row.dimension for row in selection.rows}
    assert dimensions == {"full": 2, "amplitude=0": 0, "amplitude=1": 1, "rate=0.1": 1, "rate=3": 1}
    assert selection.columns == ["mutual_information", "log_nml_normalizer"]
    assert not selection.warnings


def test_the_optimal_priors_faces_are_added_and_it_learns_the_most():
    selection = select_model(bernoulli.build(3), {"all": Candidate()}, [0], automatic=["optimal"])
    assert {row.name for row in selection.rows} == {"all", "optimal", "theta=0", "theta=1"}
    assert selection["optimal"].scores["mutual_information"].value == pytest.approx(np.log(19 / 8))
    assert selection.preferred()["mutual_information"] == "optimal"
    assert selection["theta=1"].scores["log_evidence"].value == -np.inf
    # `theta=0` and `optimal` tie by BIC, and the smaller normaliser takes it.
    assert selection.preferred()["bic"] == "theta=0"
    scores_figure(selection).savefig(io.BytesIO())


def test_a_winner_that_does_not_fit_is_flagged():
    selection = select_model(decay(), {"full": Candidate()}, [0, 2, 0])
    assert "no candidate fits" in selection.warnings[0]


def test_sparse_counts_that_fit_are_not_flagged():
    model = Model(lambda theta: np.repeat(theta, 10_000, axis=1), {"rate": (0.5, 2)}, Poisson())
    counts = np.random.default_rng(0).poisson(1.3, 10_000)
    selection = select_model(model, {"true": Candidate(fix={"rate": 1.3})}, counts)
    assert selection["true"].fit.chi_squared > 10_000 + 6 * np.sqrt(20_000)
    assert not selection.warnings


def test_a_bounded_evidence_gives_a_bounded_factor():
    scores = {"a": Estimate(0, 0, "classifier"), "b": Estimate(-6.2, 0, "classifier", "<")}
    absent = dict.fromkeys(["mutual_information", "log_nml_normalizer"], Estimate.missing("why"))
    rows = tuple(Row(name, "", 1, absent | {"log_evidence": s}) for name, s in scores.items())
    assert "is > 6.2: very strong at least" in Selection(rows).verdict()[1]
    assert Selection(rows).to_columns()["log_bayes_factor_bound"] == ["", "<"]


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (decay(), [0.5, 0.45, 0.0]),
        (decay(Poisson(), 20), [11, 6, 0]),
        (decay(Gaussian(1e-4)), [0.48522, 0.29430, 0.03983]),  # a close-up
        (bernoulli.build(12), [5]),
    ],
)
@pytest.mark.long
def test_maps_agree_with_the_table_at_the_observation_and_all_figures_draw(model, data, tmp_path):
    name = model.space.names[0]
    candidates = {"a$b$": Candidate(), "_50%": Candidate(fix={name: 0.8})}
    save(tmp_path / "selection.npz", select_model(model, candidates, data))
    selection = load(tmp_path / "selection.npz", Selection)
    maps = preference_maps(assess(model, candidates), model, candidates, data)
    pixel = tuple(
        abs(axis - x).argmin() for axis, x in zip(maps.axes, maps.observation, strict=True)
    )
    for layer in maps.layers:
        for criterion, values in layer.scores.items():
            assert values[pixel] == pytest.approx(
                selection[layer.name].scores[criterion].value, abs=0.25
            )
    figures = scores_figure(selection), fits_figure(selection), maps_figure(maps)
    for figure in figures:
        figure.savefig(io.BytesIO(), dpi=30)
    assert {"_50%", r"a\$b\$"} <= {t.get_text() for t in figures[1].axes[0].get_legend().texts}
