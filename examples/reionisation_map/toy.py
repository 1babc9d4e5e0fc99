"""A toy of a 21-cm map during reionisation. It has no radiative transfer and no foreground.

python toy.py mock      # writes map.npy
python toy.py figure    # after the study has run: the map beside the posterior, as map.png
"""

import sys

import numpy as np
from scipy.special import ndtri

PIXELS, SIDE = 32, 256.0  # across the slice, and its length in Mpc
CONTRAST = 0.25  # the standard deviation of the log density
TRUTH = {"ionised": 0.4, "radius": 12.0, "brightness": 25.0}


def simulate(theta: np.ndarray, rng: np.random.Generator, noise: float = 4.0) -> np.ndarray:
    """Maps (n, 32, 32) in mK. Gas is ionised where the density, smoothed over `radius`, is high."""
    ionised, radius, brightness = theta.T[..., None, None]
    waves = 2 * np.pi * np.fft.fftfreq(PIXELS, SIDE / PIXELS)
    k = np.hypot(waves[:, None], waves)
    spectrum = np.where(k > 0, 1 / np.sqrt(k + 0.02), 0)
    modes = np.fft.rfft2(rng.standard_normal((len(theta), PIXELS, PIXELS)))

    def field(amplitudes: np.ndarray) -> np.ndarray:
        """A Gaussian field of unit variance."""
        scale = np.sqrt((amplitudes**2).mean(axis=(-2, -1), keepdims=True))
        return np.fft.irfft2(modes * (amplitudes / scale)[..., : PIXELS // 2 + 1])

    density = np.exp(CONTRAST * field(spectrum) - CONTRAST**2 / 2)
    neutral = field(spectrum * np.exp(-((k * radius) ** 2) / 2)) < ndtri(1 - ionised)
    seen = rng.normal(brightness * density * neutral, noise)
    return seen - seen.mean(axis=(1, 2), keepdims=True)  # an interferometer sees no mean


def figure() -> None:
    import matplotlib.pyplot as plt
    import pandas as pd

    samples = pd.read_csv("results/map/infer/posterior.csv")
    drawn, (left, *panels) = plt.subplots(1, 4, figsize=(10, 2.5), layout="constrained")
    image = left.imshow(np.load("map.npy"), extent=(0, SIDE, 0, SIDE), cmap="magma")
    drawn.colorbar(image, label="mK")
    left.set(xlabel="Mpc", title="The observation")
    for axes, (name, truth), unit in zip(
        panels, TRUTH.items(), ("", " (Mpc)", " (mK)"), strict=True
    ):
        axes.hist(samples[name], 50, weights=samples["weight"], density=True)
        axes.axvline(truth, color="black", label="truth")
        axes.set(xlabel=name + unit, yticks=[])
    panels[0].legend(frameon=False)
    drawn.savefig("map.png", dpi=90)


if __name__ == "__main__":
    if sys.argv[1:] == ["mock"]:
        np.save("map.npy", simulate(np.array([[*TRUTH.values()]]), np.random.default_rng(1))[0])
    else:
        figure()
