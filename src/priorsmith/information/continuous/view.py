"""What is seen of θ: a model's data, a nearly exact reading of some quantities, or both."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.information.continuous.prior import ScoredPrior
from priorsmith.models.blocks import Blocks
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.varying import Varying

Quantity = Callable[[Array], Array]  # θ (n, d) -> (n, q)

_PROBE = 0.01  # noise widths by which a finite difference aims to move the outputs


@dataclass(frozen=True, eq=False)
class Part:
    """Independent data, with `noise` about `forecast(θ)`. Searches start under `blurred`."""

    forecast: Callable[[Array], Array]
    noise: Noise
    blurred: Noise

    @classmethod
    def of(cls, model: Model) -> "Part":
        return cls(model.forecast, model.noise, model.noise)

    @classmethod
    def reading(cls, quantity: Quantity, widths: Array, blurred: Array) -> "Part":
        return cls(quantity, Gaussian(widths), Gaussian(np.maximum(widths, blurred)))


class View:
    """The `parts` as functions of the prior's scores. Outputs and data are lists, by part."""

    def __init__(self, prior: ScoredPrior, *parts: Part) -> None:
        self.prior, self.parts = prior, parts
        self.dimension = prior.space.dimension
        pilot = prior.draw(16, generator(0, "pilot"))
        self.steps = np.full(self.dimension, 1e-4)
        stencil = self.stencil(pilot)
        slopes = np.linalg.norm(self.tangents(centres(stencil), stencil)[1], axis=2)
        self.steps = (_PROBE / (np.median(slopes, axis=0) + 1)).clip(1e-8, 1e-3)
        self.width = sum(part.shape[-1] for part in stencil)

    @property
    def exact_metric(self) -> bool:
        """Whether `tangents` are sure to give Fisher's metric, as a user's own noise may not."""
        return all(_built_in(part.noise) for part in self.parts)

    def outputs(self, scores: Array) -> list[Array]:
        """(..., d) -> (..., w). A point that a constraint forbids goes to its edge."""
        theta = self.prior.theta(scores.reshape(-1, self.dimension))
        if constraint := self.prior.space.constraint:
            theta = constraint.onto_edge(theta)
        return [part.forecast(theta).reshape(*scores.shape[:-1], -1) for part in self.parts]

    def stencil(self, scores: Array) -> list[Array]:
        """(n, d) -> (n, d + 1, w): the outputs at each point, then a step along each score."""
        return self.outputs(self.stepped(scores))

    def stepped(self, scores: Array) -> Array:
        return scores[:, None] + np.vstack([np.zeros(self.dimension), np.diag(self.steps)])

    def embedded(self, base: list[Array], nearby: list[Array]) -> Array:
        """(n, w) and (n, s, w) -> (n, s, r), in Fisher's metric at `base`."""
        rows = zip(self.parts, base, nearby, strict=True)
        blocks = [part.noise.embed_smoothly(at, near) for part, at, near in rows]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    def tangents(self, base: list[Array], stencil: list[Array]) -> tuple[Array, Array]:
        """The stencil's centres (n, r) and derivatives (n, d, r), in Fisher's metric at `base`."""
        embedded = self.embedded(base, stencil)
        return embedded[:, 0], (embedded[:, 1:] - embedded[:, :1]) / self.steps[:, None]

    def log_likelihood(self, data: list[Array], outputs: list[Array]) -> Array:
        rows = zip(self.parts, data, outputs, strict=True)
        return np.sum([part.noise.log_likelihood(x, y) for part, x, y in rows], axis=0)

    def expansion(self, data: list[Array], scores: Array) -> "Expansion":
        stencil = self.stencil(scores)
        base = centres(stencil)
        origin, tangents = self.tangents(base, stencil)
        return Expansion(*self.slope(data, stencil, tangents), base, origin, tangents)

    def slope(
        self, data: list[Array], stencil: list[Array], tangents: Array
    ) -> tuple[Array, Array]:
        """The log-likelihood (n,) at the stencil's centres, and its derivatives (n, d)."""
        values = self.log_likelihood([x[:, None] for x in data], stencil).clip(min=-1e30)
        # The known curvature takes the first-order error out of the forward differences.
        slope = (values[:, 1:] - values[:, :1]) / self.steps
        return values[:, 0], slope + self.steps * np.einsum("ndr,ndr->nd", tangents, tangents) / 2

    def sample(self, outputs: list[Array], rng: np.random.Generator) -> list[Array]:
        return [part.noise.sample(y, rng) for part, y in zip(self.parts, outputs, strict=True)]


@dataclass(frozen=True, eq=False)
class Expansion:
    """The log-likelihood (n,) and its slope (n, d), with the outputs and their tangents."""

    value: Array
    slope: Array
    outputs: list[Array]
    origin: Array
    tangents: Array


def _built_in(noise: Noise) -> bool:
    if isinstance(noise, Blocks):
        return all(_built_in(block) for block, _ in noise.blocks)
    return (noise.family if isinstance(noise, Varying) else noise).built_in()


def centres(stencil: list[Array]) -> list[Array]:
    return [part[:, 0] for part in stencil]


def rows_of(parts: list[Array], rows: Array | slice) -> list[Array]:
    return [part[rows] for part in parts]


def precision_root(tangents: Array) -> Array:
    """R (n, d, d), with RᵀR the Fisher information plus the prior's unit precision."""
    count, dimension, _ = tangents.shape
    prior = np.broadcast_to(np.eye(dimension), (count, dimension, dimension))
    return np.asarray(np.linalg.qr(np.concatenate([tangents, prior], axis=2).mT, mode="r"))


def log_determinant(root: Array) -> Array:
    return np.log(np.abs(np.diagonal(root, axis1=-2, axis2=-1))).sum(axis=-1)
