"""A trained globalemu network (Bevins et al. 2021), evaluated without TensorFlow."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name

REST_FREQUENCY = 1420.405751768  # MHz
NAMES = ("f_star", "v_c", "f_x", "tau", "alpha", "nu_min", "r_mfp")
PUBLISHED = "the folder T_release of https://github.com/htjb/globalemu"
_FILES = ("model.h5", "z.txt", "cdf.txt", "AFB.txt", "labels_stds.npy")
_RANGES = ("data_mins.txt", "data_maxs.txt")
_BLOCK = 4096  # rows of hidden units at a time, so that they stay in the cache


class GlobalEmu:
    """The signal in kelvin, (n, 7) -> (n, m), at m `frequencies` in MHz."""

    def __init__(self, folder: str | Path, frequencies: Array, logs: Sequence[str] | None) -> None:
        folder = Path(folder)
        for name in _FILES + _RANGES:
            if not (folder / name).is_file():
                raise InputError(f"`emulator`: {folder / name} is missing; it is in {PUBLISHED}")
        self._low, self._high = (np.loadtxt(folder / name) for name in _RANGES)
        self._layers = _dense_layers(folder / "model.h5")
        if self._low.shape != (len(NAMES),) or len(self._layers[0][0]) != len(NAMES) + 1:
            raise InputError(f"`emulator`: {folder} must hold a network of seven parameters")
        self._logs = self._usual_logs() if logs is None else list(logs)
        for name in set(self._logs) - set(NAMES):
            raise InputError(f"`emulator_logs`: {unknown_name('parameter', name, NAMES)}")
        trained = np.loadtxt(folder / "z.txt")
        redshifts = REST_FREQUENCY / frequencies - 1
        if redshifts.min() < trained[0] or redshifts.max() > trained[-1]:
            low, high = REST_FREQUENCY / (1 + trained[[-1, 0]])
            raise InputError(
                f"`frequencies` must lie in the emulator's {low:.1f} to {high:.1f} MHz"
            )
        self._places = np.interp(redshifts, trained, np.loadtxt(folder / "cdf.txt"))
        self._baseline = 1e-3 * np.interp(redshifts, trained, np.loadtxt(folder / "AFB.txt"))
        self._scale = 1e-3 * float(np.load(folder / "labels_stds.npy"))

    @property
    def parameters(self) -> dict[str, tuple[float, float]]:
        """The ranges that the network was trained on. What it takes as a logarithm, so do we."""
        names = [f"log_{name}" if name in self._logs else name for name in NAMES]
        return dict(zip(names, zip(self._low, self._high, strict=True), strict=True))

    def _usual_logs(self) -> list[str]:
        """globalemu does not record its `logs`. Its default shows in the ranges, though."""
        (f_star, _, f_x, tau, _, nu_min, r_mfp), v_c = self._low, self._high[1]
        if max(f_star, f_x) < 0 and v_c < 4 and min(tau, nu_min) > 0 and r_mfp > 3:
            return list(NAMES[:3])
        raise InputError(
            "`emulator`: by its ranges, this network may not take the usual logarithms. List those "
            "that it was trained on, as `emulator_logs: [f_star, v_c, f_x]` or `emulator_logs: []`"
        )

    def __call__(self, theta: Array) -> Array:
        (kernel, bias), *later = self._layers
        from_theta = (theta - self._low) / (self._high - self._low) @ kernel[:-1] + bias
        from_redshift = np.outer(self._places, kernel[-1])
        signal = np.empty((len(theta), len(self._places)))
        step = max(_BLOCK // len(self._places), 1)
        for start in range(0, len(theta), step):
            units = (from_theta[start : start + step, None] + from_redshift).reshape(-1, len(bias))
            for weights, offsets in later:
                units = np.tanh(units) @ weights + offsets
            signal[start : start + step] = units.reshape(-1, len(self._places))
        return signal * self._scale + self._baseline


def _dense_layers(path: Path) -> list[tuple[Array, Array]]:
    """Each layer's kernel and bias from a Keras file. Only numbers are read from it."""
    import h5py

    try:
        with h5py.File(path) as file:
            layers = json.loads(file.attrs["model_config"])["config"]["layers"]
            dense = [layer["config"] for layer in layers if layer["class_name"] == "Dense"]
            groups = [file["model_weights"][layer["name"]] for layer in dense]
            arrays = [
                [np.array(group[name], dtype=float) for name in group.attrs["weight_names"]]
                for group in groups
            ]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"`emulator`: {path} is not a Keras model file ({error})") from error
    if [layer["activation"] for layer in dense] != ["tanh"] * (len(dense) - 1) + ["linear"]:
        raise InputError(f"`emulator`: {path} must have tanh layers and a linear output")
    return [(kernel, bias) for kernel, bias in arrays]
