"""The sky-averaged radio spectrum: a 21-cm absorption trough under a smooth foreground.

Frequencies are in MHz and temperatures in kelvin. The flattened trough and the foreground are
those of Bowman et al., Nature 555, 67 (2018).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.models.globalemu import GlobalEmu
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian

PIVOT = 75.0
DEFAULT_SIGMA = 0.025
SKY_AT_PIVOT = 1750.0  # a typical sky away from the Galactic plane
FOREGROUND_SPREAD = 1e5  # of each coefficient's normal prior
Signal = Callable[[Array], Array]


def gaussian_trough(theta: Array, frequencies: Array) -> Array:
    """-A exp(-(ν - ν₀)² / 2w²)."""
    amplitude, centre, width = theta.T[:, :, None]
    return -amplitude * np.exp(-0.5 * ((frequencies - centre) / width) ** 2)


def flattened_trough(theta: Array, frequencies: Array) -> Array:
    """-A (1 - exp(-τ e^B)) / (1 - e^-τ), with B such that w is the full width at half depth."""
    amplitude, centre, width, flattening = theta.T[:, :, None]
    tau = np.maximum(flattening, 1e-12)  # the limit at 0 is a Gaussian
    at_half = np.log(-np.log1p(np.expm1(-tau) / 2) / tau)
    exponent = 4 * ((frequencies - centre) / width) ** 2 * at_half
    return -amplitude * np.expm1(-tau * np.exp(exponent)) / np.expm1(-tau)


def foreground_terms(frequencies: Array) -> Array:
    """(5, m): synchrotron emission with two corrections, and the ionosphere's two terms."""
    u = frequencies / PIVOT
    return np.array([*(u**-2.5 * np.log(u) ** power for power in range(3)), u**-4.5, u**-2.0])


def spectrum(theta: Array, signal: Signal | None, terms: Array) -> Array:
    """The signal's parameters come first in theta, then one coefficient for each of `terms`."""
    split = theta.shape[1] - len(terms)
    sky = theta[:, split:] @ terms
    return sky if signal is None else sky + signal(theta[:, :split])


_TROUGHS: dict[str, tuple[Callable[..., Array], dict[str, Any]]] = {
    "gaussian": (gaussian_trough, {"amplitude": (0, 0.5), "centre": (60, 140), "width": (2, 20)}),
    "flattened": (
        flattened_trough,
        {"amplitude": (0, 1), "centre": (60, 90), "width": (5, 40), "flattening": (1, 20)},
    ),
}


def build(
    frequencies: ArrayLike | None = None,
    band: ArrayLike = (50, 150),
    channels: int = 100,
    trough: str = "flattened",
    emulator: str | None = None,
    foreground: bool = False,
    sigma: ArrayLike | None = None,
    hours: float | None = None,
    system_temperature: ArrayLike | None = None,
    emulator_logs: list[str] | None = None,
) -> Model:
    """The spectrum at `frequencies`, or else at `channels` evenly spread over `band`.

    `trough` is `flattened`, `gaussian` or `none`; `emulator`, a globalemu folder, takes its place.
    The noise is `sigma`, or the radiometer's T / √(Δν t) for `hours` of integration, where T is
    `system_temperature` or a power-law sky.
    """
    nu = _frequencies(frequencies, band, channels)
    signal, parameters = _signal(trough, emulator, emulator_logs, nu)
    terms = foreground_terms(nu) if foreground else np.empty((0, len(nu)))
    if foreground:
        from scipy.stats import norm

        parameters |= {f"a{i}": norm(0, FOREGROUND_SPREAD) for i in range(len(terms))}
    if not parameters:
        raise InputError("`trough: none` needs `foreground: true`, or nothing is left to model")
    noise = Gaussian(_sigma(nu, sigma, hours, system_temperature))
    model = Model(spectrum, parameters, noise, args={"signal": signal, "terms": terms})
    model.slowness = 5 if emulator else 1  # a neural network for each channel
    return model


def _frequencies(frequencies: ArrayLike | None, band: ArrayLike, channels: int) -> Array:
    if frequencies is None:
        edges = finite_array(band, "`band`")
        if edges.shape != (2,) or channels != int(channels) or not 2 <= channels <= 1e6:
            raise InputError("`band` must be [lowest, highest], with 2 to a million `channels`")
        frequencies = np.linspace(edges[0], edges[1], int(channels))
    nu = finite_array(frequencies, "`frequencies`").ravel()
    if len(nu) < 2 or nu.min() <= 0:
        raise InputError("`frequencies` must be two or more positive numbers, in MHz")
    return nu


def _signal(
    trough: str, emulator: str | None, logs: list[str] | None, nu: Array
) -> tuple[Signal | None, dict[str, Any]]:
    if trough not in (*_TROUGHS, "none"):
        raise InputError(unknown_name("trough", trough, (*_TROUGHS, "none")))
    if emulator is not None:
        network = GlobalEmu(emulator, nu, logs)
        return network, network.parameters
    if trough == "none":
        return None, {}
    shape, parameters = _TROUGHS[trough]
    return partial(shape, frequencies=nu), dict(parameters)


def _sigma(
    nu: Array, sigma: ArrayLike | None, hours: float | None, temperature: ArrayLike | None
) -> ArrayLike:
    if hours is None:
        if temperature is not None:
            raise InputError("`system_temperature` sets the radiometer's noise, and needs `hours`")
        return DEFAULT_SIGMA if sigma is None else sigma
    if sigma is not None or not hours > 0:
        raise InputError("give either `sigma` or a positive number of `hours`")
    sky = SKY_AT_PIVOT * (nu / PIVOT) ** -2.5 if temperature is None else temperature
    channel_hertz = 1e6 * np.median(np.diff(np.sort(nu)))  # flagged channels leave wider gaps
    return finite_array(sky, "`system_temperature`") / np.sqrt(channel_hertz * 3600 * hours)
