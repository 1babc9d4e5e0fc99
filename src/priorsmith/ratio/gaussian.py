"""Simulations as a learnt mean plus Gaussian noise, along the few axes in which the mean moves."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from priorsmith.core.arrays import Array
from priorsmith.information.geometry import principal_frame
from priorsmith.ratio.descent import Training, clearly_better
from priorsmith.ratio.layers import Perceptron, double, single
from priorsmith.ratio.regression import fit_mean
from priorsmith.ratio.waves import wave_features

_THINNEST = 0.1  # noise widths: an axis along which the mean moves less is dropped
_MOST_AXES = 32
_SAMPLE = 4000


class GaussianFit:
    """Fitted to the first `training` rows of `inputs` (n, 2d) and `data` (n, m), which all vary."""

    def __init__(self, inputs: Array, data: Array, training: int, rng: np.random.Generator) -> None:
        self._fit = fit_mean(inputs, data, training, rng, torch.device("cpu"))[0]
        # In float64, so that solvers can take finite differences.
        self._network = None if self._fit.network is None else deepcopy(self._fit.network).double()
        self._finer: _AxesFit | None = None
        white = self._whiten(self.means(inputs[:_SAMPLE]))
        self._frame = principal_frame(white, _THINNEST, _MOST_AXES)
        projected, centres = self.project(data), self.project(self.means(inputs))
        finer = _AxesFit(inputs, projected, training, rng)
        losses = [
            ((projected - fit)[training:] ** 2).sum(axis=1) for fit in (finer(inputs), centres)
        ]
        if clearly_better(losses[0], losses[1], errors=1):
            self._finer = finer

    def means(self, inputs: Array) -> Array:
        """(n, 2d) -> (n, m), in the data's units."""
        features = inputs
        if self._network is not None:
            with torch.no_grad():
                features = self._network.features(double(inputs)).numpy()
        if self._fit.frequencies is not None:
            waves = wave_features(inputs[:, inputs.shape[1] // 2 :], self._fit.frequencies)
            features = np.hstack([features, waves])
        means = self._fit.centre + features @ self._fit.slopes
        if self._finer is None:
            return means
        change = self._finer(inputs) - self.project(means)
        return means + self._fit.whitener.undo(change @ self._frame.axes.T)

    def project(self, data: Array) -> Array:
        """Data or means (n, m) -> (n, k), in which the noise is standard normal."""
        return self._frame(self._whiten(data))

    def _whiten(self, data: Array) -> Array:
        return self._fit.whitener(data - self._fit.centre)


class _AxesFit:
    """A second fit of the mean, along its few axes alone, that goes on for the smallest gains.

    The atom solver seeks out errors of a tenth of the noise, which a posterior would not feel.
    """

    def __init__(
        self, inputs: Array, values: Array, training: int, rng: np.random.Generator
    ) -> None:
        self._network = Perceptron(inputs.shape[1], values.shape[1], depth=2)
        self._scales = values.std(axis=0) ** 0.5
        points, targets, scales = single(inputs), single(values), single(self._scales)

        def loss(rows: Tensor | slice) -> Tensor:
            return (self._network(points[rows]) * scales - targets[rows]).square().sum(dim=1).mean()

        held_out = slice(training, None)
        Training(
            self._network,
            loss,
            lambda: loss(held_out),
            training,
            rng,
            learning_rate=0.02,
            resolution=4e-4,
        ).run()
        self._network.double()

    @torch.no_grad()
    def __call__(self, inputs: Array) -> Array:
        return self._network(double(inputs)).numpy() * self._scales
