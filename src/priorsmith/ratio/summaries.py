"""Learnt summaries: what the data say of each parameter, by ridge regression and a network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.ratio.descent import Training, clearly_better
from priorsmith.ratio.features import (
    Constants,
    field_bank,
    series_bank,
    set_bank,
    tame,
    vector_bank,
)
from priorsmith.ratio.latents import fit_latents, latent_bank
from priorsmith.ratio.layers import Perceptron, as_array, load_weights, single, weights_of
from priorsmith.ratio.ridge import fit_ridge
from priorsmith.ratio.trained import Summaries
from priorsmith.ratio.views import View

BANKS = {
    "vector": vector_bank,
    "set": set_bank,
    "latents": latent_bank,
    "series": series_bank,
    "field": field_bank,
}
BLOCK = 2**20  # numbers at a time
MOST_CROSSED = 5  # with more parameters, their products are not predicted
MOST_PATCHES = 64
MOST_ROWS = 256
POOLED = 16
MOST_STEPS = 2000


class Regression:
    """The ridge stage, fitted to the first `training` rows. It is quick, so it also screens.

    `targets` (n, t) are the parameters, or the size of one whose sign the data do not tell.
    `predictions` (n, t) have never seen their own row. A view of latents trains for `steps`.
    """

    def __init__(
        self,
        parameters: Array,
        data: Array,
        weights: Array,
        training: int,
        views: Sequence[View],
        rng: np.random.Generator,
        steps: int,
    ) -> None:
        scores = (parameters - parameters.mean(axis=0)) / (parameters.std(axis=0) + 1e-300)
        constants = [
            fit_latents(view(data[:training]), scores, steps, rng)
            if view.kind == "latents"
            else Constants()
            for view in views
        ]
        groups = _features(views, constants, data)
        names, dimension = list(groups), scores.shape[1]
        powers = _powers(scores)
        ridge = fit_ridge(
            [groups[n][:training] for n in names],
            powers[:training],
            weights[:training],
            2 * dimension,
        )
        names = [names[group] for group in ridge.chosen]
        predicted = _affine(np.hstack([groups[name] for name in names]), ridge.slopes)
        predicted[:training] = ridge.left_out
        spreads = weights @ (powers - np.average(powers, axis=0, weights=weights)) ** 2
        explained = 1 - weights @ (powers - predicted) ** 2 / (spreads + 1e-300)
        useful = explained > min(20 / len(data), explained.max() - 1e-12)
        even = explained[dimension : 2 * dimension] > explained[:dimension] + 0.05
        wanted = np.flatnonzero(np.append(np.ones(dimension, bool), even) & useful[: 2 * dimension])
        wanted = wanted if len(wanted) else np.array([explained.argmax()])
        order = np.append(wanted, np.setdiff1d(np.flatnonzero(useful), wanted))
        self.targets, self.predictions = powers[:, wanted], predicted[:, wanted]
        self._inputs, self._data, self._training = predicted[:, order], data, training
        used = sorted({view for view, _ in names})
        self._stored = Summaries(
            "learnt",
            views=tuple(views[view] for view in used),
            constants=tuple(dict(constants[view]) for view in used),
            groups=tuple((used.index(view), name) for view, name in names),
            gains=tuple(ridge.gains),
            slopes=ridge.slopes[:, order],
        )

    @property
    def uses_values(self) -> bool:
        """Whether the data help as they stand, or may have a likelihood as a series."""
        kinds = [self._stored.views[view].kind for view, _ in self._stored.groups[:2]]
        return "vector" in kinds or kinds[0] == "series"

    def refine(
        self, rng: np.random.Generator, deep: bool, steps: int
    ) -> tuple[Summaries, Array, Array]:
        """The summaries, their values (n, t) for the simulations, and the training history.

        With `deep`, a network on the rows or patches of the data is tried too.
        """
        inputs, targets = single(self._inputs), single(self.targets)
        network = _Network(inputs.shape[1], targets.shape[1], None)
        network.adapt(self._inputs, self.targets)
        patches = torch.empty(len(inputs), 0)
        losses, history = _train(network, inputs, patches, targets, self._training, rng, steps)
        stored = self._stored
        if deep and (columns := _patch_columns(stored)) is not None:
            larger = _Network(inputs.shape[1], targets.shape[1], columns.shape)
            larger.load_state_dict(network.state_dict(), strict=False)
            shown = single(self._data[:, columns])
            larger.adapt_patches(shown)
            found, log = _train(larger, inputs, shown, targets, self._training, rng, steps)
            if clearly_better(found, losses):
                network, patches, history = larger, shown, log
                stored = replace(stored, patches=columns)
        with torch.no_grad():
            values = as_array(network(inputs, patches)[0])
        return replace(stored, weights=weights_of(network)), values, history


class Summariser:
    """Data (n, m) -> what the likelihood is learnt on."""

    def __init__(self, summaries: Summaries) -> None:
        self._stored = summaries
        if summaries.weights:
            shape = None if summaries.patches is None else summaries.patches.shape
            inputs, targets = summaries.weights["path"].shape
            self._network = _Network(inputs, targets, shape)
            load_weights(self._network, summaries.weights)

    @torch.no_grad()
    def __call__(self, data: Array) -> Array:
        stored = self._stored
        if stored.columns is not None:
            return data[:, stored.columns]
        if stored.offsets is not None:
            return np.log((data + stored.offsets).clip(min=1e-300))
        if stored.slopes is None:
            return data
        constants = [Constants(c) for c in stored.constants]
        groups = _features(stored.views, constants, data, stored.groups)
        inputs = _affine(np.hstack([groups[name] for name in stored.groups]), stored.slopes)
        patches = data[:, :0] if stored.patches is None else data[:, stored.patches]
        return as_array(self._network(single(inputs), single(patches))[0])


def _features(
    views: Sequence[View],
    constants: Sequence[Constants],
    data: Array,
    wanted: Sequence[tuple[int, str]] | None = None,
) -> dict[tuple[int, str], Array]:
    """Groups of features, standardised, by the number of their view and their name."""
    parts: dict[tuple[int, str], list[Array]] = {}
    for rows in np.array_split(data, -(-data.size // BLOCK)):
        for number, (view, known) in enumerate(zip(views, constants, strict=True)):
            left = {name for owner, name in wanted or () if owner == number}
            for name, values in BANKS[view.kind](view(rows), known):
                if wanted is None or name in left:
                    values = np.where(np.isfinite(values), values, 0.0).astype(float)
                    standard = known.standard(f"scale of {name}", values).astype(np.float32)
                    parts.setdefault((number, name), []).append(tame(standard).astype(float))
                if wanted and not (left := left - {name}):
                    break
    return {key: np.vstack(values) for key, values in parts.items()}


def _powers(scores: Array) -> Array:
    """The parameters, their sizes, and further functions that show the network where it is."""
    first, second = np.triu_indices(scores.shape[1] * (scores.shape[1] <= MOST_CROSSED), 1)
    sizes = np.sqrt(scores**2 + 0.1)
    return np.hstack([scores, 2 * sizes, np.sin(2 * scores), scores[:, first] * scores[:, second]])


def _affine(features: Array, slopes: Array) -> Array:
    return features @ slopes[:-1] + slopes[-1]


def _patch_columns(stored: Summaries) -> Array | None:
    """(patches, k) for the most useful view: a set's rows, or windows on a series or a field."""
    views = [stored.views[view] for view, _ in stored.groups]
    view = next((view for view in views if view.kind != "vector"), None)
    if view is None or stored.has_latents:
        return None
    channels, *extent = view.columns.shape
    if view.kind == "set":
        return view.columns.T if channels > 1 and extent[0] <= MOST_ROWS else None
    strides = [max(2, int(np.ceil(n / MOST_PATCHES ** (1 / len(extent))))) for n in extent]
    sizes = [2 * stride if len(extent) == 1 else stride for stride in strides]
    axes = tuple(range(1, len(extent) + 1))
    windows = np.lib.stride_tricks.sliding_window_view(view.columns, sizes, axes)
    windows = windows[(slice(None), *(slice(None, None, stride) for stride in strides))]
    columns = np.moveaxis(windows, 0, -1).reshape(-1, channels * int(np.prod(sizes)))
    return columns if columns.shape[1] <= MOST_ROWS else None


class _Network(nn.Module):
    """Corrects the ridge's predictions, and says how wide their errors are.

    Given patches, one network reads each, and its outputs' means and spreads join the inputs.
    That is a deep set on rows, and a convolution on a series or a field.
    """

    path: Tensor
    whiten: Tensor
    errors: Tensor
    frame: Tensor

    def __init__(self, inputs: int, targets: int, patches: tuple[int, ...] | None) -> None:
        super().__init__()
        self.register_buffer("path", torch.eye(inputs, targets))
        self.register_buffer("whiten", torch.zeros(inputs + 1, inputs))
        self.register_buffer("errors", torch.eye(targets))
        self.head = Perceptron(inputs, 2 * targets, depth=2)
        self.reader = None
        if patches is not None:
            count, width = patches
            self.register_buffer("frame", torch.ones(2, width))
            self.places = nn.Parameter(torch.zeros(count, width))  # rows may differ a little
            self.reader = Perceptron(width, POOLED, width=64 if count <= 32 else 32, depth=2)
            nn.init.normal_(self.reader.readout.weight, std=0.1)
            self.joiner = Perceptron(inputs + 2 * POOLED, 2 * targets, depth=2)

    def adapt(self, inputs: Array, targets: Array) -> None:
        sizes, axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs.T)))
        matrix = axes / np.sqrt(sizes.clip(min=0) + 0.02) @ axes.T
        self.whiten.copy_(single(np.vstack([matrix, -inputs.mean(axis=0) @ matrix])))
        sizes, axes = np.linalg.eigh(
            np.atleast_2d(np.cov((targets - inputs @ self.path.numpy()).T))
        )
        self.errors.copy_(single(axes * np.sqrt(sizes.clip(min=1e-8)) @ axes.T))

    def adapt_patches(self, patches: Tensor) -> None:
        low, centre, high = np.quantile(patches[:500].numpy(), [0.1, 0.5, 0.9], axis=(0, 1))
        self.frame.copy_(single(np.array([centre, np.where(high > low, high - low, 1)])))

    def forward(self, inputs: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The predictions (n, t), and the log widths of their whitened errors."""
        white = inputs @ self.whiten[:-1] + self.whiten[-1]
        output = self.head(white)
        if self.reader is not None:
            scaled = (patches - self.frame[0]) / self.frame[1]
            read = self.reader(2.5 * scaled.asinh() + self.places)
            mean = read.mean(dim=1)
            spread = ((read - mean[:, None]).square().mean(dim=1) + 1e-4).log() / 2
            output = output + self.joiner(torch.cat([white, mean, spread + 1], dim=1))
        shifts, log_widths = output.chunk(2, dim=1)
        return inputs @ self.path + shifts @ self.errors, log_widths.clamp(-6, 4)


def _train(
    network: _Network,
    inputs: Tensor,
    patches: Tensor,
    targets: Tensor,
    training: int,
    rng: np.random.Generator,
    steps: int,
) -> tuple[Array, Array]:
    """The held-out losses, and the history."""
    inverse, held_out = torch.linalg.inv(network.errors), slice(training, None)

    def losses(rows: Tensor | slice) -> Tensor:
        predictions, log_widths = network(inputs[rows], patches[rows])
        white = (targets[rows] - predictions) @ inverse * (-log_widths).exp()
        return (log_widths + 10.5 * (white.square() / 20).log1p()).sum(dim=1)

    trainer = Training(
        network,
        lambda rows: losses(rows).mean(),
        lambda: losses(held_out).mean(),
        training,
        rng,
        learning_rate=0.006,
        resolution=0.003,
        batch_size=128 if network.reader else 256,
        hope=3,
    ).run(min(steps, MOST_STEPS))
    with torch.no_grad():
        return as_array(losses(held_out)), trainer.history
