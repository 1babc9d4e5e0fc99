"""PEtab problems against the closed form of A ⇌ B."""

# ruff: noqa: E501 - the tables are wide

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sbml.networks import write_conversion, write_problem
from scipy import stats

import priorsmith as ps
from priorsmith.selection.candidate import Restriction

FIRST = {
    "condition": """
        conditionId | k1   | A     | gain
        rest        | 0.1  |       | 1
        fast        | k_up |       | scale
        pulse       | 0.3  | start | 1""",
    "observable": """
        observableId | observableFormula | noiseFormula | observableTransformation | noiseDistribution
        a | gain * A + observableParameter1_a | noiseParameter1_a + 0.1 * A | lin   | normal
        b | B                                 | sigma                       | log10 | normal
        c | A + time                          | noiseParameter1_c           | lin   | laplace""",
    "measurement": """
        observableId | preequilibrationConditionId | simulationConditionId | time | measurement | observableParameters | noiseParameters
        a |      | fast  | 1   | 1.5 | offset | sigma
        a | rest | fast  | 2   | 1.0 | 0.5    | 0.2
        b | rest | pulse | 0.5 | 0.9 |        |
        b |      | fast  | inf | 1.4 |        |
        c | rest | pulse | 0   | 3.2 |        | 0.3""",
    "parameter": """
        parameterId | parameterScale | lowerBound | upperBound | nominalValue | estimate | objectivePriorType | objectivePriorParameters
        k_up   | log10 | 0.01 | 100 | 0.8 | 1 |                      |
        k2     | log10 | 0.01 | 100 | 0.4 | 1 | parameterScaleNormal | -0.5;0.7
        start  | lin   | 0    | 10  | 3   | 1 | laplace              | 3;2
        scale  | log   | 0.1  | 10  | 1.5 | 1 |                      |
        offset | lin   | -1   | 1   | 0.2 | 1 |                      |
        sigma  | log10 | 0.01 | 10  | 0.3 | 1 |                      |
        a0     | lin   | 0    | 5   | 1.1 | 0 |                      |""",
}


def converted(a, b, k1, k2, time):
    """A and B after `time`."""
    last = (a + b) * k2 / (k1 + k2)
    now = last + (a - last) * np.exp(-(k1 + k2) * time)
    return now, a + b - now


def terms(k_up, k2, start, scale, offset, sigma, a0=1.1):
    rested = converted(2 * a0, 0, 0.1, k2, np.inf)
    first, second = converted(2 * a0, 0, k_up, k2, 1)[0], converted(*rested, k_up, k2, 2)[0]
    pulsed, final = (
        converted(start, rested[1], 0.3, k2, 0.5),
        converted(2 * a0, 0, k_up, k2, np.inf),
    )
    return np.array(
        [
            stats.norm(scale * first + offset, sigma + 0.1 * first).logpdf(1.5),
            stats.norm(scale * second + 0.5, 0.2 + 0.1 * second).logpdf(1.0),
            stats.lognorm(sigma * np.log(10), scale=pulsed[1]).logpdf(0.9),
            stats.lognorm(sigma * np.log(10), scale=final[1]).logpdf(1.4),
            stats.laplace(start, 0.3).logpdf(3.2),
        ]
    )


def first_version(folder, **changed):
    write_conversion(folder)
    return write_problem(folder, 1, **(FIRST | changed))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return first_version(tmp_path_factory.mktemp("problem"))


@pytest.fixture(scope="module")
def problem(path):
    return ps.read_petab(path)


@given(st.integers(0, 10**6))
def test_likelihood_is_the_closed_form(problem, seed):
    theta = problem.model.space.sample(2, np.random.default_rng(seed))
    expected = [terms(*point).sum() for point in theta]
    found = problem.model.log_likelihood(problem.observation, theta)
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_gaps_and_restrictions_keep_the_noise_formulas(problem):
    model, nominal = problem.model, problem.nominal
    gapped = np.where([1, 0, 1, 0, 1], problem.observation, np.nan)
    assert model.log_likelihood(gapped, nominal[None]) == pytest.approx(terms(*nominal)[::2].sum())
    restricted = Restriction(model.space, {"sigma": 0.5}).restrict(model)
    found = restricted.log_likelihood(problem.observation, nominal[None, :-1])
    assert found == pytest.approx(terms(*nominal[:-1], 0.5).sum())


def test_priors_are_on_their_scales_and_cut_at_the_bounds(problem):
    decades = stats.truncnorm(-1.5 / 0.7, 2.5 / 0.7, -0.5, 0.7)
    laplace = stats.laplace(3, 2)
    densities = [
        stats.loguniform(0.01, 100).pdf(0.8),
        decades.pdf(np.log10(0.4)) / (0.4 * np.log(10)),
        laplace.pdf(3) / (laplace.cdf(10) - laplace.cdf(0)),
        stats.loguniform(0.1, 10).pdf(1.5),
        0.5,
        stats.loguniform(0.01, 10).pdf(0.3),
    ]
    assert problem.model.space.log_prior(problem.nominal) == pytest.approx(np.log(densities).sum())


def test_scales_offsets_and_widths_cost_no_integration(path):
    problem = ps.read_petab(path)
    model, rng = problem.model, np.random.default_rng(0)
    model.predict(problem.nominal[None])
    theta, before = model.space.sample(20, rng), model.laboratory.integrations
    theta[:, :3] = problem.nominal[:3]
    found = model.log_likelihood(problem.observation, theta)
    assert found == pytest.approx([terms(*point).sum() for point in theta], rel=1e-6)
    assert model.laboratory.integrations == before
    model.predict(problem.nominal[None] * [1, 1, 2, 1, 1, 1])
    assert model.laboratory.integrations == before + 1  # only the pulse, and not the rest before it


def test_numbers_do_not_depend_on_the_order_of_calls(path):
    one, other = (ps.read_petab(path).model for _ in range(2))
    theta = one.space.sample(30, np.random.default_rng(1))
    assert (one.forecast(theta) == other.forecast(theta[::-1])[::-1]).all()


def test_parameters_are_freed_and_fixed_and_measurements_chosen(path):
    args = {"k_up": 2, "outputs": ["a", "c"]}
    problem = ps.read_petab(path, estimate=["a*"], parameters={"offset": (0, 3)}, args=args)
    model = problem.model
    assert model.space.names == ("k2", "start", "scale", "offset", "sigma", "a0")
    assert model.space.upper[[3, 5]].tolist() == [3, 5]
    found = model.log_likelihood(problem.observation, np.array([[0.4, 3, 1.5, 2.5, 0.3, 0.6]]))
    assert found == pytest.approx(terms(2, 0.4, 3, 1.5, 2.5, 0.3, 0.6)[[0, 1, 4]].sum())


def test_other_times(problem):
    later = problem.model.with_args(outputs="b", conditions="fast", times=[3, np.inf])
    expected = converted(2.2, 0, 0.8, 0.4, np.array([3, np.inf]))[1]
    assert later.predict(problem.nominal[None])[0] == pytest.approx(expected)
    assert later.columns()["group"].tolist() == ["b", "b, steady state"]


SECOND = {
    "condition": """
        conditionId | targetId | targetValue
        rest        | k1       | k2 / 4
        dose        | A        | A + amount
        shrink      | cell     | 0.5
        block       | k1       | 0""",
    "experiment": """
        experimentId | time | conditionId
        e            | -inf | rest
        e            | 5    | dose
        e            | 7    | shrink
        e            | 7    | block""",
    "observable": """
        observableId | observableFormula | noiseFormula | noiseDistribution | noisePlaceholders
        a            | A                 | share * a    | normal            | share
        total        | cell * (A + B)    | 0.2          | log-laplace       |""",
    "measurement": """
        observableId | experimentId | time | measurement | noiseParameters
        a            | e            | 5    | 3           | 0.1
        a            | e            | 6    | 3           | 0.1
        total        | e            | 7    | 2           |
        a            | e            | 9    | 3           | 0.2""",
    "parameter": """
        parameterId | lowerBound | upperBound | nominalValue | estimate | priorDistribution | priorParameters
        k2          | 0          | 10         | 0.4          | true     | gamma             | 2;1
        amount      | 0          | 10         | 3            | true     |                   |""",
}


@pytest.mark.parametrize("events", [[], [("A > 4", "B", "B + 1")]])
def test_periods_of_the_second_version(tmp_path, events):
    write_conversion(tmp_path, events=events)
    problem = ps.read_petab(write_problem(tmp_path, 2, **SECOND))
    dosed = 1.6 + 3, 0.4 + len(events)  # the dose sets off the event
    last = converted(*converted(*dosed, 0.1, 0.4, 2), 0, 0.4, 2)[0]
    means = np.array([dosed[0], converted(*dosed, 0.1, 0.4, 1)[0], sum(dosed) / 2, last])
    assert problem.model.predict(problem.nominal[None])[0] == pytest.approx(means, rel=1e-6)
    normal = stats.norm(means[[0, 1, 3]], means[[0, 1, 3]] * [0.1, 0.1, 0.2]).logpdf(3).sum()
    expected = normal + stats.loglaplace(5, scale=means[2]).logpdf(2)
    found = problem.model.log_likelihood(problem.observation, problem.nominal[None])
    assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        ("observable", "gain * A", "gain * Z", "Z"),
        ("observable", "gain * A", "gain * * A", "gain"),
        ("measurement", "rest | fast", "rest | slow", "slow"),
        ("measurement", "0.9", "-0.9", "positive"),
        ("measurement", "1.5 |", "1,5 |", "'1,5' in the column measurement"),
        ("measurement", "| 0.3", "| 0", "noise of 0"),
        ("measurement", "fast  | 1 ", "fast  | -1 ", "before the start"),
        ("parameter", "k_up   | log10 | 0.01", "k_up   | log10 | 0", "k_up"),
        ("parameter", "3;2", "3;-2", "start"),
    ],
)
def test_a_wrong_table_is_refused_by_its_cause(tmp_path, table, old, new, message):
    with pytest.raises(ps.InputError, match=message):
        ps.read_petab(first_version(tmp_path, **{table: FIRST[table].replace(old, new)}))


def test_missing_and_broken_files_are_named(tmp_path):
    path = first_version(tmp_path)
    (tmp_path / "model.xml").write_text("<sbml><model>")
    with pytest.raises(ps.InputError, match="SBML"):
        ps.read_petab(path)
    (tmp_path / "condition.tsv").unlink()
    with pytest.raises(ps.InputError, match=r"lists 'condition\.tsv'"):
        ps.read_petab(path)
    with pytest.raises(ps.InputError, match="no PEtab problem"):
        ps.read_petab(tmp_path / "model.xml")


def test_what_is_not_supported_is_refused_by_name(tmp_path):
    write_conversion(tmp_path)
    path = write_problem(tmp_path, 2, **SECOND)
    path.write_text(path.read_text().replace("language: sbml", "language: pysb"))
    with pytest.raises(ps.InputError, match="language 'pysb'"):
        ps.read_petab(path)
