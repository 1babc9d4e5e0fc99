"""Learns a `Critic` in stages, each of which stays only if held-out simulations gain by it."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.critic import Critic, DataSide, ParameterSide
from priorsmith.ratio.descent import Training, clearly_better
from priorsmith.ratio.encoding import Encoder
from priorsmith.ratio.gaussian import GaussianFit
from priorsmith.ratio.layers import as_array, double, repeatable, single
from priorsmith.ratio.whitening import independent_columns

HELD_OUT = 0.15
_MOST_HELD_OUT = 6000
_CONTRASTS = 600  # parameter points from which a held-out datum must pick its own
_FEWEST_FOR_A_MEAN = 40
_MOST_MARGINS = 128  # columns
_OUTLIER = 6.0  # noise widths beyond the range of the means
_LEAST_GAIN = 0.001  # nats for each axis, below which the simpler stage is as good


class FactoredRatio:
    """Learnt from `inputs` (n, 2d), as `fit_mean` takes them, and `data` (n, m).

    A row that is not finite is an outcome like any other. `stage` is "gaussian" if `centres` and
    `project` say all that is known, and otherwise "quasi-likelihood" or "networks".
    """

    def __init__(self, inputs: Array, data: Array, seed: int) -> None:
        rng = generator(seed, "factored")
        order = rng.permutation(len(data))
        inputs, data = inputs[order], data[order]
        training = len(data) - min(max(2, int(HELD_OUT * len(data))), _MOST_HELD_OUT)
        with repeatable(child_seed(seed, "weights")):
            self._frame = _Frame(inputs, data, training, rng)
            sides = self._frame.parameter_side(inputs, single), self._frame.data_side(data, single)
            self.stage, self._critic = _train(*sides, training, rng)
        self._critic.double()

    def centres(self, inputs: Array) -> Array:
        """The mean (n, k), in the coordinates of `project`."""
        return self._frame.parameter_side(inputs, double).centres.numpy()

    def project(self, data: Array) -> Array:
        """(n, m) -> (n, k), in which the noise is standard normal."""
        return self._frame.data_side(data, double).centres.numpy()

    @torch.no_grad()
    def natural(self, inputs: Array) -> tuple[Array, Array]:
        """η (n, r) and b (n,)."""
        natural, offsets = self._critic.natural(self._frame.parameter_side(inputs, double))
        return natural.numpy(), offsets.numpy()

    @torch.no_grad()
    def statistics(self, data: Array) -> Array:
        """T (n, r)."""
        return self._critic.statistics(self._frame.data_side(data, double)).numpy()


class _Frame:
    """What the critic sees of parameters and of data."""

    def __init__(self, inputs: Array, data: Array, training: int, rng: np.random.Generator) -> None:
        self._encoder = Encoder(data)
        succeeded = ~failed_rows(data)
        fitted = int(succeeded[:training].sum())
        enough = fitted >= _FEWEST_FOR_A_MEAN and succeeded[training:].sum() > 1
        self._columns = independent_columns(data[succeeded]) if enough else np.arange(0)
        self.gaussian: GaussianFit | None = None
        if not len(self._columns):
            return
        inputs, data = inputs[succeeded], data[np.ix_(succeeded, self._columns)]
        self.gaussian = GaussianFit(inputs, data, fitted, rng)
        means = self.gaussian.means(inputs)
        centres = self.gaussian.project(means)
        self._range = centres.min(axis=0) - _OUTLIER, centres.max(axis=0) + _OUTLIER
        self._centre, self._edges = (
            data.mean(axis=0),
            np.stack([data.min(axis=0), data.max(axis=0)]),
        )
        # In these units a column's variance equals its distance from an edge, as a count's does.
        variances = np.maximum(((data - means) ** 2).mean(axis=0), 1e-6 * data.var(axis=0))
        self._units = (self._centre - self._edges) / variances

    def parameter_side(self, inputs: Array, tensor: Callable[[Array], Tensor]) -> ParameterSide:
        if self.gaussian is None:
            return ParameterSide(tensor(inputs), *map(tensor, _nothing(len(inputs))))
        means = self.gaussian.means(inputs)
        return ParameterSide(
            *map(tensor, (inputs, self.gaussian.project(means), self._margins(means)))
        )

    def data_side(self, data: Array, tensor: Callable[[Array], Tensor]) -> DataSide:
        features = self._encoder(data)
        if self.gaussian is None:
            return DataSide(tensor(features), *map(tensor, _nothing(len(data))))
        data = self._filled(data)
        centres = self.gaussian.project(data).clip(*self._range)
        features = np.hstack([features, 6 * centres / (self._range[1] - self._range[0])])
        return DataSide(*map(tensor, (features, centres, self._margins(data))))

    def _filled(self, data: Array) -> Array:
        return np.where(failed_rows(data)[:, None], self._centre, data[:, self._columns])

    def _margins(self, values: Array) -> Array:
        margins = (values[:, None] - self._edges) * self._units
        return margins[..., : len(self._columns) * (len(self._columns) <= _MOST_MARGINS)]


def _nothing(rows: int) -> tuple[Array, Array]:
    """The centres and margins of data that have no mean to learn."""
    return np.zeros((rows, 1)), np.zeros((rows, 2, 0))


def _train(
    parameters: ParameterSide, data: DataSide, training: int, rng: np.random.Generator
) -> tuple[str, Critic]:
    rows, axes = parameters.centres.shape
    spread = max(1.0, float(parameters.centres[:, 0].std()))
    critic = Critic(parameters.inputs.shape[1], data.features.shape[1], axes, spread)
    blocks = torch.arange(training, rows).tensor_split(-((training - rows) // _CONTRASTS))

    def losses(rows: Tensor) -> Tensor:
        return critic(
            ParameterSide(*(part[rows] for part in parameters)),
            DataSide(*(part[rows] for part in data)),
        )

    @torch.no_grad()
    def held_out() -> Tensor:
        return torch.cat([losses(block) for block in blocks])

    best = "gaussian", deepcopy(critic), as_array(held_out())
    for stage, rate in (("quasi-likelihood", 0.1), ("networks", 0.01)):
        critic.flexible = stage == "networks"
        Training(
            critic,
            lambda rows: losses(rows).mean(),
            lambda: held_out().mean(),
            training,
            rng,
            learning_rate=rate,
            resolution=5e-4,
        ).run()
        trial = as_array(held_out())
        if clearly_better(trial + _LEAST_GAIN * axes, best[2], errors=1):
            best = stage, deepcopy(critic), trial
    return best[:2]
