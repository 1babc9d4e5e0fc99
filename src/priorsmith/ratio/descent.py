"""The one training loop: minibatches, averaged weights, and the best of them on held-out data."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.ratio.optimizer import Soap

MAX_STEPS = 6000
SETBACKS = 5  # checks without progress, each of which halves the learning rate


class Training:
    """Trains `module` in place, and can be resumed.

    `batch_loss` maps row numbers below `rows` to a scalar. `held_out_loss` gives the scalar that
    decides when to stop; gains in it below `resolution` are no progress, and a module that never
    makes any is given up after `hope` checks. After each `run` the module holds the best weights
    so far, which may be those that it came with.
    """

    def __init__(
        self,
        module: nn.Module,
        batch_loss: Callable[[Tensor], Tensor],
        held_out_loss: Callable[[], Tensor],
        rows: int,
        rng: np.random.Generator,
        *,
        learning_rate: float = 0.01,
        resolution: float = 1e-3,
        batch_size: int = 256,
        hope: int = SETBACKS,
    ) -> None:
        self.module = module
        self._batch_loss, self._held_out_loss = batch_loss, held_out_loss
        self._rows, self._rng, self._resolution = rows, rng, resolution
        self._batch_size = min(rows, batch_size * (2 if rows > 4000 else 1))
        self._interval = int(np.clip(rows // self._batch_size, 20, 100))
        self._parameters = [p for p in module.parameters() if p.requires_grad]
        self._optimizer = Soap(self._parameters, learning_rate)
        self._order = np.empty(0, dtype=int)
        self._steps = self._setbacks = 0
        self._patience = hope
        self.best_loss = self._evaluate()
        self._best = self._latest = self._state()
        self._history = [(0.0, np.nan, self.best_loss)]

    @property
    def history(self) -> Array:
        """(checks, 3): the step, the mean loss of the batches before it, and the held-out loss."""
        return np.array(self._history)

    def run(self, steps: int = MAX_STEPS) -> "Training":
        """Go on to `steps` in all, or until the held-out loss has stopped falling."""
        with progress("training") as bar, torch.enable_grad():
            while self._steps < steps and self._setbacks < self._patience:
                self.module.load_state_dict(self._latest)
                self._check(self._advance())
                bar.update(self._interval)
        self.module.load_state_dict(self._best)
        return self

    def _advance(self) -> float:
        """One interval of steps. The module is left with a running average of its weights."""
        self.module.train()
        average = [parameter.detach().clone() for parameter in self._parameters]
        losses = []
        for step in range(self._interval):
            losses.append(self._step())
            with torch.no_grad():
                torch._foreach_lerp_(average, list(self._parameters), 2 / (step + 2))
        self._steps += self._interval
        self._latest = self._state()
        with torch.no_grad():
            torch._foreach_copy_(list(self._parameters), average)
        return float(np.mean(losses))

    def _step(self) -> float:
        if len(self._order) < self._batch_size:
            self._order = self._rng.permutation(self._rows)
        batch, self._order = np.split(self._order, [self._batch_size])
        loss = self._batch_loss(torch.as_tensor(batch, device=self._parameters[0].device))
        gradients = list(torch.autograd.grad(loss, self._parameters, materialize_grads=True))
        size = float(torch.stack(torch._foreach_norm(gradients)).norm())
        if 0 < size < np.inf:  # at unit length, no wild simulation can throw the weights
            self._optimizer.step(list(torch._foreach_div(gradients, size)))
        return float(loss.detach())

    def _check(self, training_loss: float) -> None:
        loss = self._evaluate()
        self._history.append((self._steps, training_loss, loss))
        if loss < self.best_loss - self._resolution:
            self._patience = SETBACKS
        else:
            self._setbacks += 1
            self._optimizer.learning_rate /= 2
        if loss < self.best_loss:
            self.best_loss, self._best = loss, self._state()

    @torch.no_grad()
    def _evaluate(self) -> float:
        self.module.eval()
        return float(self._held_out_loss())

    def _state(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.module.state_dict().items()}


def clearly_better(losses: Array, rival: Array, errors: float = 2.0) -> bool:
    """Whether held-out `losses` (n,) beat `rival`'s by so many standard errors.

    A few huge gains would hide in their own variance, so the test is repeated with them capped.
    """
    gains = rival - losses
    trials = gains, gains.clip(max=np.quantile(gains, 0.8))
    return any(gain.mean() > errors * gain.std() / np.sqrt(len(gain)) for gain in trials)
