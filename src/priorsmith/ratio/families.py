"""Families for the noise about the learnt mean. A new family is one class and one entry below.

A prediction depends on the parameters alone, and begins with the centres (n, m). `log_density`
broadcasts data against it, so a table of all pairs runs each network once. Data and centres are in
units of the average noise, and in float64 until one is taken from the other.
"""

from abc import ABC, abstractmethod
from math import log, pi

import torch
from torch import Tensor, nn

from priorsmith.ratio.layers import Perceptron

Prediction = tuple[Tensor, ...]
TABLE_BLOCK = 2**17  # numbers at a time, which stay in the processor's cache
LOG_SCALE_LIMIT = 9.0


class Family(nn.Module, ABC):
    """p(x | θ) about a given mean, for data of a length within the two limits."""

    fewest_outputs = 1
    most_outputs = float("inf")

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs

    def adapt(self, residuals: Tensor) -> None:
        """Take starting values from the `residuals` (n, m) about the mean."""

    @abstractmethod
    def predict(self, inputs: Tensor, means: Tensor) -> Prediction: ...

    @abstractmethod
    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor: ...

    def table(self, data: Tensor, prediction: Prediction) -> Tensor:
        """(n, R): the log density of each of n data under each of R predictions."""
        rows = max(1, TABLE_BLOCK // (len(prediction[0]) * self.outputs))
        columns = tuple(part[None] for part in prediction)
        return torch.cat([self.log_density(block[:, None], columns) for block in data.split(rows)])


class FixedGaussian(Family):
    """One covariance everywhere."""

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        return (means,)

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        return _standard_normal(data - prediction[0])

    def table(self, data: Tensor, prediction: Prediction) -> Tensor:
        return -0.5 * (torch.cdist(data, prediction[0]).square() + self.outputs * log(2 * pi))


class _Patterns(nn.Module):
    """A value for each channel, from a few patterns: a weight for each would learn the noise."""

    def __init__(self, inputs: int, outputs: int, rank: int = 4) -> None:
        super().__init__()
        self.network = Perceptron(inputs, rank + 1, width=32, depth=2)
        self.patterns = nn.Parameter(torch.randn(rank + 1, outputs) * 0.1)
        self.level = nn.Parameter(torch.zeros(1))

    def forward(self, inputs: Tensor) -> Tensor:
        amounts = self.network(inputs)
        varying = amounts[:, 1:] @ self.patterns[1:] + amounts[:, :1]
        return varying + 0.1 * self.patterns[0] + 3 * self.level


class Channels(Family):
    """A skewed Student's t in each channel, whose centre and scale depend on the parameters."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.shifts = _Patterns(inputs, outputs)
        self.log_scales = _Patterns(inputs, outputs)
        self.tails = nn.Parameter(torch.tensor(0.0))
        self.skew = nn.Parameter(torch.tensor(0.0))

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        log_scales, degrees = _bounded(self.log_scales(inputs)), self._degrees()
        half = degrees.double() / 2
        log_peak = (half + 0.5).lgamma() - half.lgamma() - 0.5 * (2 * pi * half).log()
        return (
            means + 0.3 * self.shifts(inputs),
            (-log_scales - 0.5 * degrees.log()).exp(),
            self.outputs * (log_peak - self._skew().cosh().log()) - log_scales.sum(dim=-1),
        )

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        return self._student((data - prediction[0]).float(), prediction)

    def _student(self, residuals: Tensor, prediction: Prediction) -> Tensor:
        """The two sides of the peak have scales in the ratio exp(2 skew)."""
        precisions, log_peak = prediction[1:3]
        skew = self._skew()
        scaled = nn.functional.prelu(residuals * precisions, (2 * skew).exp()[None])
        squares = torch.addcmul(torch.ones_like(skew), scaled * (-2 * skew).exp(), scaled)
        return log_peak - (self._degrees() + 1) / 2 * squares.log().sum(dim=-1)

    def _skew(self) -> Tensor:
        return (2 * self.skew).clamp(-3, 3)

    def _degrees(self) -> Tensor:
        return (log(20) + 10 * self.tails).clamp(log(0.5), log(300)).exp()


class Series(Channels):
    """As `Channels`, with each residual tied to those before it as the parameters dictate."""

    fewest_outputs = 8
    lags = 2

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.couplings = Perceptron(inputs, self.lags, width=32, depth=2)

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        return *super().predict(inputs, means), 0.5 * self.couplings(inputs)

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        innovations = residuals = (data - prediction[0]).float()
        for lag, coupling in enumerate(prediction[3].split(1, dim=-1), start=1):
            innovations = innovations - coupling * nn.functional.pad(residuals, (lag, -lag))
        return self._student(innovations, prediction)


class Autoregression(Family):
    """A stationary Gaussian series, whose level, size and memory depend on the parameters.

    Summaries of a short series say where its posterior lies, but this knows its shape too.
    The density is exact at the series' ends, in Box and Jenkins's form.
    """

    order = 16
    fewest_outputs, most_outputs = 2 * order + 1, 500

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.network = Perceptron(inputs, self.order + 1, depth=2)
        self.register_buffer("lags", torch.arange(1.0, self.order + 1), persistent=False)

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        """Then the filter that whitens the series, by Levinson's recursion, and the peak."""
        lags, values = self.get_buffer("lags"), self.network(inputs)
        log_scale, partials = _bounded(values[:, 0]), 0.999 * (values[:, 1:] / lags.sqrt()).tanh()
        taps = torch.ones_like(partials[:, :1])
        for partial in partials.split(1, dim=1):
            taps = nn.functional.pad(taps, (0, 1))
            taps = taps - partial * taps.flip(1)
        log_peak = (-partials.square()).log1p() @ lags / 2
        log_peak = log_peak - self.outputs * (log_scale + log(2 * pi) / 2)
        return (
            means.mean(dim=1, keepdim=True).expand_as(means),
            taps * (-log_scale).exp()[:, None],
            log_peak,
        )

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        centres, taps, log_peak = prediction
        whole, end = (
            (taps[..., None, :] @ windows).square().sum(dim=(-2, -1))
            for windows in self._windows((data - centres).float())
        )
        return log_peak - (whole - end) / 2

    def table(self, data: Tensor, prediction: Prediction) -> Tensor:
        """The sum of squares is a quadratic form in the filter, so a table is a matrix product."""
        centres, taps, log_peak = prediction
        levels, pairs = centres[:, 0], (taps[:, :, None] * taps[:, None]).flatten(1).double()
        series, ones = self._windows(data), self._windows(torch.ones_like(data[:1]))
        own, mixed, level = (
            (a[0] @ b[0].mT - a[1] @ b[1].mT).flatten(1) @ pairs.T
            for a, b in ((series, series), (series, ones), (ones, ones))
        )
        return log_peak - (own - 2 * levels * mixed + levels**2 * level) / 2

    def _windows(self, series: Tensor) -> tuple[Tensor, Tensor]:
        """The series from each lag on (..., lags, m), and its last values (..., lags, order)."""
        padded = nn.functional.pad(series, (0, self.order))
        end = padded[..., -2 * self.order :].unfold(-1, self.order, 1).flip(-2)
        return padded.unfold(-1, self.outputs, 1), end


class LearntCounts(Family):
    """Negative binomial counts, with Poisson's as a limit. Data and means are in raw units."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.shifts = _Patterns(inputs, outputs)
        self.softness = nn.Parameter(torch.tensor(0.0))
        self.dispersion = nn.Parameter(torch.tensor(0.0))

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        means = means + 0.3 * self.shifts(inputs) * (means.abs() + 0.1).sqrt()
        softness = (5 * self.softness - 3).clamp(-9, 3).exp()
        rates = ((means + (means**2 + softness**2).sqrt()) / 2).clamp(min=1e-9)
        size = self._size()
        return rates, -(size / rates).log1p(), -size * (rates / size).log1p().sum(dim=-1)

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        counts, size = data.clamp(min=0), self._size()
        ways = ((counts + size).lgamma() - size.lgamma() - (counts + 1).lgamma()).sum(dim=-1)
        return ways + torch.einsum("...i,...i->...", counts, prediction[1]) + prediction[2]

    def table(self, data: Tensor, prediction: Prediction) -> Tensor:
        return self.log_density(data[:, None], tuple(part[None] for part in prediction))

    def _size(self) -> Tensor:
        return (7 + 20 * self.dispersion.double()).clamp(-3, 18).exp()


class Edges(Family):
    """Level between two edges in each channel, beyond which it falls as exp(-(excess / s)^p).

    Each side has its own s, so uniform, exponential and half-normal noise are limits. Edges place
    the mean far better than least squares did, so it is adjusted here.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.shifts = nn.Linear(inputs // 2, outputs)
        self.stretch = nn.Linear(inputs // 2, 1)
        self.log_widths = nn.Parameter(torch.zeros(outputs))
        self.ends = nn.Parameter(torch.zeros(2))
        self.log_softness = nn.Parameter(torch.zeros(2))
        self.powers = nn.Parameter(torch.zeros(2))
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    @torch.no_grad()
    def adapt(self, residuals: Tensor) -> None:
        levels = torch.tensor([0.002, 0.02, 0.98, 0.998]).to(residuals)
        low, lower, upper, high = residuals.flatten()[:200_000].quantile(levels).tolist()
        self.ends.copy_(torch.tensor([lower, upper]))
        if max(-low, high) > 3:  # one side is a long tail, which begins at the other's edge
            self.ends.copy_(
                torch.tensor([lower, lower + 0.1] if high > 3 else [upper - 0.1, upper])
            )
        self.log_softness.copy_((torch.tensor([lower - low, high - upper]) / 2 + 1e-3).log() / 10)

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        inputs = inputs[:, : self.shifts.in_features]
        log_widths = 0.05 * self.log_widths + 0.2 * self.stretch(inputs)
        softness, powers = self._tails()
        mass = self.ends.diff().abs() + (softness * (1 + 1 / powers).lgamma().exp()).sum()
        log_peak = -self.outputs * mass.log() - log_widths.sum(dim=-1)
        return means + 0.05 * self.shifts(inputs), (-log_widths).exp(), log_peak

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        scaled = (data - prediction[0]).float() * prediction[1]
        softness, powers = self._tails()
        below, above = self.ends.min() - scaled, scaled - self.ends.max()
        low = below > 0
        excess = torch.maximum(below / softness[0], above / softness[1]).clamp(min=1e-6)
        return prediction[2] - (torch.where(low, powers[0], powers[1]) * excess.log()).exp().sum(
            dim=-1
        )

    def _tails(self) -> tuple[Tensor, Tensor]:
        return (10 * self.log_softness).clamp(-6, 2).exp(), 1 + (10 * self.powers - 2).sigmoid()


class Experts(Family):
    """A mixture of Gaussians whose weights, means and covariances depend on the parameters."""

    most_outputs = 12
    components = 4

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.sizes = [1, outputs, outputs, outputs * (outputs - 1) // 2]
        start = torch.zeros(self.components, sum(self.sizes))
        if self.components > 1:  # components must differ to begin with, in place and in size
            start[:, 1 : 1 + outputs] = torch.randn(self.components, outputs) * 0.5 / outputs**0.5
            start[:, 1 + outputs : 1 + 2 * outputs] = torch.linspace(-1, 0.2, self.components)[
                :, None
            ]
        self.constants = nn.Parameter(start.flatten() / 3)
        self.network = Perceptron(inputs, self._varying())
        rows, columns = torch.tril_indices(outputs, outputs, -1)
        self.register_buffer("below", rows * outputs + columns, persistent=False)

    def _varying(self) -> int:
        return self.components * sum(self.sizes)

    def _values(self, inputs: Tensor) -> Tensor:
        """(n, K, values)."""
        return (self.network(inputs) + 3 * self.constants).unflatten(-1, (self.components, -1))

    def predict(self, inputs: Tensor, means: Tensor) -> Prediction:
        logits, shifts, log_scales, couplings = self._values(inputs).split(self.sizes, dim=-1)
        log_scales = _bounded(log_scales)
        square = shifts.new_zeros(*shifts.shape[:-1], self.outputs**2)
        square = square.index_copy(-1, self.get_buffer("below"), couplings)
        # Each output regresses on those before it, and the rest has a scale of its own.
        factors = square.unflatten(-1, (self.outputs, -1)) + torch.eye(self.outputs).to(square)
        log_peaks = logits[..., 0].log_softmax(dim=-1) - log_scales.sum(dim=-1)
        return means, shifts, factors * (-log_scales).exp()[..., None], log_peaks

    def log_density(self, data: Tensor, prediction: Prediction) -> Tensor:
        centres, shifts, factors, log_peaks = prediction
        offsets = (data - centres).float()[..., None, :] - shifts
        if offsets.shape[:-1] == factors.shape[:-2]:
            white = (factors * offsets[..., None, :]).sum(dim=-1)
        else:
            white = torch.einsum("...ij,...j->...i", factors, offsets)
        return log_sum(log_peaks + _standard_normal(white))

    def table(self, data: Tensor, prediction: Prediction) -> Tensor:
        """Every factor meets every datum in one matrix product."""
        centres, shifts, factors, log_peaks = prediction
        origin, rows = centres.mean(dim=0), max(1, 8 * TABLE_BLOCK // factors[..., 0].numel())
        places = (centres - origin).float()[:, None] + shifts
        offsets = -(factors * places[..., None, :]).sum(dim=-1).flatten()
        log_peaks = log_peaks - self.outputs * log(2 * pi) / 2
        blocks = []
        for block in (data - origin).float().split(rows):
            white = torch.addmm(offsets, block, factors.flatten(0, -2).T).view(-1, *shifts.shape)
            blocks.append(log_sum(log_peaks - white.square().sum(dim=-1) / 2))
        return torch.cat(blocks)


class Covariance(Experts):
    """One Gaussian, whose whole covariance depends on the parameters."""

    most_outputs = 24
    components = 1


class FixedMixture(Experts):
    """Noise of any fixed shape, which the parameters only move."""

    components = 8

    def _varying(self) -> int:
        return self.outputs

    def _values(self, inputs: Tensor) -> Tensor:
        shift = nn.functional.pad(0.1 * self.network(inputs), (1, sum(self.sizes[2:])))
        return shift[..., None, :] + 3 * self.constants.view(self.components, -1)


FAMILIES: dict[str, type[Family]] = {
    "gaussian": FixedGaussian,
    "channels": Channels,
    "series": Series,
    "autoregression": Autoregression,
    "counts": LearntCounts,
    "edges": Edges,
    "covariance": Covariance,
    "mixture": FixedMixture,
    "experts": Experts,
}


def log_sum(terms: Tensor) -> Tensor:
    """Of the exponentials along the last axis. The clamp avoids underflow, which is slow."""
    top = terms.detach().amax(dim=-1, keepdim=True)
    return top[..., 0] + (terms - top).float().clamp(min=-40).exp().sum(dim=-1).log()


def _standard_normal(white: Tensor) -> Tensor:
    return -0.5 * (white.square().sum(dim=-1) + white.shape[-1] * log(2 * pi))


def _bounded(log_scales: Tensor) -> Tensor:
    """Keeps a density finite on data that repeat exactly."""
    return log_scales.clamp(-LOG_SCALE_LIMIT, LOG_SCALE_LIMIT)
