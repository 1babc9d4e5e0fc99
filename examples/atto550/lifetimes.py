"""A fluorescence decay as a photon counter sees it: exponentials convolved with its response."""

import numpy as np
from scipy import fft


def predict(theta: np.ndarray, response: np.ndarray, channel_width: float) -> np.ndarray:
    """Counts (n, m). theta holds the response's shift in channels, the background, and then an
    amplitude and a lifetime for each component.

    The convolution is a product of Fourier transforms, and a decay's transform is known exactly.
    """
    size = fft.next_fast_len(len(response) + 32, real=True)
    delay = np.exp(-2j * np.pi * fft.rfftfreq(size))  # the transform of a step of one channel
    amplitudes, lifetimes = theta.T[2::2, :, None], theta.T[3::2, :, None]
    kept = np.exp(-channel_width / lifetimes)
    # a / (1 - kept × delay), with a real denominator because complex division is slow.
    terms = amplitudes / (1 + kept**2 - 2 * kept * delay.real)
    spectrum = terms.sum(axis=0) - (kept * terms).sum(axis=0) * delay.conj()

    # A shift by part of a channel mixes the two nearest whole shifts.
    whole, part = np.divmod(theta[:, :1], 1)
    shifts, rows = np.unique(whole.ravel(), return_inverse=True)
    padded = np.pad(response, (0, size - len(response)))
    shifted = fft.rfft([np.roll(padded, int(shift)) for shift in shifts])
    spectrum *= (shifted / response.sum())[rows]
    spectrum *= 1 + part * (delay - 1)
    return fft.irfft(spectrum, size)[:, : len(response)].clip(min=0) + theta[:, 1:2]
