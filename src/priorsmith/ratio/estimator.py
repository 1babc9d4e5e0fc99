"""A trained estimator of log r(x, θ) = log p(x | θ) - log p(x). Evaluating it needs no swyft."""

from collections.abc import Callable
from functools import cached_property
from math import log

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.ratio.correction import Correction, NetworkFactory
from priorsmith.ratio.families import Prediction, log_sum
from priorsmith.ratio.layers import Perceptron, as_array, double, load_weights
from priorsmith.ratio.likelihood import Likelihood
from priorsmith.ratio.summaries import Summariser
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
        waves = len(trained.weights.get("likelihood.frequencies", ()))
        self.likelihood = Likelihood(inputs, outputs, trained.family, "curvature" in parts, waves)
        shape = trained.shown.columns.shape if trained.shown else ()
        self.correction = (
            Correction(inputs, outputs, network, shape) if "correction" in parts else None
        )
        self._outputs, self._summarise = outputs, Summariser(trained.summaries)
        self._partial = tuple(RatioEstimator(other, network) for other in trained.partial)
        self.survival = Perceptron(inputs, 1) if "survival" in parts else None
        self.register_buffer("lowest_marginal", torch.tensor(-np.inf, dtype=torch.float64))
        self.register_buffer("farthest", torch.tensor(np.inf, dtype=torch.float64))
        self.register_buffer("sharpness", torch.tensor(1.0, dtype=torch.float64))
        if trained.weights:
            load_weights(self, trained.weights)
        self.eval()

    def inputs(self, parameters: Array) -> Tensor:
        return double(self.trained.parameter_frame(parameters), self.lowest_marginal.device)

    def encode(self, data: Array, summaries: Array | None = None) -> Tensor:
        """(n, m) -> (n, k), or (n, rows, k) for independent rows. `summaries` may be known."""
        trained = self.trained
        data = data if trained.present is None else data[:, trained.present]
        summaries = self._summarise(data) if summaries is None else summaries
        encoded = trained.noise_frame(summaries.reshape(-1, summaries.shape[-1]))
        if trained.shown:
            encoded = np.hstack([encoded, trained.shown(data)])
        return double(encoded.reshape(*summaries.shape[:-1], -1), self.lowest_marginal.device)

    def _log_likelihood(self, data: Tensor, prediction: Prediction) -> Tensor:
        noise, data = self.likelihood.noise, data[..., : self._outputs]
        if data.ndim == 2:
            return noise.log_density(data, prediction).double()
        if len(data) == 1:
            return self._likelihood_table(data, prediction)[0]
        by_row = noise.log_density(data, tuple(part[:, None] for part in prediction))
        return by_row.double().sum(dim=1)

    def _likelihood_table(self, data: Tensor, prediction: Prediction) -> Tensor:
        table = self.likelihood.noise.table(data[..., : self._outputs].flatten(0, -2), prediction)
        return table.double().view(len(data), -1, table.shape[1]).sum(dim=1)

    @cached_property
    @torch.no_grad()
    def _reference(self) -> Prediction:
        return self.likelihood.predict(self.inputs(self.trained.reference))

    @torch.no_grad()
    def log_marginal(self, data: Tensor) -> Tensor:
        """(n,) the likelihood's log p(x). Its floor keeps log r precise when no draw fits."""
        prediction = self._reference
        tables = (self._likelihood_table(rows, prediction) for rows in data.split(256))
        log_sums = torch.cat([log_sum(table) for table in tables])
        return torch.maximum(log_sums - log(len(prediction[0])), self.lowest_marginal)

    def from_prediction(
        self, data: Tensor, log_marginal: Tensor, inputs: Tensor, prediction: Prediction
    ) -> Tensor:
        """log r (n,) of n pairs, or of one datum with n `inputs`."""
        with torch.no_grad():
            base = self._log_likelihood(data, prediction) - log_marginal
        if self.correction is not None:
            base = self.correction(data, inputs, prediction[0], base)
        return self.sharpness * base

    @torch.no_grad()
    def log_density(self, data: Array, parameters: Array, summaries: Array | None = None) -> Array:
        """(n,) the uncorrected log p(x | θ) of each pair, up to a constant."""
        prediction = self.likelihood.predict(self.inputs(parameters))
        return as_array(self._log_likelihood(self.encode(data, summaries), prediction))

    @torch.no_grad()
    def residuals(self, data: Array, parameters: Array) -> Array:
        """(n, m) in noise widths, of data that the likelihood sees one by one; 0 for the rest."""
        if not self.trained.has_residuals:
            return np.zeros(data.shape)
        centres = self.likelihood.predict(self.inputs(parameters))[0]
        columns, present = self.trained.noise_frame.columns, self.trained.present
        result = np.zeros((len(centres), data.shape[1]))
        columns = columns if present is None else np.flatnonzero(present)[columns]
        residuals = self.encode(np.nan_to_num(data))[:, : self._outputs] - centres
        if (unseen := self._unseen(data[0])) is not None:
            residuals -= residuals @ unseen @ unseen.T
        result[:, columns] = as_array(residuals)
        return result

    def for_data(self, data: Array, summaries: Array | None = None) -> Callable[[Array], Array]:
        """θ (n, d) -> log r (n,), paired row by row with `data` (n, m)."""
        encoded = self.encode(data, summaries)
        log_marginal = self.log_marginal(encoded)

        @torch.no_grad()
        def log_ratio(parameters: Array) -> Array:
            inputs = self.inputs(parameters)
            prediction = self.likelihood.predict(inputs)
            return as_array(self.from_prediction(encoded, log_marginal, inputs, prediction))

        return log_ratio

    @torch.no_grad()
    def table(self, data: Array, parameters: Array, summaries: Array | None = None) -> Array:
        """(n, R): log r of each of n data with each of R parameter points."""
        encoded, inputs = self.encode(data, summaries), self.inputs(parameters)
        log_marginal, prediction = self.log_marginal(encoded), self.likelihood.predict(inputs)
        table = self._likelihood_table(encoded, prediction) - log_marginal[:, None]
        if self.correction is not None:
            for row, base in enumerate(table):
                table[row] = self.correction(encoded[row : row + 1], inputs, prediction[0], base)
        return as_array(self.sharpness * table)

    def contrasts(
        self, data: Array, parameters: Array, rivals: Array, summaries: Array | None = None
    ) -> Array:
        """(n, 1 + R): log r of n data with their own `parameters`, and then with R `rivals`."""
        summaries = self._summarise(data) if summaries is None else summaries
        own = self.for_data(data, summaries)(parameters)
        return np.nan_to_num(np.column_stack([own, self.table(data, rivals, summaries)]), nan=-1e9)

    def for_each(self, observations: Array, parameters: Array) -> Array:
        """As `table`, for observations that may have gaps, and with the chance of success."""
        if np.isnan(observations).any():
            return np.array([self.for_observation(row)(parameters) for row in observations])
        survival = as_array(self._log_survival(self.inputs(parameters)))
        return self.table(observations, parameters) + survival

    @torch.no_grad()
    def _log_survival(self, inputs: Tensor) -> Tensor:
        if self.survival is None:
            return inputs.new_zeros(len(inputs))
        return nn.functional.logsigmoid(self.survival(inputs.float())[:, 0])

    def reader_of(self, row: Array) -> "RatioEstimator":
        """This estimator, or the partial one that reads the most of a `row` (m,) with gaps."""
        gaps = np.isnan(row)
        able = [e for e in self._partial if not (gaps & e.trained.present).any()]
        if not gaps.any() or self.trained.takes_gaps:
            return self
        if not able:
            raise InputError(
                "no estimator was trained for an observation that lacks these data; make it a row "
                "of the observation, with `rows: separate`"
            )
        return max(able, key=lambda estimator: int(np.asarray(estimator.trained.present).sum()))

    def for_observation(self, observation: Array) -> Callable[[Array], Array]:
        """θ (n, d) -> (n,), the log of the posterior over the prior, up to a constant.

        `observation` is (m,), or (K, m) for independent repeats. NaN is a missing datum.
        """
        rows = np.atleast_2d(observation)
        patterns = np.array([gaps.tobytes().hex() for gaps in np.isnan(rows)])
        alike = (rows[patterns == pattern] for pattern in np.unique(patterns))
        terms = [self.reader_of(part[0])._for_rows(part) for part in alike]
        return lambda parameters: np.sum([term(parameters) for term in terms], axis=0)

    def _for_rows(self, rows: Array) -> Callable[[Array], Array]:
        """Residuals far beyond any in training are ranked by their size alone. There, a slight
        change in the noise's learnt shape would outweigh the fit, and lead a sampler astray.
        """
        encoded, unseen = self.encode(np.nan_to_num(rows)), self._unseen(rows[0])
        log_marginal = self.log_marginal(encoded) * (unseen is None)
        if self.correction is None:  # all the rows at once
            encoded, log_marginal = encoded.flatten(0, -2)[None], log_marginal.sum()[None]
            encoded = encoded[:, 0] if encoded.shape[1] == 1 else encoded
        block = max(BLOCK // (1 + encoded[0].numel() // 1000), 16)

        def of_one(data: Tensor, level: Tensor, inputs: Tensor, prediction: Prediction) -> Tensor:
            centres = prediction[0] if data.ndim == 2 else prediction[0][:, None]
            residuals = data[..., : self._outputs] - centres
            if unseen is not None:
                residuals = residuals - residuals @ unseen @ unseen.T
                return -self.sharpness * residuals.square().flatten(1).sum(dim=1) / 2
            value = self.from_prediction(data, level, inputs, prediction)
            squares = residuals.square().sum(dim=-1).view(len(inputs), -1).mean(dim=1)
            believed = (squares < self.farthest) & (value > HOPELESS)
            return value.where(believed, HOPELESS - squares / 2)

        @torch.inference_mode()
        def log_ratio(parameters: Array) -> Array:
            values = []
            for inputs in self.inputs(parameters).split(block):
                prediction = self.likelihood.predict(inputs)
                pairs = zip(encoded.split(1), log_marginal.split(1), strict=True)
                value = torch.stack([of_one(*pair, inputs, prediction) for pair in pairs]).sum(
                    dim=0
                )
                values.append(value + len(rows) * self._log_survival(inputs))
            return as_array(torch.cat(values))

        return log_ratio

    def _unseen(self, row: Array) -> Tensor | None:
        """An orthonormal basis (k, gaps) of what the gaps in a `row` leave free."""
        frame = self.trained.noise_frame
        if self.trained.present is not None or not np.isnan(row).any():
            return None
        gaps = np.flatnonzero(np.isnan(row[frame.columns]))
        steps = frame.whitener(1.0 * (gaps[:, None] == np.arange(len(frame.columns))))
        return double(np.linalg.qr(steps.T)[0], self.lowest_marginal.device)
