"""The built-in 21-cm model against its defining properties, and an emulator made here."""

import json

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorsmith.core.errors import InputError
from priorsmith.models.builtin.global_21cm import build
from priorsmith.selection.candidate import Candidate
from priorsmith.selection.compare import select_model


@given(st.floats(5, 40), st.floats(0, 20))
def test_the_flattened_trough_has_its_depth_and_its_full_width_at_half_depth(width, flattening):
    model = build(frequencies=[78 - width / 2, 78, 78 + width / 2])
    signal = model.predict(np.array([[0.5, 78, width, flattening]]))
    np.testing.assert_allclose(signal, [[-0.25, -0.5, -0.25]], rtol=1e-6)


def test_the_gaussian_trough_and_the_foreground():
    model = build(frequencies=[75, 150], trough="gaussian", foreground=True)
    sky = model.predict(np.array([[0.2, 75, 75, 1000, 10, 20, 30, 40]]))[0]
    log = np.log(2)
    high = 2**-2.5 * (1000 + 10 * log + 20 * log**2) + 30 * 2**-4.5 + 10 - 0.2 * np.exp(-0.5)
    np.testing.assert_allclose(sky, [1069.8, high])


def test_radiometer_noise():
    model = build(frequencies=[50, 51, 52, 60], hours=100, system_temperature=[6000, 600, 60, 6])
    np.testing.assert_allclose(1 / model.noise.embed(np.ones(4)), [1e-2, 1e-3, 1e-4, 1e-5])


@pytest.mark.parametrize("depth", [0.0, 0.5])
@pytest.mark.long
def test_selection_finds_a_trough_under_the_foreground_only_if_it_is_there(depth):
    common = {"band": (51, 99), "channels": 60, "foreground": True}
    model = build(**common)
    sky = model.predict(np.array([[depth, 78, 19, 7, -1e4, -5600, -1800, 150, 11700]]))
    data = model.noise.sample(sky, np.random.default_rng(0))[0]
    rivals = {
        "trough": Candidate("given"),
        "none": Candidate("given", model=build(trough="none", **common)),
    }
    factor = select_model(model, rivals, data).log_bayes_factor("trough", "none")
    assert factor.value > 100 if depth else factor.value < 0


@pytest.fixture
def emulator(tmp_path):
    """A 8-3-1 network in globalemu's layout."""
    rng = np.random.default_rng(0)
    layers = {"dense": (8, 3, "tanh"), "dense_1": (3, 1, "linear")}
    weights = []
    with h5py.File(tmp_path / "model.h5", "w") as file:
        configs = [{"name": name, "activation": shape[2]} for name, shape in layers.items()]
        listed = [{"class_name": "Dense", "config": config} for config in configs]
        file.attrs["model_config"] = json.dumps({"config": {"layers": listed}})
        for name, (inputs, outputs, _) in layers.items():
            group = file.create_group(f"model_weights/{name}")
            group.attrs["weight_names"] = ["kernel:0", "bias:0"]
            weights += [rng.standard_normal((inputs, outputs)), rng.standard_normal(outputs)]
            group["kernel:0"], group["bias:0"] = weights[-2:]
    tables = {
        "z": [5, 45],
        "cdf": [0, 1],
        "AFB": [0, -40],
        "data_mins": [1] * 7,
        "data_maxs": [3] * 7,
    }
    for name, values in tables.items():
        np.savetxt(tmp_path / f"{name}.txt", values)
    np.save(tmp_path / "labels_stds.npy", 70.0)
    return tmp_path, weights


def test_the_emulator_is_read_and_scaled_to_kelvin(emulator):
    folder, (kernel, bias, last, offset) = emulator
    model = build(
        frequencies=1420.405751768 / np.array([26, 16]), emulator=str(folder), emulator_logs=[]
    )
    inputs = np.array([[0.25] * 7 + [0.5], [0.25] * 7 + [0.25]])
    expected = (np.tanh(inputs @ kernel + bias) @ last + offset)[:, 0] * 70 + [-20, -10]
    np.testing.assert_allclose(model.predict(np.full((1, 7), 1.5))[0], expected / 1000)


def test_only_logarithms_are_named_so(emulator):
    folder = str(emulator[0])
    with pytest.raises(InputError, match="`emulator_logs"):
        build(emulator=folder)
    names = build(emulator=folder, emulator_logs=["v_c"]).space.names
    assert list(names[:3]) == ["f_star", "log_v_c", "f_x"]
    np.savetxt(f"{folder}/data_mins.txt", [-4, 0.6, -6, 0.04, 1, 0.1, 10])
    np.savetxt(f"{folder}/data_maxs.txt", [-0.3, 2, 3, 0.17, 1.5, 3, 50])
    assert list(build(emulator=folder).space.names[:4]) == [
        "log_f_star",
        "log_v_c",
        "log_f_x",
        "tau",
    ]


def test_bad_arguments_are_refused_with_their_cause(emulator):
    folder = emulator[0]
    for arguments, message in [
        ({"trough": "flat"}, "did you mean 'flattened'"),
        ({"trough": "none"}, "foreground"),
        ({"sigma": 1, "hours": 1}, "either"),
        ({"emulator": str(folder), "emulator_logs": [], "band": (10, 100)}, "MHz"),
        ({"emulator": str(folder / "absent")}, "github.com/htjb/globalemu"),
    ]:
        with pytest.raises(InputError, match=message):
            build(**arguments)
