import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from priorsmith.core.errors import InputError
from priorsmith.pipeline.check import check_studies
from priorsmith.pipeline.plan import ROOT, Plan, read_settings
from priorsmith.pipeline.schema import schema_text
from priorsmith.settings.yaml_file import read_yaml
from priorsmith.study.build import build_model

STUDY = """\
seed: 1
studies:
  decay:
    model:
      predict: decay.py:predict
      args: {times: [0.5, 1, 3]}
      parameters:
        amplitude: [0, 1]
        rate: {distribution: loguniform, a: 0.1, b: 10}
      noise: {kind: gaussian, sigma: 0.05}
    observation: [0.5, 0.3, 0.1]
    prior: {}
    infer: {simulations: 1000}
"""
MODEL = """\
import numpy as np
def predict(theta, times):
    return theta[:, :1] * np.exp(-theta[:, 1:] * times)
def broken(theta, times):
    return times[7]
def flat(theta, times):
    return theta[:, 0]
def holed(theta, times):
    return np.where(theta[:, :1] > 0.2, np.nan, times)
"""


@pytest.fixture
def edited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("decay.py").write_text(MODEL)

    def plan(old="", new=""):
        assert old in STUDY
        Path("study.yaml").write_text(STUDY.replace(old, new), encoding="utf-8")
        return Plan(read_settings(["study.yaml"]))

    return plan


@pytest.mark.parametrize("typed", ["1e-1", "1/10", "[1e-1, 1/10, .1]", "'0.1'"])
def test_numbers_as_people_type_them(edited, typed):
    model = build_model(edited("0.05", typed).studies["decay"].model)
    assert model.noise.embed(np.ones(3)) == pytest.approx(10)


def test_counts_as_people_type_them(edited):
    assert edited("1000", "1e4").studies["decay"].infer.simulations == 10_000
    assert edited("1000", "010").studies["decay"].infer.simulations == 10


@pytest.mark.parametrize("name", ["λ", "a$b", "50%", "on", "no", "1"])
def test_parameter_names_stay_text(edited, name):
    assert build_model(edited("amplitude", name).studies["decay"].model).space.names[0] == name


def test_bare_section_runs_with_defaults(edited):
    assert edited("prior: {}", "prior:").names("prior") == ["decay"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "parameters",
            "paramters",
            "study 'decay': model: .*'paramters'; did you mean 'parameters'",
        ),
        ("gaussian", "gausian", "study 'decay'.*did you mean 'gaussian'"),
        ("sigma", "sigam", "model.noise.*did you mean 'sigma'"),
        ("loguniform", "logunifrom", "rate.*did you mean 'loguniform'"),
        ("a: 0.1", "low: 0.1", "rate.*unknown key 'low'"),
        ("prior: {}", "prior: {}\n    prior: {}", "'prior' stands twice, on lines 12 and 13"),
        ("0.05", "0,05", "line 10.*decimal comma"),
        ("[0.5, 1, 3]", "[0,5, 1, 3]", "'0,5' is ambiguous"),
        ("[0, 1]", "[1, 0]", "'amplitude': bounds"),
        ("[0, 1]", "[0, .inf]", "parameters.amplitude.*finite"),
        ("0.05", "0", "`sigma` must be a number above zero"),
        ("0.05", "[1, 2]", "`sigma` is for 2 outputs, but the model gives 3"),
        (
            "sigma: 0.05",
            "covariance: [[1, 2, 0], [2, 1, 0], [0, 0, 1]]",
            "`covariance` must be positive",
        ),
        ("loguniform, a: 0.1, b: 10", "norm", "'rate' is unbounded"),
        (":predict", ":predcit", "decay.py.*did you mean 'predict'"),
        ("decay.py", "gone.py", "no file 'gone.py'"),
        (":predict", ":broken", r"IndexError.*decay.py, line 5"),
        (":predict", ":flat", r"shape \(7,\).*expected \(7, m\)"),
        (":predict", ":holed", "at amplitude=.*, rate="),
        ("times:", "time:", "unexpected keyword argument 'time'"),
        ("[0.5, 0.3, 0.1]", "[0.5, 0.3]", "has 2 numbers, but the model gives 3"),
        ("[0.5, 0.3, 0.1]", "[0.5, .inf, 0.1]", "observation: entry 2 must be a finite"),
        ("  decay:", "  ../decay:", "'../decay' names a folder"),
        ("  decay:", "  paper:", "that name is kept"),
        ("amplitude", "weight", "cannot be named 'weight'"),
        ("predict: ", "simulate: ", "`noise` has no meaning beside `simulate`"),
        ("    observation: [0.5, 0.3, 0.1]\n", "", "`infer` needs an `observation`"),
        ("1000", "1e12", "infer.simulations.*less than or equal"),
        ("  decay:", "\tdecay:", "not valid YAML at line 3"),
        ("prior: {}", "sweep: {over: noise.sigma, values: [0.1, -1]}", "decay/sweep/-1.*`sigma`"),
    ],
)
def test_faulty_study_is_refused_with_its_cause(edited, old, new, cause):
    with pytest.raises(InputError, match=cause):
        plan = edited(old, new)
        check_studies(plan, plan.studies)


def test_aliases_cannot_blow_up_a_file(tmp_path):
    lines = ["a0: &a0 [1, 1]"] + [f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]" for i in range(40)]
    (tmp_path / "s.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="past the limit"):
        read_yaml(tmp_path / "s.yaml")


def test_sweep_variants_differ_only_in_the_swept_value(edited):
    plan = edited("prior: {}", "sweep: {over: noise.sigma, values: [1/2, 0.25]}")
    models = [build_model(plan.studies[name].model) for name in plan.variants("decay", "sweep")]
    assert [model.noise.embed(np.ones(1))[0] for model in models] == [2, 4]
    assert plan.names("prior") == []


def test_shipped_schema_is_current_and_accepts_every_shipped_study():
    assert (ROOT / "config/schema.json").read_text(encoding="utf-8") == schema_text(), "make schema"
    for path in [*ROOT.glob("config/*.yaml"), *ROOT.glob("examples/*/*.yaml")]:
        jsonschema.validate(read_yaml(path), json.loads(schema_text()))
        read_settings([path])
