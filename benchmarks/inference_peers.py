"""swyft's TMNRE and sbi's sequential NPE, each given four rounds and a learnt linear compression.

Both see standardised parameters and data. swyft also gets a faster, equivalent form of its
`LinearWithChannel` layer, which is otherwise its bottleneck.
"""

import contextlib
import io
import logging
import tempfile
from typing import Any

import numpy as np
import torch
from inference_tasks import Task
from scipy.special import softmax

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.swyft_compat import allow_swyft_import

allow_swyft_import()
import swyft  # noqa: E402
from pytorch_lightning.callbacks import EarlyStopping  # noqa: E402
from sbi.inference import NPE  # noqa: E402
from sbi.neural_nets import posterior_nn  # noqa: E402
from sbi.utils import BoxUniform  # noqa: E402
from swyft.networks.channelized import LinearWithChannel  # noqa: E402

ROUNDS = 4
TRUNCATION = 1e-5  # of each marginal's highest ratio
logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)


def _channel_product(self: Any, x: torch.Tensor) -> torch.Tensor:
    return torch.einsum("coi,bci->bco", self.weights, x) + self.bias


LinearWithChannel.forward = _channel_product


def _compression(outputs: int) -> tuple[torch.nn.Module, int]:
    return (torch.nn.Linear(outputs, 12), 12) if outputs > 12 else (torch.nn.Identity(), outputs)


class _Network(swyft.SwyftModule):
    """Marginal ratios for the truncation, and the joint ratio for the posterior."""

    def __init__(self, outputs: int, dimension: int) -> None:
        super().__init__()
        self.compression, features = _compression(outputs)
        self.marginals = swyft.LogRatioEstimator_1dim(features, dimension, "z", dropout=0.0)
        self.joint = swyft.LogRatioEstimator_Ndim(features, (tuple(range(dimension)),), "z", 0.0)

    def forward(self, A: dict, B: dict) -> tuple:
        summary = self.compression(A["x"])
        return self.marginals(summary, B["z"]), self.joint(summary, B["z"])

    def configure_optimizers(self) -> dict:
        optimizer = torch.optim.AdamW(self.parameters(), lr=3e-3)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.3, patience=2)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": plateau, "monitor": "val_loss"},
        }

    def configure_callbacks(self) -> list:
        return [EarlyStopping("val_loss", patience=6)]

    def on_fit_end(self) -> None:
        """The rate has been lowered twice by now, so the last weights serve."""


def swyft_tmnre(task: Task, simulations: int, seed: int) -> WeightedPoints:
    """Truncates to a box of the prior's quantiles, and reuses the simulations inside it."""
    torch.manual_seed(seed)
    rng, space = np.random.default_rng(seed), task.simulator.space
    lower, upper = np.zeros(space.dimension), np.ones(space.dimension)
    unit, data = np.empty((0, space.dimension)), np.empty((0, len(task.observation)))
    for number in range(1, ROUNDS + 1):
        new = rng.uniform(lower, upper, (simulations // ROUNDS, space.dimension))
        unit = np.vstack([unit, new])
        data = np.vstack([data, task.simulator.function(space.from_unit(new), rng)])
        inside = rng.permutation(np.flatnonzero(((unit >= lower) & (unit <= upper)).all(axis=1)))
        draws = rng.uniform(
            lower, upper, (300_000 if number == ROUNDS else 20_000, space.dimension)
        )
        theta = space.from_unit(unit[inside])
        marginal, joint = _swyft_round(
            theta, data[inside], task.observation, space.from_unit(draws)
        )
        kept = np.where(marginal > marginal.max(axis=0) + np.log(TRUNCATION), draws, np.nan)
        lower, upper = np.nanmin(kept, axis=0), np.nanmax(kept, axis=0)
    return WeightedPoints(space.names, space.from_unit(draws), softmax(joint[:, 0]))


def _swyft_round(theta: Array, data: Array, observation: Array, draws: Array) -> list[Array]:
    def standard(values: Array, like: Array) -> Array:
        return ((values - like.mean(axis=0)) / like.std(axis=0)).astype(np.float32)

    samples = swyft.Samples(z=standard(theta, theta), x=standard(data, data))
    split = int(0.85 * len(theta)) // 128 * 128
    loaders = (
        samples[:split].get_dataloader(128, shuffle=True),
        samples[split:].get_dataloader(4096),
    )
    network = _Network(data.shape[1], theta.shape[1])
    trainer = swyft.SwyftTrainer(
        max_epochs=100,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(network, *loaders)
    network.eval()
    given = {"x": torch.tensor(standard(observation[None], data))}
    with torch.no_grad():
        parts = [network(given, {"z": z}) for z in torch.tensor(standard(draws, theta)).split(4096)]
    return [torch.cat([part[i].logratios for part in parts]).double().numpy() for i in range(2)]


def sbi_snpe(task: Task, simulations: int, seed: int, estimator: str = "maf") -> WeightedPoints:
    """SNPE-C, with sbi's default training."""
    torch.manual_seed(seed)
    rng, space = np.random.default_rng(seed), task.simulator.space
    centre, scale = (
        space.from_unit(np.full(space.dimension, 0.5)),
        space.sample(10**5, rng).std(axis=0),
    )
    if space.bounded:
        edges = (
            torch.tensor((edge - centre) / scale).float() for edge in (space.lower, space.upper)
        )
        prior: Any = BoxUniform(*edges)
    else:
        prior = torch.distributions.MultivariateNormal(
            torch.zeros(space.dimension), torch.eye(space.dimension)
        )
    network = posterior_nn(estimator, embedding_net=_compression(len(task.observation))[0])
    with (
        tempfile.TemporaryDirectory() as logs,
        contextlib.chdir(logs),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        inference, proposal = NPE(prior, network, show_progress_bars=False), prior
        points = prior.sample((simulations // ROUNDS,))
        for number in range(1, ROUNDS + 1):
            data = task.simulator.function(centre + scale * points.numpy(), rng)
            inference.append_simulations(points, torch.tensor(data).float(), proposal).train()
            proposal = inference.build_posterior().set_default_x(
                torch.tensor(task.observation).float()
            )
            count = 10_000 if number == ROUNDS else simulations // ROUNDS
            points = proposal.sample((count,), show_progress_bars=False)
    return WeightedPoints(space.names, centre + scale * points.numpy(), np.full(count, 1 / count))
