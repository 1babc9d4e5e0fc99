"""From simulations to a trained ratio estimator."""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.correction import Correction, NetworkFactory
from priorsmith.ratio.descent import SETBACKS, Training, clearly_better
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import (
    Perceptron,
    as_array,
    choose_device,
    double,
    repeatable,
    single,
    weights_of,
)
from priorsmith.ratio.likelihood import fit_likelihood
from priorsmith.ratio.module import Batch, RatioModule
from priorsmith.ratio.trained import ParameterFrame, TrainedRatio

REFERENCE_POINTS = 256  # four times as many where a table of densities is cheap
MAX_CLASSIFIED = 50_000
HELD_OUT_CONTRASTS = 5
FARTHEST = 100.0  # times the largest squared residual of any simulation
TEMPERED_ROWS = 600
MARGINAL_DEPTH = 100.0  # log p(x) is floored this far below a typical true pair's log p(x | θ)


def train_ratio(
    parameters: Array,
    data: Array,
    held_out: Array,
    *,
    seed: int = 0,
    noise: str = "auto",
    network: NetworkFactory | None = None,
    device: str = "auto",
) -> TrainedRatio:
    """Learn log r from `parameters` (n, d) and `data` (n, m), whose failed rows are not finite.

    Rows where `held_out` (n,) is true only choose among fits. The parameters may come from any
    proposal: it changes r by a factor that depends on the data alone.
    """
    rng, hardware = generator(seed, "training"), choose_device(device)
    order = rng.permutation(len(data))
    order = order[np.argsort(held_out[order], kind="stable")]
    succeeded = ~failed_rows(data)
    usable = order[succeeded[order]]
    training = int((~held_out[usable]).sum())
    with repeatable(child_seed(seed, "weights")):
        frame = ParameterFrame.around(parameters[usable])
        fit = fit_likelihood(
            frame(parameters[usable]), data[usable], training, noise, rng, hardware
        )
        cheap = fit.family == "gaussian" or data.shape[1] <= 2
        trained = TrainedRatio(
            frame,
            fit.frame,
            fit.family,
            ("curvature",) if fit.likelihood.curvature else (),
            parameters[usable[: min(training, REFERENCE_POINTS * (4 if cheap else 1))]],
            {},
            fit.scores,
            fit.histories,
        )
        estimator = RatioEstimator(trained).to(hardware)
        estimator.likelihood = fit.likelihood
        rows = usable[-MAX_CLASSIFIED:]
        histories = fit.histories | {
            "correction": _correct(
                estimator, parameters[rows], data[rows], len(usable) - training, network, rng
            )
        }
        checked, rivals = usable[training:][:TEMPERED_ROWS], trained.reference[:REFERENCE_POINTS]
        estimator.sharpness.fill_(_sharpness(estimator, parameters[checked], data[checked], rivals))
        if not succeeded.all():
            inputs = single(frame(parameters[order]), hardware)
            estimator.survival, histories["survival"] = _fit_survival(
                inputs, single(succeeded[order], hardware), int((~held_out).sum()), rng
            )
    added = [part for part in ("correction", "survival") if getattr(estimator, part) is not None]
    return replace(
        trained, parts=(*trained.parts, *added), weights=weights_of(estimator), histories=histories
    )


def _correct(
    estimator: RatioEstimator,
    parameters: Array,
    data: Array,
    held_out: int,
    network: NetworkFactory | None,
    rng: np.random.Generator,
) -> Array:
    """Train the classifier and give its history. It stays if the last `held_out` rows gain."""
    training = len(data) - held_out
    typical = np.median(estimator.log_density(data[:500], parameters[:500]))
    estimator.lowest_marginal.fill_(typical - MARGINAL_DEPTH)
    module = RatioModule(estimator)
    points = module.encode_parameters(double(parameters))
    pairs = module.encode_data(double(data)) | points
    squares = (pairs["encoded"] - points["prediction 0"]).square().sum(dim=1)
    estimator.farthest.fill_(FARTHEST * squares.max())
    correction = Correction(points["inputs"].shape[1], pairs["encoded"].shape[1], network)
    estimator.correction = correction.to(points["inputs"].device)
    correction.adapt(pairs["encoded"], points["prediction 0"])
    rows = torch.arange(training, len(data))
    contrasts = torch.cat([rows.roll(shift) for shift in range(HELD_OUT_CONTRASTS + 1)])
    checked = _take(pairs, rows), _take(points, contrasts)

    @torch.no_grad()
    def held_out_losses() -> Tensor:
        """Of picking each row's own parameters: a change that ignores them alters no posterior."""
        return -module(*checked).logratios.view(-1, held_out).log_softmax(dim=0)[0]

    def batch_loss(batch: Tensor) -> Tensor:
        return module.loss(_take(pairs, batch), _take(points, batch.roll(1)))

    correction.eval()
    before = as_array(held_out_losses())
    trainer = Training(
        correction,
        batch_loss,
        lambda: held_out_losses().mean(),
        training,
        rng,
        learning_rate=0.004,
        resolution=1e-3,
        hope=3 if network is None else SETBACKS,
    ).run()
    if not clearly_better(as_array(held_out_losses()), before):
        estimator.correction = None
    return trainer.history


def _sharpness(estimator: RatioEstimator, parameters: Array, data: Array, rivals: Array) -> float:
    """The power of r that best picks held-out `parameters` from `rivals`, if clearly below one."""
    table = np.column_stack([estimator.for_data(data)(parameters), estimator.table(data, rivals)])
    powers = 0.93 ** np.arange(24)
    losses = -np.array([log_softmax(power * table, axis=1)[:, 0] for power in powers])
    best = losses.mean(axis=1).argmin()
    return float(powers[best]) if clearly_better(losses[best], losses[0], errors=1.5) else 1.0


def _take(batch: Batch, rows: Tensor) -> Batch:
    return {key: value[rows] for key, value in batch.items()}


def _fit_survival(
    inputs: Tensor, succeeded: Tensor, training: int, rng: np.random.Generator
) -> tuple[Perceptron, Array]:
    """The logit of a simulation's chance to succeed. The observation did, which is evidence."""
    network = Perceptron(inputs.shape[1], 1).to(inputs.device)
    nn.init.constant_(network.readout.bias, float(succeeded.mean().logit()))

    def loss(rows: Tensor | slice) -> Tensor:
        logits = network(inputs[rows])[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(logits, succeeded[rows])

    held_out = slice(training, None)
    trainer = Training(
        network, loss, lambda: loss(held_out), training, rng, learning_rate=0.02, resolution=1e-4
    )
    return network, trainer.run().history
