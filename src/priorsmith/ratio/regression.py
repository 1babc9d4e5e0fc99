"""The mean of the simulations as a function of the parameters, and the noise about it."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.ratio.descent import Training
from priorsmith.ratio.layers import Perceptron, as_array, single
from priorsmith.ratio.smoothing import SignalBasis
from priorsmith.ratio.waves import MOST_PARAMETERS, Periodogram, wave_features
from priorsmith.ratio.whitening import Whitener, noise_whitener

PASSES = 2  # each trains against the noise that the one before has left
PASS_STEPS = 1000
WORTH_A_PASS = 0.3  # nats per simulation
FEW_OUTPUTS = 12
MAX_DIRECTIONS = 32
OUTLIER = 3.0  # residuals count up to this multiple of their column's 90% quantile
RESOLUTION = 1e-12  # of the data's size: the least noise that is believed


@dataclass(frozen=True, eq=False)
class MeanFit:
    """mean = `centre` + features @ `slopes`: the inputs, any `network`'s, and then any waves."""

    network: Perceptron | None
    centre: Array
    slopes: Array
    whitener: Whitener
    residuals: Array  # (n, m) whitened, of every row
    frequencies: Array | None = None  # (K, d) of the waves

    def features(self, inputs: Array) -> Array:
        """Those before the waves."""
        if self.network is None:
            return inputs
        with torch.no_grad():
            hidden = self.network.features(single(inputs, self.network.readout.weight.device))
        return np.hstack([inputs, as_array(hidden)[:, inputs.shape[1] :]])

    def losses(self, rows: slice) -> Array:
        """Minus the log density of each row, up to a constant, with a bounded pull of outliers."""
        white = torch.as_tensor(self.residuals[rows])
        return as_array(_huber(white).sum(dim=1)) - self.whitener.log_determinant


def fit_mean(
    inputs: Array,
    data: Array,
    training: int,
    rng: np.random.Generator,
    device: torch.device,
    may_bend: bool = True,
) -> tuple[MeanFit, Array]:
    """Fit the first `training` rows, and keep a network only if the other rows gain by it.

    `inputs` (n, 2d) come from a `ParameterFrame`. Also returns the network's training history.
    Unless it `may_bend`, the mean is straight.
    """
    held_out = slice(training, None)
    straight = _solve(None, inputs, data, training, inputs.shape[1])
    if not may_bend:
        return straight, np.empty((0, 3))
    network = Perceptron(inputs.shape[1], 1).to(device)
    tensor = single(inputs, device)

    def refit() -> tuple[MeanFit, Array]:
        with torch.no_grad():
            hidden = as_array(network.features(tensor))[:, inputs.shape[1] :]
        features = np.hstack([inputs, hidden])
        return _solve(deepcopy(network), features, data, training, inputs.shape[1]), hidden

    # Untrained features are smooth and have seen no noise, which suits a slight curvature best.
    latest, hidden = refit()
    best = min(straight, latest, key=lambda fit: fit.losses(held_out).mean())
    histories = []
    for number in range(PASSES):
        whitener = latest.whitener if number else straight.whitener
        curved = hidden @ whitener(latest.slopes[inputs.shape[1] :])
        curved -= _straight_part(curved, inputs)
        directions = _signal_directions(curved, whitener)
        targets = (curved + whitener(latest.whitener.undo(latest.residuals))) @ directions
        histories.append(_train(network, tensor, targets, training, number > 0, rng))
        latest, hidden = refit()
        gain = best.losses(held_out).mean() - latest.losses(held_out).mean()
        best = latest if gain > 0 else best
        if gain < WORTH_A_PASS:
            break
    return _with_waves(straight, best, inputs, data, training), histories[0]


def _with_waves(
    straight: MeanFit, best: MeanFit, inputs: Array, data: Array, training: int
) -> MeanFit:
    """`best`, or a fit with waves if it has left any in its residuals and held-out rows gain."""
    scaled, held_out = inputs[:, inputs.shape[1] // 2 :], slice(training, None)
    if scaled.shape[1] > MOST_PARAMETERS:
        return best
    periodogram = Periodogram(scaled[:training])
    if not periodogram.has_fast_wave(best.residuals):
        return best
    fits = [best]
    for base in {id(fit): fit for fit in (straight, best)}.values():
        frequencies = periodogram.frequencies(base.residuals)
        if len(frequencies):
            features = np.hstack([base.features(inputs), wave_features(scaled, frequencies)])
            fit = _solve(base.network, features, data, training, inputs.shape[1])
            fits.append(replace(fit, frequencies=frequencies))
    wavy = min(fits, key=lambda fit: fit.losses(held_out).mean())
    gain = best.losses(held_out).mean() - wavy.losses(held_out).mean()
    return wavy if gain > WORTH_A_PASS else best


def _huber(residuals: Tensor) -> Tensor:
    return nn.functional.huber_loss(residuals, torch.zeros_like(residuals), "none", delta=3.0)


def _signal_directions(curved: Array, whitener: Whitener) -> Array:
    """(m, k): where the fit bends, or the residuals stand above the rest.

    Trained on every direction of many data, a network spends itself on their noise.
    """
    outputs = curved.shape[1]
    if outputs <= FEW_OUTPUTS:
        return np.eye(outputs)
    _, sizes, axes = _svd(curved[:1000], 2 * np.sqrt(outputs / len(curved)))
    spikes = whitener.directions[:, whitener.gains < 0.8 * np.median(whitener.gains)]
    leading = np.hstack(
        [axes.T[:, :MAX_DIRECTIONS], spikes[:, :MAX_DIRECTIONS], whitener.directions[:, :1]]
    )
    left, sizes, _ = np.linalg.svd(leading, full_matrices=False)
    return left[:, sizes > 0.5]


def _straight_part(values: Array, inputs: Array) -> Array:
    design = np.column_stack([inputs, np.ones(len(inputs))])
    return design @ np.linalg.lstsq(design, values, 1e-6)[0]


def _train(
    network: Perceptron,
    inputs: Tensor,
    values: Array,
    training: int,
    resume: bool,
    rng: np.random.Generator,
) -> Array:
    """Train the hidden layers on `values` (n, k), under a new readout."""
    with torch.no_grad():
        features = as_array(nn.functional.pad(network.features(inputs), (0, 1), value=1.0))
        start = np.zeros((features.shape[1], values.shape[1]))
        if resume:  # a closer fit would need large weights that cancel, and train badly
            start = np.linalg.lstsq(features[:training], values[:training], 1e-3)[0]
        network.readout = nn.Linear(len(start) - 1, values.shape[1], device=inputs.device)
        network.readout.weight.copy_(single(start[:-1].T))
        network.readout.bias.copy_(single(start[-1]))
    targets, rate = single(values, inputs.device), 0.008 if resume else 0.03

    def loss(rows: Tensor | slice) -> Tensor:
        return _huber(network(inputs[rows]) - targets[rows]).sum(dim=1).mean()

    held_out = slice(training, None)
    trainer = Training(
        network,
        loss,
        lambda: loss(held_out),
        training,
        rng,
        learning_rate=rate,
        resolution=0.015,
        hope=2,
    )
    return trainer.run(PASS_STEPS).history


def _solve(
    network: Perceptron | None, features: Array, data: Array, training: int, linear: int
) -> MeanFit:
    """The readout in closed form and in float64, which a huge linear foreground needs."""
    design = _Design(features[:training], linear // 2, linear)
    targets = data[:training]
    floor = RESOLUTION * np.abs(targets).max(axis=0)
    for _ in range(3):
        fitted = design.project(targets)
        targets = fitted + _without_outliers(data[:training] - fitted)
    centre = targets.mean(axis=0)
    whitener = noise_whitener(design.left_out(targets), floor)
    slopes = whitener.undo(design.shrunk_slopes(whitener(targets - centre)))
    centre = centre - design.centre @ slopes
    return MeanFit(network, centre, slopes, whitener, whitener(data - centre - features @ slopes))


def _without_outliers(residuals: Array) -> Array:
    limit = OUTLIER * np.quantile(np.abs(residuals[:1000]), 0.9, axis=0)
    return residuals.clip(-limit, limit)


class _Design:
    """Regressors: `linear` columns taken at face value, then features that are held in check."""

    def __init__(self, features: Array, linear: int, first_feature: int) -> None:
        self.centre = features.mean(axis=0)
        centred = features - self.centre
        self._linear, self._first = linear, first_feature
        self._straight, sizes, axes = _svd(centred[:, :linear], 1e-8)
        self._to_linear = axes.T / sizes
        self._overlap = self._straight.T @ centred[:, first_feature:]
        curved = centred[:, first_feature:] - self._straight @ self._overlap
        self._curved, self._sizes, self._axes = _svd(curved, 1e-4, len(features) // 4)
        self._basis = np.hstack([self._straight, self._curved])

    def project(self, targets: Array) -> Array:
        centre = targets.mean(axis=0)
        return centre + self._basis @ (self._basis.T @ (targets - centre))

    def left_out(self, targets: Array) -> Array:
        """Residuals, enlarged to make up for the noise that the fit has absorbed."""
        count, spent = self._basis.shape
        return (targets - self.project(targets)) * np.sqrt(count / max(count - spent - 1, 1))

    def shrunk_slopes(self, white: Array) -> Array:
        """(features, m) for centred targets with unit noise."""
        measured = self._straight.T @ white, self._curved.T @ white
        straight, curved = self._shrink(*measured)
        outputs, signal = white.shape[1], np.vstack([straight, curved])
        least = np.sqrt(outputs / len(signal))
        if outputs > FEW_OUTPUTS and (strong := _svd(signal, least)[0]).size:
            basis = SignalBasis(strong.T @ np.vstack(measured))
            straight, curved = map(basis.undo, self._shrink(*map(basis, measured)))
        slopes = np.zeros((len(self.centre), white.shape[1]))
        slopes[self._first :] = self._axes.T @ (curved / self._sizes[:, None])
        slopes[: self._linear] = self._to_linear @ (
            straight - self._overlap @ slopes[self._first :]
        )
        return slopes

    def _shrink(self, straight: Array, curved: Array) -> tuple[Array, Array]:
        curved = _ridge(curved, self._sizes) if len(curved) else curved
        return _without_noise_directions(straight), curved


def _svd(matrix: Array, tolerance: float, rank: int | None = None) -> tuple[Array, Array, Array]:
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    kept = np.flatnonzero(sizes > tolerance * np.sqrt(len(matrix)))[:rank]
    return left[:, kept], sizes[kept], right[kept]


def _without_noise_directions(coefficients: Array) -> Array:
    """Take from each singular value what unit noise adds, which would feign information.

    This is Gavish and Donoho's (2017) optimal shrinkage.
    """
    left, sizes, right = np.linalg.svd(coefficients, full_matrices=False)
    roots = np.sqrt(coefficients.shape)
    squares = np.maximum(sizes, roots.sum()) ** 2
    shrunk = np.sqrt((squares - roots.sum() ** 2) * (1 - (roots[0] - roots[1]) ** 2 / squares))
    return left * shrunk @ right


def _ridge(coefficients: Array, sizes: Array) -> Array:
    """Ridge regression, with the most likely penalty for each principal direction of the output.

    `coefficients` (k, m) have unit noise, on orthonormal regressors that had these `sizes` (k,).
    """
    signal = np.logspace(-3, 16, 58)[:, None] * (sizes / sizes[0]) ** 2  # (penalties, k)
    shrunk = coefficients * (sizes / sizes[0])[:, None] ** 0.5
    for _ in range(2):
        directions = np.linalg.svd(shrunk, full_matrices=False)[2]
        rotated = coefficients @ directions.T
        misfit = np.log1p(signal).sum(axis=1)[:, None] + (1 / (1 + signal)) @ rotated**2
        best = signal[misfit.argmin(axis=0)].T
        kept = rotated * best / (1 + best)
        shrunk = kept @ directions
    # Each direction was itself chosen among m noisy ones, and is the longer for it.
    squares = (kept**2).sum(axis=0) + 1e-100
    noise = (coefficients.shape[1] - 1) * ((kept * best / (1 + best)) ** 2).sum(axis=0) / squares
    return kept * (1 - noise / squares).clip(min=0) @ directions
