"""Network parts, and the passage between numpy and torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError

WIDTH = 64


class Perceptron(nn.Module):
    """A linear map plus a smooth network, (..., inputs) -> (..., outputs), that starts at zero."""

    def __init__(self, inputs: int, outputs: int, width: int = WIDTH, depth: int = 3) -> None:
        super().__init__()
        sizes = [inputs] + [width] * depth
        self.hidden = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.readout = nn.Linear(inputs + width, outputs)
        for layer in self.hidden.children():
            nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="linear")
        nn.init.zeros_(self.readout.weight)
        nn.init.zeros_(self.readout.bias)

    def features(self, inputs: Tensor) -> Tensor:
        """What the readout sees: the inputs, then the last hidden layer."""
        hidden = inputs
        for layer in self.hidden:
            hidden = nn.functional.silu(layer(hidden))
        return torch.cat([inputs, hidden], dim=-1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.readout(self.features(inputs))


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA device where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"`device` is '{name}', but torch finds no such GPU here; use 'auto'")
    return device


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeded weights, and one thread: sums split over threads round differently."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def single(values: Array, device: torch.device | None = None) -> Tensor:
    return torch.as_tensor(np.ascontiguousarray(values, dtype=np.float32), device=device)


def double(values: Array, device: torch.device | None = None) -> Tensor:
    return torch.as_tensor(np.array(values, dtype=float, order="C"), device=device)


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().astype(float)


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: nn.Module, weights: dict[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
