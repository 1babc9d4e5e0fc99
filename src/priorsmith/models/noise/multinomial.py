"""Multinomial noise: a fixed number of trials, each falling into one of the outputs."""

import numpy as np
from scipy.special import gammaln, xlogy

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.counts import ROUNDING, Counts, checked_trials, deviance, finite_log
from priorsmith.models.noise.base import Noise, Outcomes
from priorsmith.models.noise.poisson import Poisson


class Multinomial(Counts):
    """x ~ Multinomial(`trials`, y)."""

    expects = "probabilities in [0, 1] that add up to one"

    def __init__(self, trials: int) -> None:
        if isinstance(trials, str) or np.ndim(trials):
            raise InputError("`trials` is the total of the data: give one whole number")
        self.trials = self.most = checked_trials(trials)

    def part(self, kept: Array) -> Noise:
        raise InputError(
            "multinomial counts cannot be missing, since they add up to `trials`. "
            "Join the categories that were not counted into one output"
        )

    def accepts(self, predictions: Array) -> Array:
        total = predictions.sum(axis=-1)
        return (predictions >= -ROUNDING).all(axis=-1) & (np.abs(total - 1) <= 1e-6)

    def clean(self, predictions: Array) -> Array:
        positive = predictions.clip(min=0)
        return positive / positive.sum(axis=-1, keepdims=True)

    def check_outputs(self, outputs: int) -> None:
        if outputs < 2:
            raise InputError("multinomial noise needs two outputs or more; for one, use binomial")

    def check_data(self, data: Array) -> None:
        super().check_data(data)
        if data.sum() != self.trials:
            raise InputError(
                f"the observation adds up to {data.sum():g}, but `trials` is {self.trials}"
            )

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return rng.multinomial(self.trials, predictions).astype(float)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        return xlogy(data, predictions).sum(axis=-1) + self.log_base(data)

    def embed(self, predictions: Array) -> Array:
        return 2 * np.sqrt(self.trials * predictions)

    def unembed(self, embedded: Array) -> Array:
        return embedded**2 / (4 * self.trials)

    def residuals(self, data: Array, predictions: Array) -> Array:
        mean = self.mean(predictions)
        return np.sign(data - mean) * np.sqrt(deviance(data, mean))

    def mean(self, predictions: Array) -> Array:
        return self.trials * predictions

    def natural(self, predictions: Array) -> tuple[Array, Array]:
        return finite_log(predictions), np.zeros(predictions.shape[:-1])

    def log_base(self, data: Array) -> Array:
        return gammaln(self.trials + 1) - gammaln(data + 1).sum(axis=-1)

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        """Poisson counts from the normals, then trials added or removed at random to fit.

        Given their total, Poisson counts are multinomial, and both changes keep them so.
        """
        counts = Poisson().draw(self.mean(prediction), normals, rng).astype(np.int64)
        excess = counts.sum(axis=1) - self.trials
        added = rng.multinomial((-excess).clip(min=0), prediction)
        over = np.flatnonzero(excess > 0)
        to_remove, others = excess[over], excess[over] + self.trials
        for column in counts.T:
            others = others - column[over]
            removed = rng.hypergeometric(column[over], others, to_remove)
            column[over] -= removed
            to_remove = to_remove - removed
        return (counts + added).astype(float)

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        """Every way to share the trials within the limits, built up one output at a time."""
        nodes = np.zeros((1, 0))
        for i in range(len(low)):
            left = self.trials - nodes.sum(axis=1)
            least = np.maximum(low[i], left - high[i + 1 :].sum())
            ways = (np.minimum(high[i], left - low[i + 1 :].sum()) - least + 1).astype(int)
            if ways.sum() * len(low) > 10 * limit or ways.sum() > limit:
                return None
            parent = np.repeat(np.arange(len(nodes)), ways)
            rank = np.arange(len(parent)) - (np.cumsum(ways) - ways)[parent]
            nodes = np.column_stack([nodes[parent], least[parent] + rank])
        return [Outcomes(slice(None), nodes, np.zeros(len(nodes)))]
