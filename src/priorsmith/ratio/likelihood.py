"""A learnt likelihood: the mean by regression, and the noise family that held-out data prefer."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.ratio.descent import Training, clearly_better
from priorsmith.ratio.families import FAMILIES, Prediction
from priorsmith.ratio.layers import Perceptron, as_array, double
from priorsmith.ratio.normality import has_couplings, has_shape
from priorsmith.ratio.regression import RESOLUTION, MeanFit, fit_mean
from priorsmith.ratio.trained import NoiseFrame
from priorsmith.ratio.whitening import Whitener, independent_columns

TRIAL_STEPS = 120  # each family has this many, and the best goes on


class Likelihood(nn.Module):
    """log p(x | θ), for θ in a `ParameterFrame` and x in a `NoiseFrame`, both in float64."""

    slopes: Tensor
    intercept: Tensor

    def __init__(self, inputs: int, outputs: int, family: str, curved: bool) -> None:
        super().__init__()
        self.curvature = Perceptron(inputs, 1) if curved else None
        features = self.curvature.readout.in_features if self.curvature else inputs
        self.register_buffer("slopes", torch.zeros(features, outputs, dtype=torch.float64))
        self.register_buffer("intercept", torch.zeros(outputs, dtype=torch.float64))
        self.noise = FAMILIES[family](inputs, outputs)

    def means(self, inputs: Tensor) -> Tensor:
        if self.curvature is not None:
            hidden = self.curvature.features(inputs.float())[:, inputs.shape[1] :]
            inputs = torch.cat([inputs, hidden], dim=1)
        return torch.addmm(self.intercept, inputs, self.slopes)

    def predict(self, inputs: Tensor) -> Prediction:
        return self.noise.predict(inputs.float(), self.means(inputs))


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    likelihood: Likelihood
    frame: NoiseFrame
    family: str
    scores: dict[str, float]
    histories: dict[str, Array]


def fit_likelihood(
    inputs: Array,
    data: Array,
    training: int,
    family: str,
    rng: np.random.Generator,
    device: torch.device,
) -> LikelihoodFit:
    """Fit the first `training` rows of `inputs` (n, 2d) and `data` (n, m); the rest choose."""
    columns = independent_columns(data)
    data = data[:, columns]
    whole = (data == np.round(data)).all(axis=0)
    # Spread over its unit cell, a whole number has a density that equals its probability.
    spread = data + whole * rng.uniform(-0.5, 0.5, data.shape)
    # A trace of noise gives the output of a deterministic simulator a density too.
    spread = spread + RESOLUTION * np.abs(data).max(axis=0) * rng.standard_normal(data.shape)
    mean, history = fit_mean(inputs, spread, training, rng, device)
    counts = bool(whole.all() and data.min() >= 0)
    names = _candidates(family, len(columns), counts)
    if family == "auto":
        names = _promising(names, mean.residuals, inputs[:, : inputs.shape[1] // 2])
    tensor = double(inputs, device)
    trials = {
        name: _Trial(
            name, mean, columns, tensor, data if name == "counts" else spread, training, rng
        )
        for name in names
    }
    name = _choose(trials)
    chosen = trials[name]
    histories = {"mean": history} | ({"noise": chosen.trainer.history} if chosen.trainer else {})
    scores = {name: -float(trial.losses.mean()) for name, trial in trials.items()}
    return LikelihoodFit(chosen.likelihood, chosen.frame, name, scores, histories)


def _promising(names: list[str], residuals: Array, inputs: Array) -> list[str]:
    if has_couplings(residuals, inputs):
        return names
    if has_shape(residuals, inputs):
        return [name for name in names if name != "series"]
    return [name for name in names if name in ("gaussian", "counts")]


def _choose(trials: dict[str, "_Trial"]) -> str:
    """The best after a short trial trains on, and must then clearly beat the plain Gaussian."""
    for trial in trials.values():
        trial.train(TRIAL_STEPS)
    rivals = [name for name in trials if name != "gaussian"] or ["gaussian"]
    best = min(rivals, key=lambda name: trials[name].losses.mean())
    trials[best].train()
    if "gaussian" in trials and not clearly_better(trials[best].losses, trials["gaussian"].losses):
        return "gaussian"
    return best


def _candidates(family: str, outputs: int, counts: bool) -> list[str]:
    suited = [
        name
        for name, kind in FAMILIES.items()
        if kind.fewest_outputs <= outputs <= kind.most_outputs and (counts or name != "counts")
    ]
    if family not in ("auto", *suited):
        raise InputError(
            f"`noise: {family}` does not suit these {outputs} data; choose from {', '.join(suited)}"
        )
    return suited if family == "auto" else [family]


class _Trial:
    """One family about the common mean. `losses` are minus its held-out log densities."""

    def __init__(
        self,
        family: str,
        mean: MeanFit,
        columns: Array,
        inputs: Tensor,
        data: Array,
        training: int,
        rng: np.random.Generator,
    ) -> None:
        outputs = len(columns)
        unchanged = Whitener(np.ones(outputs), np.zeros((outputs, 0)), np.zeros(0))
        whitener = unchanged if family == "counts" else mean.whitener
        centre = np.zeros(outputs) if family == "counts" else mean.centre
        self.frame = NoiseFrame(columns, centre, whitener)
        self.likelihood = Likelihood(inputs.shape[1], outputs, family, mean.network is not None)
        self.likelihood.to(inputs.device)
        self.likelihood.slopes.copy_(double(whitener(mean.slopes)))
        self.likelihood.intercept.copy_(double(whitener(mean.centre - centre)))
        if self.likelihood.curvature is not None and mean.network is not None:
            self.likelihood.curvature.hidden.load_state_dict(mean.network.hidden.state_dict())
        with torch.no_grad():
            self._means = self.likelihood.means(inputs)
        self._inputs, self._data = inputs.float(), double(whitener(data - centre), inputs.device)
        self._held_out = slice(training, None)
        self.trainer: Training | None = None
        if family != "gaussian":
            self.trainer = Training(
                self.likelihood.noise,
                lambda rows: self._losses(rows).mean(),
                lambda: self._losses(self._held_out).mean(),
                training,
                rng,
                resolution=0.001 * outputs**0.5,
                hope=2,
            )

    def train(self, *steps: int) -> None:
        if self.trainer is not None:
            self.trainer.run(*steps)
        with torch.no_grad():
            self.losses = (
                as_array(self._losses(self._held_out)) - self.frame.whitener.log_determinant
            )

    def _losses(self, rows: Tensor | slice) -> Tensor:
        noise = self.likelihood.noise
        return -noise.log_density(
            self._data[rows], noise.predict(self._inputs[rows], self._means[rows])
        )
