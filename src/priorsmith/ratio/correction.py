"""The classifier that corrects a learnt likelihood's ratio."""

from collections.abc import Callable
from math import log, prod

import torch
from torch import Tensor, nn

from priorsmith.core.errors import InputError
from priorsmith.models.function import describe_exception
from priorsmith.ratio.layers import Perceptron
from priorsmith.ratio.views import Shape

# factory(number of data, number of parameters) -> a module with swyft's forward(A, B)
NetworkFactory = Callable[[int, int], nn.Module]
COMPRESSED = 16


class Correction(nn.Module):
    """log r = α ℓ + network(θ, x, residual, asinh ℓ), which starts as ℓ, the likelihood's own."""

    centre: Tensor
    scales: Tensor
    directions: Tensor
    compression: Tensor

    def __init__(
        self, inputs: int, outputs: int, network: NetworkFactory | None, shape: Shape = ()
    ) -> None:
        """A `network` sees data of this `shape` that follow the `outputs`, or else those."""
        super().__init__()
        self._shape = shape
        kept = min(outputs, COMPRESSED)
        self.register_buffer("centre", torch.zeros(outputs, dtype=torch.float64))
        self.register_buffer("scales", torch.ones(outputs, dtype=torch.float64))
        self.register_buffer("directions", torch.eye(outputs, kept, dtype=torch.float64))
        self.register_buffer("compression", torch.eye(outputs, kept, dtype=torch.float64))
        self.log_alpha = nn.Parameter(torch.tensor(0.0))
        self.own = network and _UsersNetwork(network, inputs // 2, prod(shape or [outputs]))
        if network is None:
            # No linear compression sees information that lies in products of the data.
            self.embedding = Perceptron(outputs, 8, width=32, depth=2) if outputs > kept else None
            embedded = 0 if self.embedding is None else 8
            self.network = Perceptron(inputs + 2 * kept + embedded + 1, 1)
        if network is None and self.embedding is not None:
            nn.init.normal_(self.embedding.readout.weight, std=0.01)

    def adapt(self, data: Tensor, centres: Tensor) -> None:
        """Compress along the directions in which the predicted `centres` (n, m) vary the most."""
        self.centre.copy_(data.mean(dim=0))
        self.scales.copy_(data.std(dim=0).clamp(min=1e-6))
        if len(self.centre) > COMPRESSED:
            axes = torch.linalg.svd(centres[:500] - centres.mean(dim=0), full_matrices=False).Vh
            self.directions.zero_()[:, : len(axes[:COMPRESSED])] = axes[:COMPRESSED].T
        self.compression.copy_(
            self.directions / (data @ self.directions).std(dim=0).clamp(min=1e-6)
        )

    def forward(self, data: Tensor, inputs: Tensor, centres: Tensor, base: Tensor) -> Tensor:
        """(n,) for n `inputs`. `data` has n rows or one."""
        data, shown = data.tensor_split([len(self.centre)], dim=1)
        centred = data - self.centre
        standard = _tame(centred / self.scales)
        if self.own is not None:
            seen = shown.float().unflatten(1, self._shape) if self._shape else standard
            change = self.own(
                seen.expand(len(inputs), *seen.shape[1:]), inputs[:, inputs.shape[1] // 2 :].float()
            )
        else:
            summaries = [_tame(centred @ self.compression)]
            if self.embedding is not None:
                summaries.append(self.embedding(standard))
            features = [
                inputs.float(),
                *(summary.expand(len(inputs), -1) for summary in summaries),
                _tame((data - centres) @ self.directions),
                base.asinh().float()[:, None] / 2,
            ]
            change = self.network(torch.cat(features, dim=1))[:, 0]
        return self.log_alpha.clamp(max=log(2)).exp() * base + change


class _UsersNetwork(nn.Module):
    """Sees standardised data as A["x"] and parameters as B["z"]."""

    def __init__(self, factory: NetworkFactory, parameters: int, outputs: int) -> None:
        super().__init__()
        self.module = factory(outputs, parameters)
        if not isinstance(self.module, nn.Module):
            raise InputError(
                f"`network` must return a torch module, not {type(self.module).__name__}"
            )
        self.gain = nn.Parameter(torch.tensor(0.0))  # so that training starts from the likelihood

    def forward(self, data: Tensor, parameters: Tensor) -> Tensor:
        output = self.module({"x": data}, {"z": parameters})
        entries = list(output.values()) if isinstance(output, dict) else output
        entries = entries if isinstance(entries, list | tuple) else [entries]
        # swyft lets a network return several estimates, and things that are none, side by side.
        columns = [entry.logratios for entry in entries if hasattr(entry, "logratios")] or entries
        for column in columns:
            if not isinstance(column, Tensor) or column.shape[:1] != parameters.shape[:1]:
                found = tuple(column.shape) if isinstance(column, Tensor) else type(column).__name__
                raise InputError(
                    f"`network` must give {len(parameters)} log-ratios, one for each pair, "
                    f"not {found}"
                )
        joined = torch.cat([column.reshape(len(parameters), -1) for column in columns], dim=1)
        return 5 * self.gain * joined.sum(dim=1)


def try_network(factory: NetworkFactory, parameters: int, shape: Shape) -> None:
    """Refuse a user's network that cannot be made or called, before any training."""
    try:
        _UsersNetwork(factory, parameters, prod(shape))(
            torch.randn(4, *shape), torch.randn(4, parameters)
        )
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"`network` raised {describe_exception(error)}") from error


def _tame(values: Tensor) -> Tensor:
    """Linear for ordinary values, and logarithmic for outliers."""
    scaled = values.float() / 2
    return 2 * scaled.sign() * (scaled.abs() + (1 + scaled * scaled).sqrt()).log()
