"""Study files are YAML 1.2, and what they say reaches a job unchanged."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from priorsmith.pipeline.plan import Plan, read_settings
from priorsmith.settings.data import DataFile
from priorsmith.settings.model import ModelSettings
from priorsmith.settings.yaml_file import unquoted
from priorsmith.study.tables import read_numbers, read_observation


@pytest.fixture
def given_to_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def settings(args="{}", observation="[1]", parameter="[0, 1]"):
        Path("study.yaml").write_text(
            f"studies:\n  s:\n    prior:\n    observation: {observation}\n    model:\n"
            f"      simulate: sim.py:f\n      parameters: {{k: {parameter}}}\n      args: {args}\n"
        )
        job = Plan(read_settings(["study.yaml"])).describe("s", "", ["model", "observation"])
        return json.loads(json.dumps(job))["settings"]

    return settings


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ('"007"', "007"),
        ("'3.10'", "3.10"),
        ('"2020/10"', "2020/10"),
        ('"1,5"', "1,5"),
        ("NO", "NO"),
        ("on", "on"),
        ("12:30", "12:30"),
        ("2024-03-12", "2024-03-12"),
        ("true", True),
        ("~", None),
        (".inf", math.inf),
        ("-.inf", -math.inf),
        ("010", 10),
        ("10_000", 10_000),
        ("0x1F", 31),
        ("1e3", 1000.0),
        ("1/4", 0.25),
    ],
)
def test_argument_arrives_as_typed(given_to_job, typed, value):
    arrived = ModelSettings.read(given_to_job(f"{{a: {typed}}}")["model"]).args["a"]
    assert (arrived, type(arrived)) == (value, type(value))


def test_infinity_reaches_a_distribution(given_to_job):
    model = given_to_job(parameter="{distribution: truncnorm, a: 0, b: .inf}")["model"]
    assert ModelSettings.read(model).parameters["k"].arguments == {"a": 0, "b": math.inf}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("{gas: [NO, CO]}", [1, 2]),
        ("{treated: yes}", [1, 3]),
        ("{gas: {not: NO}, y: {below: 5/2}}", [2]),
        ("{month: 2020/10}", [3]),
    ],
)
def test_where_takes_words_as_text(given_to_job, where, expected):
    Path("t.csv").write_text("gas,treated,month,y\nNO,yes,,1\nCO,no,,2\nO2,yes,2020/10,3\n")
    given = given_to_job(observation=f"{{file: t.csv, column: y, where: {where}}}")["observation"]
    assert read_numbers(DataFile.read(given)).tolist() == expected


def test_observation_keeps_its_shape_and_gaps(given_to_job):
    given = given_to_job(observation="[[1, null, 1/2], [NA, .nan, 2e0]]")["observation"]
    np.testing.assert_array_equal(read_observation(given), [[1, np.nan, 0.5], [np.nan, np.nan, 2]])
    with pytest.raises(ValueError, match="lists of one length"):
        given_to_job(observation="[[1, 2], [3]]")


def test_values_from_the_command_line_are_typed():
    assert unquoted({"args": {"t": ["1", "2e0"], "gas": "NO"}}) == {
        "args": {"t": [1, 2.0], "gas": "NO"}
    }
