"""A trained estimator of log r(x, θ) = log p(x | θ) - log p(x). Evaluating it needs no swyft."""

from collections.abc import Callable
from math import log

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.ratio.correction import Correction, NetworkFactory
from priorsmith.ratio.families import Prediction
from priorsmith.ratio.layers import Perceptron, as_array, double, load_weights
from priorsmith.ratio.likelihood import Likelihood
from priorsmith.ratio.trained import TrainedRatio

BLOCK = 2048  # pairs at a time, and fewer of long data
HOPELESS = -1e9  # a log-ratio


class RatioEstimator(nn.Module):
    """The learnt likelihood over its mean on the proposal, with a classifier's correction.

    The ratio is that of simulations that succeed; `for_observation` adds their chance of doing so.
    """

    lowest_marginal: Tensor
    farthest: Tensor  # the largest squared residual at which the networks are believed
    sharpness: Tensor  # below one if held-out simulations showed overconfidence

    def __init__(self, trained: TrainedRatio, network: NetworkFactory | None = None) -> None:
        super().__init__()
        self.trained = trained
        inputs, outputs = 2 * trained.reference.shape[1], len(trained.noise_frame.columns)
        parts = trained.parts
        self.likelihood = Likelihood(inputs, outputs, trained.family, "curvature" in parts)
        self.correction = Correction(inputs, outputs, network) if "correction" in parts else None
        self.survival = Perceptron(inputs, 1) if "survival" in parts else None
        self.register_buffer("lowest_marginal", torch.tensor(-np.inf, dtype=torch.float64))
        self.register_buffer("farthest", torch.tensor(np.inf, dtype=torch.float64))
        self.register_buffer("sharpness", torch.tensor(1.0, dtype=torch.float64))
        if trained.weights:
            load_weights(self, trained.weights)
        self.eval()

    def inputs(self, parameters: Array) -> Tensor:
        return double(self.trained.parameter_frame(parameters), self.lowest_marginal.device)

    def encode(self, data: Array) -> Tensor:
        return double(self.trained.noise_frame(data), self.lowest_marginal.device)

    @torch.no_grad()
    def log_marginal(self, data: Tensor) -> Tensor:
        """(n,) the likelihood's log p(x). Its floor keeps log r precise when no draw fits."""
        prediction = self.likelihood.predict(self.inputs(self.trained.reference))
        tables = (self.likelihood.noise.table(rows, prediction) for rows in data.split(256))
        log_sums = torch.cat([_log_sum(table) for table in tables])
        return torch.maximum(log_sums - log(len(prediction[0])), self.lowest_marginal)

    def forward(self, data: Tensor, log_marginal: Tensor, inputs: Tensor) -> Tensor:
        """log r (n,) of n pairs, or of one datum with n `inputs`."""
        with torch.no_grad():
            prediction = self.likelihood.predict(inputs)
        return self.from_prediction(data, log_marginal, inputs, prediction)

    def from_prediction(
        self, data: Tensor, log_marginal: Tensor, inputs: Tensor, prediction: Prediction
    ) -> Tensor:
        with torch.no_grad():
            base = self.likelihood.noise.log_density(data, prediction).double() - log_marginal
        if self.correction is not None:
            base = self.correction(data, inputs, prediction[0], base)
        return self.sharpness * base

    @torch.no_grad()
    def log_density(self, data: Array, parameters: Array) -> Array:
        """(n,) the uncorrected log p(x | θ) of each pair, up to a constant."""
        prediction = self.likelihood.predict(self.inputs(parameters))
        return as_array(self.likelihood.noise.log_density(self.encode(data), prediction))

    def for_data(self, data: Array) -> Callable[[Array], Array]:
        """θ (n, d) -> log r (n,), paired row by row with `data` (n, m)."""
        encoded = self.encode(data)
        log_marginal = self.log_marginal(encoded)
        return torch.no_grad()(
            lambda theta: as_array(self(encoded, log_marginal, self.inputs(theta)))
        )

    @torch.no_grad()
    def table(self, data: Array, parameters: Array) -> Array:
        """(n, R): log r of each of n data with each of R parameter points."""
        encoded, inputs = self.encode(data), self.inputs(parameters)
        log_marginal, prediction = self.log_marginal(encoded), self.likelihood.predict(inputs)
        table = self.likelihood.noise.table(encoded, prediction).double() - log_marginal[:, None]
        if self.correction is not None:
            for row, base in enumerate(table):
                table[row] = self.correction(encoded[row : row + 1], inputs, prediction[0], base)
        return as_array(self.sharpness * table)

    def for_observation(self, observation: Array) -> Callable[[Array], Array]:
        """θ (n, d) -> (n,), the log of the posterior over the prior, up to a constant.

        Residuals far beyond any in training are ranked by their size alone. There, a slight change
        in the noise's learnt shape would outweigh the fit, and lead a sampler astray.
        """
        encoded = self.encode(observation[None])
        log_marginal = self.log_marginal(encoded)
        block = BLOCK // (1 + encoded.shape[1] // 1000)

        @torch.no_grad()
        def log_ratio(parameters: Array) -> Array:
            values = []
            for inputs in self.inputs(parameters).split(block):
                prediction = self.likelihood.predict(inputs)
                value = self.from_prediction(encoded, log_marginal, inputs, prediction)
                squares = (encoded - prediction[0]).square().sum(dim=1)
                value = value.where(
                    (squares < self.farthest) & (value > HOPELESS), HOPELESS - squares / 2
                )
                if self.survival is not None:
                    value += nn.functional.logsigmoid(self.survival(inputs.float())[:, 0])
                values.append(value)
            return as_array(torch.cat(values))

        return log_ratio


def _log_sum(table: Tensor) -> Tensor:
    """Of each row's exponentials. The clamp avoids underflow, which is slow."""
    top = table.amax(dim=1, keepdim=True)
    return top[:, 0].double() + (table - top).float().clamp(min=-40).exp().sum(dim=1).log()
