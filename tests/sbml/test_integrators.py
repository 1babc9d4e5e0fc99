"""The compiled integrator against closed forms, numpy and libroadrunner."""

import libsbml
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sbml.networks import write_sbml
from scipy.integrate import solve_ivp

import priorsmith as ps
from priorsmith.models.sbml import equations, runs
from priorsmith.models.sbml.lanes import WIDTH, Program


def read(path, parameters, **args):
    return ps.read_sbml(path, parameters, ps.Gaussian(0.1), args=args)


@pytest.fixture(scope="module")
def elementary():
    program = Program()

    def body(address):
        x, y = (program.load(address(row)) for row in (0, 1))
        for row, value in enumerate([x.exp(), x.log(), x.power(y)], 2):
            program.store(address(row), value)

    program.each_block(body)
    return program.compile()


@given(st.floats(-800, 800, allow_subnormal=False), st.floats(-20, 20))
def test_exp_log_and_powers_are_numpys(elementary, x, y):
    table = np.zeros((5, 2 * WIDTH))
    table[0] = [x, x, x, abs(x) ** 40, 0, 0, 0, 1, np.inf, np.nan, -2, -2, -2, 709.7, 1e-300, 1e300]
    table[1] = [y, round(y), 0, 0.5, 0, 1.5, -1, y, 2, 1, 2, 3, 0.5, 1, 1, 1]
    table[0, 3] += 1e-300
    elementary(table.ctypes.data, table.shape[1], 0, 0)
    with np.errstate(all="ignore"):
        expected = np.array([np.exp(table[0]), np.log(table[0]), table[0] ** table[1]])
    assert table[2:] == pytest.approx(expected, rel=1e-12, abs=1e-303, nan_ok=True)


RATES = [
    (None, "A", "k * (1 + sin(3 * time)) / (1 + B^n) + piecewise(2, time > lag && time < 2, 0)"),
    ("A", "B", "1e4 * A^2 / (1 + A) - 3e3 * B * tanh(C)"),
    ("B", "C", "half(k) * B * max(1, C) * exp(-A) + B * sqrt(1 + B) * abs(A - B)"),
    ("C", None, "C * ln(2 + total) * log10(10 + cos(time)) + (n > 2) * C^1.5"),
]


def tangle(folder):
    """Stiff, driven and switched, with amounts, a boundary species, a rate rule and a function."""
    path = write_sbml(
        folder / "tangle.xml",
        {"A": 0, "B": 0, "C": 1, "D": 2},
        {"k": 1, "n": 2, "lag": 1, "total": 0, "clock": 0},
        [*RATES, ("D", "A", "0.1 * D * clock")],
        volume=2.5,
        rules={"total": "A + B + r4", "clock": "exp(-clock) * A"},
        initial={"C": "0.5 + k * D"},
    )
    document = libsbml.readSBMLFromFile(str(path))
    model = document.getModel()
    model.getSpecies("B").setHasOnlySubstanceUnits(True)
    model.getSpecies("D").setBoundaryCondition(True)
    model.getSpecies("D").setInitialAmount(3)
    model.getReaction("r1").getReactant(0).setStoichiometry(2)
    model.getReaction("r2").getProduct(0).unsetStoichiometry()
    clock, function = model.removeRule("clock"), model.createFunctionDefinition()
    rule = model.createRateRule()
    rule.setVariable("clock")
    rule.setMath(clock.getMath())
    function.setId("half")
    function.setMath(libsbml.parseL3Formula("lambda(x, x / 2)"))
    libsbml.writeSBMLToFile(document, str(path))
    parameters = {"k": (0.1, 5), "n": (1, 4), "lag": (0, 2)}
    return read(path, parameters, outputs=["A", "B", "C", "clock", "total"], times=[0, 0.7, 3, 8])


def test_both_integrators_agree_and_no_point_feels_another(tmp_path, monkeypatch):
    model = tangle(tmp_path)
    theta = model.space.sample(21, np.random.default_rng(0))
    found = model.predict(theta)
    other = tangle(tmp_path)
    assert (np.vstack([other.predict(theta[:1]), other.predict(theta[:0:-1])[::-1]]) == found).all()
    monkeypatch.setattr(runs, "stepper_of", lambda network: None)
    slow = tangle(tmp_path)
    assert (model.costly, slow.costly) == (False, True)
    exact = slow.with_args(relative_tolerance=1e-11).predict(theta)
    assert found == pytest.approx(exact, rel=3e-6, abs=1e-9)


def test_a_file_that_is_misread_goes_to_libroadrunner(tmp_path, monkeypatch):
    monkeypatch.setitem(equations._NUMERIC, libsbml.AST_FUNCTION_TANH, lambda x: x)
    monkeypatch.setattr(runs, "stepper_of", runs.stepper_of.__wrapped__)
    assert tangle(tmp_path).laboratory.stepper is None


@pytest.mark.parametrize(
    ("rate", "start", "times", "exact"),
    [
        ("piecewise(1e3, time > 50 && time <= 50 + k / 1e3, 0)", 0, [1e3], lambda k, t: k + 0 * t),
        ("k * cos(time)", 0, [40.0], lambda k, t: k * np.sin(t)),
        ("-k * sqrt(A)", 1, [0.5, 9], lambda k, t: (1 - k * t / 2).clip(0) ** 2),
        ("-k * A^2 * 1e15", 1e-15, [3.0], lambda k, t: 1e-15 / (1 + k * t)),
        ("k + 1 / (1 + A^(900 * k))", 3, [5.0], lambda k, t: 3 + k * t),
        ("piecewise(k, A < 2, 0)", 1, [0.25, 9], lambda k, t: (1 + k * t).clip(max=2)),
    ],
    ids=["short pulse", "forcing", "extinction", "tiny units", "overflow", "jump with the state"],
)
def test_awkward_rates(tmp_path, rate, start, times, exact):
    path = write_sbml(tmp_path / "model.xml", {"A": start}, {"k": 1}, [(None, "A", rate)])
    model, theta = read(path, {"k": (0.5, 2)}, outputs="A", times=times), np.array([[0.6], [1.9]])
    expected = exact(theta, np.array(times))
    assert model.predict(theta) == pytest.approx(expected, abs=1e-6 * np.abs(expected).max())
    assert model.costly == ("A < 2" in rate)


def test_robertsons_stiff_kinetics_over_ten_decades_of_time(tmp_path):
    reactions = [("A", "B", "k * A"), ("B", "C", "3e7 * B^2"), ("B", "A", "1e4 * B * C")]
    path = write_sbml(tmp_path / "model.xml", {"A": 1, "B": 0, "C": 0}, {"k": 1}, reactions)
    times = np.geomspace(1e-3, 1e7, 6)
    model = read(path, {"k": (0, 1)}, outputs=["A", "B", "C"], times=times)

    def rates(_, y):
        first, second, third = 0.04 * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]
        return third - first, first - second - third, second

    exact = solve_ivp(rates, (0, 1e7), [1, 0, 0], "LSODA", times, rtol=1e-10, atol=1e-18).y
    assert model.predict(np.array([[0.04]]))[0] == pytest.approx(exact.ravel(), rel=1e-4)


def test_a_value_that_the_file_lacks_is_named(tmp_path):
    path = write_sbml(
        tmp_path / "model.xml", {"A": 1}, {"k": 1, "j": 1}, [("A", None, "k * j * A")]
    )
    path.write_text(path.read_text().replace('id="j" value="1"', 'id="j"'))
    with pytest.raises(ps.InputError, match="no value for 'j'"):
        read(path, {"k": (0, 1)}, outputs="A", times=[1])
    model = read(path, {"k": (0, 1)}, outputs="A", times=[1], j=2)
    assert model.predict(np.ones((1, 1))) == pytest.approx(np.exp(-2))


@pytest.mark.parametrize("events", [[], [("time > 1e9", "A", "0")]])
def test_a_run_fails_at_its_limit_of_steps(tmp_path, events):
    reactions = [(None, "A", "k * cos(k * time)")]
    path = write_sbml(tmp_path / "model.xml", {"A": 0}, {"k": 1}, reactions, events=events)
    model = read(path, {"k": (0, 99)}, outputs="A", times=[9], max_steps=300)
    theta = np.array([[0.5], [50.0]])
    assert model.computed(theta)[:, 0] == pytest.approx([np.sin(4.5), np.nan], 1e-4, nan_ok=True)
    patient = model.with_args(max_steps=1e5)
    assert patient.predict(theta) == pytest.approx(np.sin(9 * theta), abs=1e-4)
