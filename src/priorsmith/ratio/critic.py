"""log r = η(θ)·T(x) - b(θ), up to a term in x: the table over all pairs is one matrix product."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from priorsmith.ratio.layers import Perceptron

RANK = 8


class ParameterSide(NamedTuple):
    inputs: Tensor  # (n, 2d)
    centres: Tensor  # (n, k) the mean, in noise widths
    margins: Tensor  # (n, 2, c) the mean's distance from the floor and the ceiling of each column


class DataSide(NamedTuple):
    features: Tensor  # (n, f)
    centres: Tensor  # (n, k)
    margins: Tensor  # (n, 2, c)


class Critic(nn.Module):
    """A weighted sum of three quasi-likelihoods about the learnt mean, and then two networks.

    One has Gaussian noise. In the others the variance grows with the distance from the data's
    floor, or from their ceiling, as Poisson's does from zero. Both together are the binomial.
    """

    def __init__(self, inputs: int, features: int, axes: int, spread: float) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.tensor([1.0, 0.0, 0.0]))
        self.log_softness = nn.Parameter(torch.tensor(-2.0))
        self.of_parameters = Perceptron(inputs, RANK + 1, depth=2)
        self.of_data = Perceptron(features, axes + RANK, depth=2)
        self.flexible = False  # whether the networks take part
        self._spread = spread
        # Were both networks to start at zero, neither would have a gradient.
        nn.init.normal_(self.of_parameters.readout.weight[1:], std=0.1)

    def natural(self, side: ParameterSide) -> tuple[Tensor, Tensor]:
        """η (n, r) and b (n,)."""
        softness = self.log_softness.clamp(-6, 2).exp()
        log_rates = (side.margins / softness).asinh() + (softness / 2).log()
        parts = [side.centres, log_rates.flatten(1)]
        offsets = self.trust[0] * side.centres.square().sum(dim=1) / 2
        offsets = offsets + log_rates.exp().sum(dim=2) @ self.trust[1:]
        if self.flexible:
            added = self.of_parameters(side.inputs)
            parts, offsets = [*parts, added[:, 1:]], offsets + added[:, 0]
        return torch.cat(parts, dim=1), offsets

    def statistics(self, side: DataSide) -> Tensor:
        """T (n, r)."""
        parts = [self.trust[0] * side.centres, (self.trust[1:, None] * side.margins).flatten(1)]
        if self.flexible:
            added = self.of_data(side.features)
            parts = [parts[0] + added[:, RANK:] / self._spread, parts[1], added[:, :RANK]]
        return torch.cat(parts, dim=1)

    def forward(self, parameters: ParameterSide, data: DataSide) -> Tensor:
        """(n,) minus the log chance that each datum picks its own parameters from among the n."""
        natural, offsets = self.natural(parameters)
        logits = torch.addmm(-offsets, self.statistics(data), natural.T)
        return nn.functional.cross_entropy(logits, torch.arange(len(logits)), reduction="none")
