"""Fixed banks of statistics for vectors, sets, series and fields. A regression picks among them.

A bank maps a view (n, channels, *extent) to named groups of features (n, f). What it must measure
on the simulations, such as a scale, it keeps in `constants` on its first call.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
from scipy import fft
from scipy.signal import lfilter

from priorsmith.core.arrays import Array

Groups = Iterator[tuple[str, Array]]
TINY = 1e-9
MOST_VALUES = 400  # longer data are averaged over neighbours
MOST_MULTIPLIED = 16
LAGS = 10
BANDS = 16
SPANS = (1, 2, 4, 8, 16)
MOST_APART = 4  # more series than this are taken as repeats, and their features averaged


class Constants(dict[str, Array]):
    def measured(self, name: str, measure: Callable[[], Array]) -> Array:
        if name not in self:
            self[name] = np.asarray(measure())
        return self[name]

    def standard(self, name: str, values: Array, axes: tuple[int, ...] = (0,)) -> Array:
        """Less the median, over a width that outliers do not set."""

        def measure() -> Array:
            some = values[: max(50, 200_000 // values[0].size)]
            low, centre, high = np.quantile(some, [0.1, 0.5, 0.9], axis=axes, keepdims=True)
            width = np.where(high > low, (high - low) / 2.56, some.std(axis=axes, keepdims=True))
            return np.array([centre, np.where(width > 0, width, 1)])

        centre, width = self.measured(name, measure)
        return (values - centre) / width


def tame(values: Array, reach: float = 4.0) -> Array:
    """Linear for ordinary values, and logarithmic for outliers."""
    return reach * np.arcsinh(values / reach)


def vector_bank(data: Array, constants: Constants) -> Groups:
    values = constants.standard("values", data)
    yield "values", _binned(values, np.linspace(0, 1, MOST_VALUES + 1))
    if data.shape[1] <= MOST_VALUES:
        yield "sizes", np.sqrt(np.abs(values))
        if constants.measured("positive", lambda: data.min() >= 0):
            yield "logarithms", np.log(np.abs(data) + 0.01 * constants["values"][1])
    if 1 < data.shape[1] <= MOST_MULTIPLIED:
        first, second = np.triu_indices(data.shape[1])
        yield "products", tame(values[:, first], 2) * tame(values[:, second], 2)


def set_bank(view: Array, constants: Constants) -> Groups:
    """Statistics that ignore the order of the rows, of each column and of each principal axis."""
    values = constants.standard("values", view, (0, 2))
    yield from _of_samples("", values, constants)
    if view.shape[1] > 1:
        usual = constants.measured("usual", lambda: tame(values, 2).mean(axis=0))
        centred = tame(values, 2) - usual
        axes = constants.measured("axes", lambda: _principal_axes(centred))
        turned = axes @ centred
        yield from _of_samples("principal ", turned, constants)
        turned = turned[:, :8] - turned[:, :8].mean(axis=2, keepdims=True)
        products = turned @ turned.transpose(0, 2, 1) + TINY * np.eye(turned.shape[1])
        # Cholesky's factor holds each axis's regression on those before it, and what is left.
        factor = np.linalg.cholesky(products)
        left = factor.diagonal(axis1=1, axis2=2)
        rows, columns = np.tril_indices(turned.shape[1], -1)
        yield "covariances", np.hstack([np.log(left), factor[:, rows, columns] / left[:, columns]])


def _principal_axes(centred: Array) -> Array:
    covariance = np.einsum("nil,njl->ij", centred[:1000], centred[:1000])
    return np.linalg.eigh(covariance)[1].T[::-1]


def _of_samples(prefix: str, values: Array, constants: Constants) -> Groups:
    levels = max(3, 24 // values.shape[1])
    ordered = np.sort(values, axis=2)
    quantiles = _binned(ordered, (1 - np.cos(np.linspace(0, np.pi, levels + 1))) / 2)
    ends = ordered[..., [0, -1]] if values.shape[1] < MOST_APART else ordered[..., :0]
    yield f"{prefix}quantiles", _flat(quantiles, ends, values.mean(axis=2))
    coarse = _binned(ordered, np.linspace(0, 1, levels // 2 + 2))
    widths = values.std(axis=2, keepdims=True), np.diff(coarse, axis=2)
    spreads = [np.log(width + 1e-3) for width in widths]
    if values.shape[1] < MOST_APART:
        centre, width = coarse.mean(axis=2, keepdims=True), np.ptp(coarse, axis=2, keepdims=True)
        spreads.append(np.arcsinh(4 * (quantiles - centre) / (width + 1e-3)))
    yield f"{prefix}spreads", _flat(*spreads)
    knots = constants.measured(
        f"{prefix}knots",
        lambda: np.quantile(values[:500], np.linspace(0.02, 0.98, levels + 2), axis=(0, 2)),
    )[..., None].astype(np.float32)
    some = _binned(ordered, np.linspace(0, 1, 257)).astype(np.float32)
    counts = [
        np.tanh((some - knot) * (2 / (above - below + 1e-3))).mean(axis=2)
        for below, knot, above in zip(knots, knots[1:], knots[2:], strict=False)
    ]
    yield f"{prefix}counts", _flat(*counts)


def series_bank(view: Array, constants: Constants) -> Groups:
    """Second-order statistics of the series, of its size, and of the logarithm of its size."""
    values = constants.standard("values", view, (0, 2))
    sizes = np.abs(values)
    forms = {"": values, "size's ": np.sqrt(sizes), "log size's ": np.log(sizes + 0.05)}
    many = view.shape[1] > MOST_APART
    for prefix, form in forms.items():
        for name, features in _of_series(form, itself=not prefix):
            yield prefix + name, features.mean(axis=1) if many else _flat(features)
    features = _running_sizes(sizes.astype(np.float32))
    yield "running sizes", features.mean(axis=1) if many else _flat(features)
    if 1 < view.shape[1] <= 2 * MOST_APART:
        scores = values - values.mean(axis=2, keepdims=True)
        scores /= scores.std(axis=2, keepdims=True) + TINY
        products = [
            (scores[:, a] * np.roll(scores[:, b], lag, axis=1)).mean(axis=1)
            for a, b in combinations(range(view.shape[1]), 2)
            for lag in range(-2, 3)
        ]
        yield "cross-correlations", np.column_stack(products)


def _of_series(values: Array, itself: bool) -> Groups:
    """The series `itself` gets more features than its sizes do."""
    length, mean = values.shape[2], values.mean(axis=2, keepdims=True)
    # Less the mean of all simulations alone: a series' own mean would take power from slow modes.
    waves = fft.rfft((values if itself else values - mean).astype(np.float32), 2 * length)
    power = (waves.real**2 + waves.imag**2) / length + np.float32(TINY)
    covariances = fft.irfft(power)[..., : min(LAGS, length // 3) + 1].astype(float)
    correlations = covariances[..., 1:] / covariances[..., :1]
    yield "correlations", np.concatenate([mean, np.log(covariances[..., :1]), correlations], axis=2)
    if itself:
        yield from _autoregression(values.astype(np.float32), correlations.shape[2])
        yield "covariances", covariances
    else:
        yield "autoregression", _levinson(correlations)
    cepstrum = fft.irfft(np.log(power))[..., : min(LAGS, length // 3)]
    bands = np.log(_binned(power, np.linspace(0, 1, BANDS + 1) ** 1.5))
    yield "spectrum", np.concatenate([cepstrum, bands], axis=2)
    if itself:
        top = power[..., 1:].argmax(axis=2)[..., None] + 1
        wave = np.take_along_axis(waves, top, axis=2)
        size = np.abs(wave) + TINY
        parts = [top, np.log(top), np.log(size), wave.real / size, wave.imag / size]
        yield "peak", np.concatenate(parts, axis=2)


def _running_sizes(sizes: Array) -> Array:
    """How well the sizes before it foretell each datum's, over several spans."""
    usual = np.sqrt(sizes).mean(axis=2, keepdims=True) ** 2 + np.float32(1e-4)
    scaled, parts = sizes / usual, [np.log(usual[..., 0])]
    for span in SPANS:
        kept = np.exp(-1 / span)
        past = lfilter(*np.array([[0, 1 - kept], [1, -kept]], dtype=np.float32), scaled - 1) + 1
        log_scales = np.log(past + np.float32(0.3 / span))
        surprises = np.log(1 + (scaled * np.exp(-log_scales)) ** 2 / 6)
        parts += [surprises.mean(axis=2), log_scales.mean(axis=2), log_scales.std(axis=2)]
    return np.stack(parts, axis=2)


def _autoregression(values: Array, order: int) -> Groups:
    """By Burg's method, which loses less at a short series' ends than the correlations do.

    The coefficients' own correlations are to a moving average what the data's are to this.
    """
    forward, backward = values, values
    found, partials = np.zeros((2, *values.shape[:2], order))
    for k in range(order):
        forward, backward = forward[..., 1:], backward[..., :-1]
        power = _dot(forward, forward) + _dot(backward, backward) + np.float32(TINY)
        partial = 2 * _dot(forward, backward) / power
        forward, backward = forward - partial * backward, backward - partial * forward
        found[..., :k] -= partial * found[..., :k][..., ::-1]
        found[..., k : k + 1] = partials[..., k : k + 1] = partial
    yield "autoregression", np.concatenate([found, partials, np.log(power)], axis=2)
    gains = np.abs(fft.rfft(np.concatenate([np.ones_like(power), -found], axis=2), 4 * LAGS)) ** 2
    inverse = fft.irfft(gains)[..., : order // 2 + 1]
    fits = [_levinson(inverse[..., 1 : k + 1] / inverse[..., :1]) for k in (2, order // 2)]
    yield "inverse correlations", np.concatenate([inverse, *fits], axis=2)


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)[..., None]


def _levinson(correlations: Array) -> Array:
    """Coefficients and the log of the variance that they leave, by Levinson's recursion."""
    found, left = np.zeros_like(correlations), np.ones(correlations.shape[:2])
    for k in range(correlations.shape[2]):
        explained = (found[..., :k] * correlations[..., :k][..., ::-1]).sum(axis=2)
        partial = ((correlations[..., k] - explained) / left).clip(-0.9999, 0.9999)
        found[..., :k] -= partial[..., None] * found[..., :k][..., ::-1]
        found[..., k], left = partial, left * (1 - partial**2)
    return np.concatenate([found, np.log(left)[..., None]], axis=2)


def field_bank(view: Array, constants: Constants) -> Groups:
    """Power in rings and in directions, and the distribution of the values at several scales."""
    extent, axes = view.shape[2:], tuple(range(2, view.ndim))
    values = constants.standard("values", view, (0, *axes)).astype(np.float32)
    grids = np.meshgrid(*map(fft.fftfreq, extent[:-1]), fft.rfftfreq(extent[-1]), indexing="ij")
    radius = np.sqrt(sum(grid**2 for grid in grids))
    rings = np.ceil(2 * BANDS * (radius / radius.max()) ** 0.7)
    shares = np.where(grids[-1] % 0.5 == 0, 0.5, 1)  # these modes' mirror images are listed too
    waves = fft.rfftn(values, axes=axes, norm="ortho")
    power = _ring_power(waves, rings, shares)
    yield "log power", _flat(np.log(power), values.mean(axis=axes))
    yield "power", _flat(power)
    slope = np.round(4 * np.arctan2(grids[0], grids[-1]) / np.pi) % 4
    yield "directions", _flat(np.log(_ring_power(waves, slope + 4 * (rings // 12), shares)))
    sizes = fft.rfftn(np.abs(values), axes=axes, norm="ortho")
    yield "size's power", _flat(np.log(_ring_power(sizes, np.ceil(rings / 4), shares)))
    for scale in (0, 1, 2):
        blur = np.exp(-2 * (np.pi * scale * radius) ** 2).astype(np.float32)
        smooth = fft.irfftn(waves * blur, extent, axes=axes, norm="ortho")
        ordered = np.sort(smooth.reshape(*view.shape[:2], -1), axis=2)
        quantiles = _binned(ordered, (1 - np.cos(np.linspace(0, np.pi, 13))) / 2)
        spacings = np.log(np.diff(quantiles, axis=2) + 1e-3)
        yield f"values at scale {scale}", _flat(quantiles, spacings)


def _ring_power(waves: Array, labels: Array, shares: Array) -> Array:
    members = (shares.reshape(-1, 1) * (labels.reshape(-1, 1) == np.unique(labels))).astype(
        np.float32
    )
    power = (waves.real**2 + waves.imag**2).reshape(-1, labels.size)
    return (power @ (members / members.sum(axis=0))).reshape(*waves.shape[:2], -1) + TINY


def _binned(values: Array, edges: Array) -> Array:
    """Means along the last axis between `edges`, which run from 0 to 1. Empty bins are dropped."""
    starts = np.unique(np.round(edges * values.shape[-1]).astype(int))
    return np.add.reduceat(values, starts[:-1], axis=-1) / np.diff(starts)


def _flat(*parts: Array) -> Array:
    return np.hstack([part.reshape(len(part), -1) for part in parts])
