"""Keys that must stay as they are, so that stored simulations are found in every later release."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from pipeline import release_0_2_0

from priorsmith.models.builtin import gaussian
from priorsmith.pipeline.job import Job
from priorsmith.pipeline.left_behind import keep_folders, notes
from priorsmith.pipeline.plan import Plan, read_settings
from priorsmith.pipeline.store_key import VERSIONS, store_key
from priorsmith.settings.model import ModelSettings
from priorsmith.study.build import builtin
from priorsmith.study.plugins import builtin_names, noise_families

FIXTURES = Path(__file__).parents[1] / "storage" / "fixtures"
NOISE = {
    "binomial": {"trials": 30},
    "gaussian": {"sigma": 0.1},
    "laplace": {"sigma": 0.1},
    "loglaplace": {"sigma": 0.1},
    "lognormal": {"sigma": 0.1},
    "multinomial": {"trials": 30},
    "negative_binomial": {"dispersion": 2},
    "poisson": {},
    "student_t": {"sigma": 0.1},
}
# (name, version) -> a weighted sum of its draws. Add a line for a new version; change none.
DRAWS = {
    ("noise/binomial", 1): 894.0508474576269,
    ("noise/gaussian", 1): 31.080010659946154,
    ("noise/laplace", 1): 29.74054185578162,
    ("noise/loglaplace", 1): 30.203461922237086,
    ("noise/lognormal", 1): 30.647918647476835,
    ("noise/multinomial", 1): 902.8474576271187,
    ("noise/negative_binomial", 1): 34.57627118644068,
    ("noise/poisson", 1): 41.33898305084745,
    ("noise/student_t", 1): 31.263102657027996,
    ("builtin/bernoulli", 1): 146.1052631578947,
    ("builtin/exponentials", 1): 27.410949272260382,
    ("builtin/gaussian", 1): 15.649568062736897,
    ("builtin/global_21cm", 1): -349.08018230870107,
    ("builtin/linear_gaussian", 1): 200.35031195741644,
}


def draws(name):
    group, kind = name.split("/")
    rng = np.random.default_rng(0)
    if group == "noise":
        data = noise_families()[kind](**NOISE[kind]).sample(np.tile([0.2, 0.3, 0.5], (20, 1)), rng)
    else:
        model = builtin(kind)
        theta = model.space.from_unit(rng.random((20, model.space.dimension)))
        data = model.noise.sample(model.predict(theta), rng)
    return float(data.ravel() @ np.linspace(1, 2, data.size))


def test_every_family_and_built_in_model_states_a_version():
    names = [f"noise/{kind}" for kind in noise_families()]
    assert set(VERSIONS) == {*names, *(f"builtin/{name}" for name in builtin_names())}


@pytest.mark.parametrize("name", VERSIONS)
def test_draws_change_only_with_the_stated_version(name):
    assert draws(name) == pytest.approx(DRAWS[name, VERSIONS[name]], rel=1e-9)


def key(names=("a", "b"), **model):
    return store_key(ModelSettings.read(model), names)[0]


def test_key_follows_what_shapes_the_draws(monkeypatch):
    model = {
        "predict": "f.py:f",
        "args": {"n": 1, "t": {"file": "t.csv", "column": 2}},
        "parameters": {"a": [0, 1], "b": [0, 1]},
        "noise": {"kind": "gaussian", "sigma": 0.1},
    }
    assert key(**model) == "8f3b84015bfbf990"
    assert key(**model | {"parameters": {"a": [0, 5], "b": [0, 1]}}) == key(**model)
    changes = [
        {"parameters": {"b": [0, 1], "a": [0, 1]}},
        {"args": model["args"] | {"n": 2}},
        {"args": {"n": 1, "t": {"file": "t.csv", "column": 2, "header": False}}},
        {"noise": {"kind": "gaussian", "sigma": "b"}},
        {},
    ]
    keys = {key(**model | change) for change in changes}
    monkeypatch.setitem(VERSIONS, "noise/gaussian", 2)
    assert len(keys | {key(**model)}) == len(changes) + 1


def test_key_of_a_built_in_model_follows_the_modules_that_it_uses(monkeypatch):
    assert key(builtin="gaussian") == "1c7f1f24b02bfe50"
    monkeypatch.setattr(gaussian, "identity", np.square)
    assert key(builtin="gaussian") != "1c7f1f24b02bfe50"


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name, text in release_0_2_0.FILES.items():
        Path(name).write_text(text)
    shutil.copytree(FIXTURES / "store_0_2_0", "simulations")
    return Plan(read_settings(["study.yaml"]))


def found(plan, name):
    """How many simulations the study finds, and what is said of the rest."""
    job = Job(plan.describe_all(name))
    return len(job.simulator().others()[0]), notes(job, ["study.yaml"])


@pytest.mark.parametrize("name", ["covered", "formula", "builtin", "listed"])
def test_store_of_0_2_0_is_used_where_its_key_covered_all_that_is_read(released, name):
    assert found(released, name) == found(released, name) == (3, [])
    for file in (FIXTURES / "store_0_2_0").glob("*/*"):
        assert Path("simulations", *file.parts[-2:]).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("name", ["text", "seldom", "generator"])
def test_store_of_0_2_0_is_otherwise_used_when_the_user_says_so(released, name):
    count, (note,) = found(released, name)
    assert count == 0
    assert "3 stored simulations are left behind, because release 0.2.0" in note
    keep_folders(released, name, note.split()[-1:])
    assert found(released, name) == (3, [])


def test_migrated_simulations_follow_the_new_rules(released):
    assert found(released, "covered")[0] == 3
    with Path("covered.py").open("a") as source:
        source.write("# a comment\n")
    assert found(Plan(released.settings), "covered")[0] == 3
    Path("gain.csv").write_text("3\n")
    assert found(Plan(released.settings), "covered")[0] == 0
