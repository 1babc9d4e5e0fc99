"""From simulations to a trained ratio estimator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.models.simulator import failed_rows
from priorsmith.ratio.correction import Correction, NetworkFactory
from priorsmith.ratio.descent import SETBACKS, Training, clearly_better
from priorsmith.ratio.layers import (
    Perceptron,
    as_array,
    choose_device,
    double,
    repeatable,
    single,
    weights_of,
)
from priorsmith.ratio.routes import Route, Sample, best_route, same_route
from priorsmith.ratio.trained import Shown, TrainedRatio

MAX_CLASSIFIED = 50_000
HELD_OUT_CONTRASTS = 5


def train_ratio(
    parameters: Array,
    data: Array,
    held_out: Array,
    *,
    blocks: Sequence[Array] | None = None,
    seed: int = 0,
    noise: str = "auto",
    network: NetworkFactory | None = None,
    shaped: bool = False,
    device: str = "auto",
    last: TrainedRatio | None = None,
    thorough: bool = True,
    classify: bool = True,
    keep_route: bool = False,
    nearness: Array | None = None,
) -> TrainedRatio:
    """Learn log r from `parameters` (n, d) and `data` (n, m), whose failed rows are not finite.

    Rows where `held_out` (n,) is true only choose among fits. The parameters may come from any
    proposal: it changes r by a factor that depends on the data alone.

    `blocks` are the data's columns in their own shapes; with `shaped`, a user's `network` sees the
    first so. Routes on which the `last` estimator did badly are not tried again, and with
    `keep_route` only its own is. Unless `thorough`, the costlier networks are left out.
    Summaries are fitted with the weights `nearness` (n,).
    """
    rng, hardware = generator(seed, "training"), choose_device(device)
    order = rng.permutation(len(data))
    order = order[np.argsort(held_out[order], kind="stable")]
    succeeded = ~failed_rows(data)
    usable = order[succeeded[order]]
    blocks = blocks or [np.arange(data.shape[1])]
    training = int((~held_out[usable]).sum())
    weights = np.ones(len(usable)) if nearness is None else nearness[usable]
    sample = Sample(
        *(parameters[usable], data[usable], weights, training, blocks, noise, rng, hardware),
        last=last,
        thorough=thorough,
    )
    with repeatable(child_seed(seed, "weights")):
        if keep_route and last is not None:
            route, routes = same_route(sample, last.summaries), last.routes
        else:
            route, routes = best_route(sample)
        estimator, histories = route.estimator, dict(route.estimator.trained.histories)
        if network is not None and (shaped or route.name != "values"):
            shown = _shown(sample.data, blocks[0] if shaped else None)
            estimator.trained = replace(estimator.trained, shown=shown)
        if route.values.ndim == 2 and (network is not None or (thorough and classify)):
            histories["correction"] = _correct(route, network)
        if not succeeded.all():
            inputs = single(estimator.trained.parameter_frame(parameters[order]), hardware)
            estimator.survival, histories["survival"] = _fit_survival(
                inputs, single(succeeded[order], hardware), int((~held_out).sum()), rng
            )
    added = [part for part in ("correction", "survival") if getattr(estimator, part) is not None]
    return replace(
        estimator.trained,
        parts=(*estimator.trained.parts, *added),
        weights=weights_of(estimator),
        histories=histories,
        routes=routes,
        shown=estimator.trained.shown if "correction" in added else None,
    )


def _shown(data: Array, columns: Array | None) -> Shown:
    """Shaped data share one scale, as a convolution needs. Flat data have one for each column."""
    if columns is not None:
        return Shown(columns, np.array(data.mean()), np.array(data.std()))
    varying = np.flatnonzero(np.ptp(data, axis=0) > 0)
    return Shown(varying, data.mean(axis=0)[varying], data.std(axis=0)[varying])


def _correct(route: Route, network: NetworkFactory | None) -> Array:
    """Train the classifier and give its history. It stays if the held-out rows gain."""
    from priorsmith.ratio.module import RatioModule

    estimator, sample, kept = route.estimator, route.sample, slice(-MAX_CLASSIFIED, None)
    sharpness, shown = float(estimator.sharpness), estimator.trained.shown
    module = RatioModule(estimator)
    points = module.encode_parameters(double(sample.parameters[kept]))
    encoded = estimator.encode(sample.data[kept], route.values[kept])
    pairs, centres = module.encoded_batch(encoded) | points, points["prediction 0"]
    held_out = len(sample.data) - sample.training
    training = len(encoded) - held_out
    shape = shown.columns.shape if shown else ()
    correction = Correction(points["inputs"].shape[1], centres.shape[1], network, shape)
    estimator.correction = correction.to(centres.device)
    correction.adapt(encoded[:, : centres.shape[1]], centres)
    rows = torch.arange(training, len(encoded))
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
    estimator.sharpness.fill_(1.0)
    trainer = Training(
        correction,
        batch_loss,
        lambda: held_out_losses().mean(),
        training,
        sample.rng,
        learning_rate=0.004,
        resolution=1e-3,
        hope=3 if network is None else SETBACKS,
    ).run()
    if clearly_better(as_array(held_out_losses()), before):
        route.temper()
    else:
        estimator.correction = None
        estimator.sharpness.fill_(sharpness)
    return trainer.history


def _take(batch: dict[str, Tensor], rows: Tensor) -> dict[str, Tensor]:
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
