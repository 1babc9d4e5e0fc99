"""A learnt likelihood: the mean by regression, and the noise family that held-out data prefer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.ratio.descent import MAX_STEPS, Training, clearly_better
from priorsmith.ratio.families import FAMILIES, Prediction
from priorsmith.ratio.layers import Perceptron, as_array, double
from priorsmith.ratio.normality import has_couplings, has_edges, has_shape
from priorsmith.ratio.regression import RESOLUTION, MeanFit, fit_mean
from priorsmith.ratio.trained import NoiseFrame
from priorsmith.ratio.waves import wave_features
from priorsmith.ratio.whitening import Whitener, independent_columns

TRIAL_STEPS = 120  # each family has this many, and the best goes on
FAR_BEHIND = 2.0  # nats
LONG = 24  # data
LEAST_PATTERN = 0.05  # of the noise's variance


class Likelihood(nn.Module):
    """log p(x | θ), for θ in a `ParameterFrame` and x in a `NoiseFrame`, both in float64."""

    slopes: Tensor
    intercept: Tensor
    frequencies: Tensor

    def __init__(
        self, inputs: int, outputs: int, family: str, curved: bool, waves: int = 0
    ) -> None:
        super().__init__()
        self.curvature = Perceptron(inputs, 1) if curved else None
        features = self.curvature.readout.in_features if self.curvature else inputs
        features += waves * (inputs + 2)
        frequencies = torch.zeros(waves, inputs // 2, dtype=torch.float64)
        self.register_buffer("frequencies", frequencies, persistent=waves > 0)
        self.register_buffer("slopes", torch.zeros(features, outputs, dtype=torch.float64))
        self.register_buffer("intercept", torch.zeros(outputs, dtype=torch.float64))
        self.noise = FAMILIES[family](inputs, outputs)

    def means(self, inputs: Tensor) -> Tensor:
        parts, width = [inputs], inputs.shape[1]
        if self.curvature is not None:
            parts.append(self.curvature.features(inputs.float())[:, width:])
        if len(self.frequencies):
            waves = wave_features(as_array(inputs[:, width // 2 :]), as_array(self.frequencies))
            parts.append(double(waves, inputs.device))
        return torch.addmm(self.intercept, torch.cat(parts, dim=1), self.slopes)

    def predict(self, inputs: Tensor) -> Prediction:
        return self.noise.predict(inputs.float(), self.means(inputs))


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    likelihood: Likelihood
    frame: NoiseFrame
    family: str
    scores: dict[str, float]
    histories: dict[str, Array]
    plain: bool  # whether no test finds more in the residuals than one fixed Gaussian
    coupled: bool  # whether the correlations between the data change with the parameters
    featureless: bool  # whether the data are long, and the parameters move them all alike or not


def fit_likelihood(
    inputs: Array,
    data: Array,
    training: int,
    family: str | tuple[str, ...],
    rng: np.random.Generator,
    device: torch.device,
    earlier: Mapping[str, float] | None = None,
    steps: int = MAX_STEPS,
    curved: bool = True,
) -> LikelihoodFit:
    """Fit the first `training` rows of `inputs` (n, 2d) and `data` (n, m); the rest choose.

    Families whose `earlier` scores were far behind the best are not tried again. The best trains
    for at most `steps`. Unless `curved`, the family's own network must bend the mean.
    """
    columns = independent_columns(data)
    data = data[:, columns]
    whole = (data == np.round(data)).all(axis=0)
    # Spread over its unit cell, a whole number has a density that equals its probability.
    spread = data + whole * rng.uniform(-0.5, 0.5, data.shape)
    # A trace of noise gives the output of a deterministic simulator a density too.
    spread = spread + RESOLUTION * np.abs(data).max(axis=0) * rng.standard_normal(data.shape)
    mean, history = fit_mean(inputs, spread, training, rng, device, curved)
    counts = bool(whole.all() and data.min() >= 0)
    names = _candidates(family, len(columns), counts) if isinstance(family, str) else [*family]
    if family == "auto":
        names = _promising(names, mean.residuals, inputs[:, : inputs.shape[1] // 2])
    plain = family == "auto" and set(names) <= {"gaussian", "counts"}
    coupled = "series" in names
    featureless = family == "auto" and not plain and _is_featureless(spread, mean)
    if featureless:  # summaries will do better than noise that treats each datum apart
        names = [n for n in names if n == "gaussian" or (coupled and n == "autoregression")]
    elif family == "auto":
        names = [name for name in names if name != "autoregression"]
    if earlier:
        least = max(earlier.values()) - FAR_BEHIND
        names = [n for n in names if n in ("gaussian", "counts") or earlier.get(n, least) >= least]
    tensor = double(inputs, device)
    trials = {
        name: _Trial(
            name, mean, columns, tensor, data if name == "counts" else spread, training, rng
        )
        for name in names
    }
    name = _choose(trials, steps)
    chosen = trials[name]
    histories = {"mean": history} if curved else {}
    histories |= {"noise": chosen.trainer.history} if chosen.trainer else {}
    scores = {name: -float(trial.losses.mean()) for name, trial in trials.items()}
    return LikelihoodFit(
        chosen.likelihood, chosen.frame, name, scores, histories, plain, coupled, featureless
    )


def _is_featureless(data: Array, mean: MeanFit) -> bool:
    """As a sample is, or a stationary series or field: the mean has no pattern across the data."""
    noise = mean.whitener.undo(mean.residuals[:1000])
    pattern = data[:1000] - noise
    pattern -= pattern.mean(axis=0)
    pattern -= pattern.mean(axis=1, keepdims=True)
    typical = [np.quantile(part**2, 0.9, axis=0) for part in (pattern, noise)]
    return data.shape[1] > LONG and bool((typical[0] < LEAST_PATTERN * typical[1]).all())


def _promising(names: list[str], residuals: Array, inputs: Array) -> list[str]:
    names = [name for name in names if name != "edges" or has_edges(residuals)]
    if has_couplings(residuals, inputs):
        return names
    if has_shape(residuals, inputs):
        return [name for name in names if name != "series"]
    return [name for name in names if name in ("gaussian", "counts")]


def _choose(trials: dict[str, "_Trial"], steps: int) -> str:
    """The best after a short trial trains on, and must then clearly beat the plain Gaussian."""
    for trial in trials.values():
        trial.train(TRIAL_STEPS)
    rivals = [name for name in trials if name != "gaussian"] or ["gaussian"]
    best = min(rivals, key=lambda name: trials[name].losses.mean())
    trials[best].train(steps)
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
        if family == "edges":  # the slightest mixing of channels would blur their edges
            whitener = replace(unchanged, scales=mean.whitener.undo(mean.residuals).std(axis=0))
        centre = np.zeros(outputs) if family == "counts" else mean.centre
        if family == "autoregression":  # every step is treated alike
            size = mean.whitener.undo(mean.residuals).std()
            whitener, centre = (
                replace(unchanged, scales=np.full(outputs, size)),
                0 * centre + centre.mean(),
            )
        self.frame = NoiseFrame(columns, centre, whitener)
        waves = (
            np.empty((0, inputs.shape[1] // 2)) if mean.frequencies is None else mean.frequencies
        )
        self.likelihood = Likelihood(
            inputs.shape[1], outputs, family, mean.network is not None, len(waves)
        ).to(inputs.device)
        self.likelihood.frequencies.copy_(double(waves))
        self.likelihood.slopes.copy_(double(whitener(mean.slopes)))
        self.likelihood.intercept.copy_(double(whitener(mean.centre - centre)))
        if self.likelihood.curvature is not None and mean.network is not None:
            self.likelihood.curvature.hidden.load_state_dict(mean.network.hidden.state_dict())
        with torch.no_grad():
            self._means = self.likelihood.means(inputs)
        self._inputs, self._data = inputs.float(), double(whitener(data - centre), inputs.device)
        self._held_out = slice(training, None)
        self.likelihood.noise.adapt(self._data[:training] - self._means[:training])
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

    def train(self, steps: int) -> None:
        if self.trainer is not None:
            self.trainer.run(steps)
        with torch.no_grad():
            self.losses = (
                as_array(self._losses(self._held_out)) - self.frame.whitener.log_determinant
            )

    def _losses(self, rows: Tensor | slice) -> Tensor:
        noise = self.likelihood.noise
        return -noise.log_density(
            self._data[rows], noise.predict(self._inputs[rows], self._means[rows])
        )
