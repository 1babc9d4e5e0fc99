"""SOAP (Vyas et al. 2024): Adam in the eigenbases of each weight matrix's gradients.

On small regressions it needs several times fewer steps than Adam, and a step's cost here is
mostly Python's.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
MEMORY = 0.98
REFRESH = 20  # steps between eigendecompositions
MAX_ROTATED = 160  # a longer side of a matrix keeps its own axes


class _Rotation:
    """The eigenbases of a matrix's gradients, for each of its sides that is worth rotating."""

    def __init__(self, parameter: Tensor) -> None:
        sides = enumerate(parameter.shape if parameter.ndim == 2 else ())
        self.moments = {
            side: parameter.new_zeros(size, size) for side, size in sides if 1 < size <= MAX_ROTATED
        }
        self.bases: dict[int, Tensor] = {}

    def observe(self, gradient: Tensor) -> None:
        for side, moment in self.moments.items():
            rows = gradient.T if side else gradient
            moment.addmm_(rows, rows.T, beta=MEMORY**2)

    def refresh(self) -> None:
        for side, moment in self.moments.items():
            self.bases[side] = torch.linalg.eigh(moment.double())[1].to(moment.dtype)

    def enter(self, matrix: Tensor) -> Tensor:
        for side, basis in self.bases.items():
            matrix = matrix @ basis if side else basis.T @ matrix
        return matrix

    def leave(self, matrix: Tensor) -> Tensor:
        for side, basis in self.bases.items():
            matrix = matrix @ basis.T if side else basis @ matrix
        return matrix


class Soap:
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self.parameters = list(parameters)
        self.learning_rate = learning_rate
        self._rotations = [_Rotation(parameter) for parameter in self.parameters]
        self._sizes = [parameter.numel() for parameter in self.parameters]
        # In one piece each, so that Adam's arithmetic is a few calls however many layers there are.
        self._mean, self._square, self._work = self.parameters[0].new_zeros(3, sum(self._sizes))
        self._means, self._works = self._parts(self._mean), self._parts(self._work)
        self._steps = 0

    @torch.no_grad()
    def step(self, gradients: list[Tensor]) -> None:
        self._update_bases(gradients)
        self._steps += 1
        rotated = [r.enter(g) for r, g in zip(self._rotations, gradients, strict=True)]
        torch._foreach_copy_(self._works, rotated)
        self._mean.lerp_(self._work, 1 - MOMENTUM)
        self._square.lerp_(self._work.square_(), 1 - MEMORY)
        torch.div(self._mean, self._square.sqrt().add_(1e-8), out=self._work)
        self._work.clamp_(-3.0, 3.0)  # a new basis can meet an old, tiny variance
        moves = [r.leave(ratio) for r, ratio in zip(self._rotations, self._works, strict=True)]
        # Leaving the mean's start-up bias in place serves as a warm-up.
        rate = self.learning_rate * (1 - MEMORY**self._steps) ** 0.5
        torch._foreach_add_(self.parameters, moves, alpha=-rate)

    def _parts(self, flat: Tensor) -> list[Tensor]:
        return [a.view_as(b) for a, b in zip(flat.split(self._sizes), self.parameters, strict=True)]

    def _update_bases(self, gradients: list[Tensor]) -> None:
        if self._steps % 2 == 0:
            for rotation, gradient in zip(self._rotations, gradients, strict=True):
                rotation.observe(gradient)
        if self._steps % REFRESH == 2:
            for rotation, mean in zip(self._rotations, self._means, strict=True):
                unrotated = rotation.leave(mean)
                rotation.refresh()
                mean.copy_(rotation.enter(unrotated))
