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


class Gaussian(Family):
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


class Counts(Family):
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
        return prediction[2] - (torch.where(low, *powers) * excess.log()).exp().sum(dim=-1)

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


class Mixture(Experts):
    """Noise of any fixed shape, which the parameters only move."""

    components = 8

    def _varying(self) -> int:
        return self.outputs

    def _values(self, inputs: Tensor) -> Tensor:
        shift = nn.functional.pad(0.1 * self.network(inputs), (1, sum(self.sizes[2:])))
        return shift[..., None, :] + 3 * self.constants.view(self.components, -1)


FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "channels": Channels,
    "series": Series,
    "counts": Counts,
    "edges": Edges,
    "covariance": Covariance,
    "mixture": Mixture,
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
