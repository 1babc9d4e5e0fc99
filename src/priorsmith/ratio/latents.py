"""Features of a set whose rows each have hidden variables of their own, as subjects have rates.

An autoencoder finds the curved surface on which the rows lie. Where they lie on it tells of the
population, and how far they lie off it tells of the noise.
"""

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.ratio.descent import Training
from priorsmith.ratio.features import Constants, Groups, tame
from priorsmith.ratio.layers import Perceptron, as_array, load_weights, single, weights_of
from priorsmith.ratio.views import View

FEWEST_CHANNELS, MOST_ROWS = 4, 64
MOST_HIDDEN = 4
MOST_STEPS = 600
LEVELS = (0.1, 0.3, 0.6)  # quantiles of the data
_MOST_FITTED, _HELD_OUT = 60_000, 2000  # rows
_PREFIX = "autoencoder."


class _Autoencoder(nn.Module):
    """Its hidden variables are in order, so one decoder rebuilds a row from the first k of them."""

    slopes: Tensor
    masks: Tensor

    def __init__(self, channels: int, rows: int, parameters: int) -> None:
        super().__init__()
        hidden = min(MOST_HIDDEN, channels // 2)
        self.encoder = Perceptron(channels + rows, hidden, depth=2)
        self.decoder = Perceptron(2 * hidden + rows, channels, depth=2)
        self.register_buffer("slopes", torch.zeros(self.encoder.readout.in_features, parameters))
        self.register_buffer("masks", torch.ones(hidden, hidden).tril())

    def residuals(self, inputs: Tensor, codes: Tensor, masks: Tensor) -> Tensor:
        """`inputs` are a row's values, and then an indicator of its place in the set."""
        channels = self.decoder.readout.out_features
        parts = [codes * masks, masks.expand_as(codes), inputs[..., channels:]]
        return inputs[..., :channels] - self.decoder(torch.cat(parts, dim=-1))


def has_room_for_latents(view: View) -> bool:
    channels, rows = view.columns.shape[0], view.columns.shape[-1]
    return view.kind == "set" and channels >= FEWEST_CHANNELS and rows <= MOST_ROWS


def fit_latents(view: Array, scores: Array, steps: int, rng: np.random.Generator) -> Constants:
    """The constants of `latent_bank`, from sets (n, channels, rows) and their parameters (n, d)."""
    constants, (_, channels, rows) = Constants(), view.shape
    inputs = _inputs(view[: _MOST_FITTED // rows], constants).flatten(0, 1)
    network = _Autoencoder(channels, rows, scores.shape[1])
    hidden, held_out = len(network.masks), min(_HELD_OUT, len(inputs) // 5)
    with torch.no_grad():  # it starts as the principal components
        _, sizes, axes = torch.linalg.svd(inputs[:5000, :channels], full_matrices=False)
        sizes = (sizes[:hidden, None] / min(len(inputs), 5000) ** 0.5).clamp(min=1e-3)
        network.encoder.readout.weight[:, :channels] = axes[:hidden] / sizes
        network.decoder.readout.weight[:, :hidden] = (axes[:hidden] * sizes).T

    def loss(batch: Tensor) -> Tensor:
        """On a log scale, since the rows of least noise show the surface best."""
        some, masks = inputs[batch], network.masks[torch.arange(len(batch)) % hidden]
        residuals = network.residuals(some, network.encoder(some), masks)
        return (residuals.square().mean(dim=1) + 1e-3).log().mean()

    unseen = torch.arange(len(inputs) - held_out, len(inputs))
    Training(network, loss, lambda: loss(unseen), len(inputs) - held_out, rng, batch_size=128).run(
        min(steps, MOST_STEPS)
    )
    with torch.no_grad():
        features = as_array(network.encoder.features(inputs))
    targets = scores.repeat(rows, axis=0)[: len(features)]
    gram = features.T @ features + 1e-5 * len(features) * np.eye(features.shape[1])
    network.slopes.copy_(single(np.linalg.solve(gram, features.T @ targets)))
    return Constants(constants | {_PREFIX + k: v for k, v in weights_of(network).items()})


def latent_bank(view: Array, constants: Constants) -> Groups:
    """What each row says of the parameters, and the residuals that k hidden variables leave."""
    weights = {k.removeprefix(_PREFIX): v for k, v in constants.items() if k.startswith(_PREFIX)}
    network = _Autoencoder(view.shape[1], view.shape[2], weights["slopes"].shape[1]).requires_grad_(
        False
    )
    load_weights(network, weights)
    inputs = _inputs(view, constants)
    features = network.encoder.features(inputs)
    codes = network.encoder.readout(features)
    for name, values in (("rows' estimates", features @ network.slopes), ("codes", codes)):
        each = as_array(values)
        spreads = each.std(axis=1)
        yield name, np.hstack([each.mean(axis=1), spreads, np.log(spreads + 1e-4)])
    (centre, width), usual = map(single, constants["values"]), single(constants["usual"])
    levels = constants.measured("levels", lambda: np.quantile(view[:500], LEVELS))
    for count, mask in enumerate(network.masks, start=1):
        fitted = (inputs[..., : view.shape[1]] - network.residuals(inputs, codes, mask)).mT
        fitted = centre + width * 2 * ((fitted + usual) / 2).clamp(-30, 30).sinh()
        squares = _by_level(single(view) - fitted, fitted, single(levels))
        yield f"residuals of {count}", np.hstack([np.sqrt(squares), np.log(squares + 1e-30)])


def _by_level(residuals: Tensor, fitted: Tensor, levels: Tensor) -> Array:
    """(n, levels + 2) mean squares: where the fit lies between each two `levels`, and in all.

    Noise that grows with the signal has these as its sufficient statistics.
    """
    squares, bins = residuals.square().flatten(1), torch.bucketize(fitted.flatten(1), levels)
    empty, overall = squares.new_zeros(len(squares), len(levels) + 1), squares.mean(1, keepdim=True)
    sums, counts = (
        empty.scatter_add(1, bins, part) for part in (squares, torch.ones_like(squares))
    )
    return as_array(torch.cat([(sums + overall / 10) / (counts + 0.1), overall], dim=1))


def _inputs(view: Array, constants: Constants) -> Tensor:
    """(n, rows, channels + rows)."""
    values = tame(constants.standard("values", view, (0, 2)), 2)
    rows = single(values - constants.measured("usual", lambda: values.mean(axis=0))).mT
    return torch.cat([rows, torch.eye(rows.shape[1]).expand(len(rows), -1, -1)], dim=2)
